package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// The headings that need no flag, surest first. A bare "id" is not among the
// owners': in any table but the users' own it means something else.
var (
	nameHeadings  = [][]string{{"username", "usernames", "login", "handle", "screenname"}, {"nickname", "nick"}, {"name", "names"}, {"user"}}
	ownerHeadings = [][]string{{"owner", "ownerid"}, {"userid"}}
	otherHeadings = []string{"id", "uid", "uuid", "email", "createdat"}
)

// plain makes "User Name", user_name and USERNAME the same heading.
func plain(heading string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || c == '_' || c == '-' {
			return -1
		}
		return unicode.ToLower(c)
	}, heading)
}

// position returns the index that a flag such as --column 2 gives, or -1.
func position(flag string) int {
	if n, err := strconv.Atoi(flag); err == nil && n > 0 {
		return n - 1
	}
	return -1
}

// matching returns the indexes of the headings that best fit flag or, if that is
// empty, the usual ones.
func matching(headings []string, flag string, usual [][]string) (found []int) {
	if flag != "" {
		usual = [][]string{{plain(flag)}}
	}
	for i, heading := range headings {
		if heading == flag && flag != "" {
			found = append(found, i)
		}
	}
	for _, words := range usual {
		if len(found) > 0 {
			break
		}
		for i, heading := range headings {
			if slices.Contains(words, plain(heading)) {
				found = append(found, i)
			}
		}
	}
	return found
}

// choose returns the columns of the names and of the owners, the latter -1 if
// there is none.
func choose(headings []string, o Options) (names, owners int, err error) {
	if names, err = chooseOne(headings, "--column", o.Column, nameHeadings); err != nil {
		return 0, 0, err
	}
	if names < 0 {
		return 0, 0, fmt.Errorf("none of the columns %s is plainly the names; pick one with --column", quoteAll(headings))
	}
	if o.OwnerColumn == "none" {
		return names, -1, nil
	}
	owners, err = chooseOne(headings, "--owner-column", o.OwnerColumn, ownerHeadings)
	if owners == names && o.OwnerColumn == "" {
		owners = -1
	}
	return names, owners, err
}

func chooseOne(headings []string, flagName, flag string, usual [][]string) (int, error) {
	found := matching(headings, flag, usual)
	switch i := position(flag); {
	case i >= 0 && i < len(headings):
		return i, nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return 0, fmt.Errorf("columns %d (%q) and %d (%q) fit equally well; pick one with %s",
			found[0]+1, headings[found[0]], found[1]+1, headings[found[1]], flagName)
	case flag != "":
		return 0, fmt.Errorf("%s %q is not among the columns %s", flagName, flag, quoteAll(headings))
	}
	return -1, nil
}

func isKnownHeading(cell string) bool {
	return slices.Contains(slices.Concat(slices.Concat(nameHeadings...), slices.Concat(ownerHeadings...), otherHeadings), plain(cell))
}

// describeColumns says which columns were chosen, and points to one that may
// hold the owners if none was.
func describeColumns(headings []string, names, owners int) string {
	label := func(i int) string {
		if i < len(headings) && headings[i] != "" {
			return strconv.Quote(headings[i])
		}
		return "column " + strconv.Itoa(i+1)
	}
	if owners >= 0 {
		return "names from " + label(names) + ", owners from " + label(owners)
	}
	s := "names from " + label(names) + ", no owners"
	if ids := matching(headings, "", [][]string{{"id", "uid", "uuid"}}); len(ids) > 0 {
		s += " (--owner-column " + label(ids[0]) + " would read them)"
	}
	return s
}

func quoteAll(cells []string) string {
	return fmt.Sprintf("%.40q", cells[:min(len(cells), 20)])
}
