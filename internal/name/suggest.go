package name

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

var endings = [...]string{"hq", "dev", "here", "online", "makes", "studio", "world", "club"}

// Variants returns names that a person who wanted name might settle for, best
// first, with distinct keys. The caller must still judge each and see that it
// is free. Most keep name as their prefix, and so fall in its tile.
func (r *Rules) Variants(name string) []string {
	// A new number replaces the old one. Words keep it: admin2 must not become the_admin.
	stem := strings.TrimRight(name, "0123456789"+r.Separators)
	if utf8.RuneCountInString(stem) < 3 {
		stem = name
	}
	var sep string
	if r.Separators != "" {
		sep = r.Separators[:1]
	}

	var variants []string
	keys := []string{r.Key(name)}
	add := func(before, stem, after string) {
		fitted := cut(stem, r.MaxLength-len(before)-len(after))
		fitted = strings.TrimRight(fitted, r.Separators)
		variant := before + fitted + after
		if key := r.Key(variant); fitted != "" && !slices.Contains(keys, key) {
			variants, keys = append(variants, variant), append(keys, key)
		}
	}

	// Seeding by the key gives every layer the same list for the same name.
	seed := xxhash.Sum64String(keys[0])
	for round, low := range [...]uint64{10, 10, 10, 100, 100, 1000, 1000, 10000} {
		add("", name, sep+endings[(seed+uint64(round))%uint64(len(endings))])
		add("", stem, number(seed>>(4*round), low))
		switch round {
		case 0:
			add("the"+sep, name, "")
		case 1:
			add("hey"+sep, name, "")
		default:
			add("", stem, sep+number(seed>>(4*round+2), low))
		}
	}
	return variants
}

// number returns a number with as many digits as low, stepping over those that
// read as crude or as hate symbols.
func number(random, low uint64) string {
	for ; ; random++ {
		s := strconv.FormatUint(low+random%(9*low), 10)
		if !slices.ContainsFunc([]string{"14", "18", "69", "88", "420", "666"}, func(bad string) bool {
			return strings.Contains(s, bad)
		}) {
			return s
		}
	}
}

// cut returns the first n runes of s.
func cut(s string, n int) string {
	for i := range s {
		if n <= 0 {
			return s[:i]
		}
		n--
	}
	return s
}
