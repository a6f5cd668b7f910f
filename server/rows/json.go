package rows

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

const arrayAdvice = `for JSON, pipe it through jq -c '.[]' if it is an array, or jq -c . if it is indented`

type object map[string]json.RawMessage

// isJSON reports whether sample starts as JSON does, perhaps below a title.
func isJSON(sample []Line) bool {
	var lines, objects int
	for _, line := range sample {
		s := strings.Join(strings.Fields(line.Text[:min(len(line.Text), 64)]), "")
		isObject := strings.HasPrefix(s, `{"`)
		if lines == 0 && (isObject || s == "{" || s == "[" || strings.HasPrefix(s, "[{") || strings.HasPrefix(s, `["`)) {
			return true
		}
		if s != "" {
			lines++
		}
		if isObject {
			objects++
		}
	}
	return objects*2 > lines
}

func newJSONReader(text *Text, sample []Line, o Options) (*Reader, error) {
	fields := map[string]string{} // by their plain form
	var started bool
	for _, line := range sample {
		var obj object
		err := json.Unmarshal([]byte(line.Text), &obj)
		if s := strings.TrimSpace(line.Text); !started && err != nil && (s == "{" || strings.HasPrefix(s, "[")) {
			return nil, fmt.Errorf("line %d is not a whole JSON object; %s; for a list of names, pass --format list", line.Number, arrayAdvice)
		}
		started = started || !line.blank()
		for _, field := range slices.Sorted(maps.Keys(obj)) {
			if fields[plain(field)] == "" || field == o.Column || field == o.OwnerColumn {
				fields[plain(field)] = field
			}
		}
	}
	headings := slices.Sorted(maps.Values(fields))
	if position(o.Column) >= 0 || position(o.OwnerColumn) >= 0 {
		return nil, errors.New("JSON fields have no order, so --column and --owner-column must name them")
	}
	if !started {
		return &Reader{Layout: "an empty file", next: func() (Row, error) { return Row{}, io.EOF }}, nil
	}
	names, owners, err := choose(headings, o)
	if err != nil {
		return nil, err
	}
	var ownerField string
	if owners >= 0 {
		ownerField = headings[owners]
	} else if o.OwnerColumn == "" && plain(headings[names]) != "owner" {
		ownerField = "owner" // the first row with an owner may lie past the sample
	}

	next := func() (Row, error) {
		line, err := text.Next()
		for err == nil && line.blank() {
			line, err = text.Next()
		}
		if err != nil {
			return Row{}, err
		}
		if !utf8.ValidString(line.Text) {
			return Row{Line: line.Number, Name: line.Text, Fault: BadEncoding}, nil
		}
		var obj object
		row, ok := Row{Line: line.Number}, json.Unmarshal([]byte(line.Text), &obj) == nil
		if ok {
			row.Name, ok = obj.text(headings[names])
		}
		if ok && ownerField != "" {
			row.Owner, ok = obj.text(ownerField)
		}
		if !ok {
			return Row{Line: line.Number, Name: line.Text, Fault: Malformed}, nil
		}
		return row, nil
	}
	return &Reader{Layout: "JSON Lines, " + describeColumns(headings, names, owners), next: next}, nil
}

// text returns a field's value, which is empty if the field is null or absent.
func (obj object) text(field string) (s string, ok bool) {
	raw, found := obj[field]
	if !found {
		for other := range obj {
			if plain(other) == plain(field) {
				raw = obj[other]
			}
		}
	}
	switch {
	case len(raw) == 0 || raw[0] == 'n':
		return "", true
	case raw[0] == '"':
		// The decoder puts U+FFFD for half a surrogate pair without a word.
		err := json.Unmarshal(raw, &s)
		return s, err == nil && (!strings.ContainsRune(s, utf8.RuneError) || !strings.Contains(strings.ToLower(string(raw)), `\ud`))
	case raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9':
		return string(raw), true // as written: a float would round a long id
	}
	return "", false
}
