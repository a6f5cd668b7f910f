package rows

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// table is the layout of any file but JSON. A list is a table of one column.
type table struct {
	dialect
	start    int64    // the first line after the title and the header
	titled   bool     // there is text above the header
	headings []string // nil without a header
	columns  int
	names    int
	owners   int // -1 for none

	drawn   bool // psql's or mysql's display, with ruled lines
	literal bool // --format list: every line is a name
	guarded bool // written by NewCSVWriter
	escapes escapes

	record record // reused from row to row
}

// escapes says what backslashes mean.
type escapes int

const (
	noEscapes     escapes = iota
	copyEscapes           // as in the text format of Postgres's COPY
	unsureEscapes         // could be either, which matters only if one turns up
)

var (
	ruled    = regexp.MustCompile(`^[-+|: ]*---[-+|: ]*$`)
	rowCount = regexp.MustCompile(`^\(\d+ rows?\)$`)
	escape   = regexp.MustCompile(`\\[\\btnrfv]`)
	unescape = strings.NewReplacer(`\\`, `\`, `\b`, "\b", `\t`, "\t", `\n`, "\n", `\r`, "\r", `\f`, "\f", `\v`, "\v")
)

func (t *table) String() string {
	if t.columns == 1 && t.headings == nil {
		return "a list, one name a line, no owners"
	}
	s := "a table"
	if t.columns > 1 {
		s += fmt.Sprintf(" separated by %q", t.delimiter)
	}
	if t.titled {
		s += " below a title"
	}
	return s + ", " + describeColumns(t.headings, t.names, t.owners)
}

func (t *table) read(text *Text) (Row, error) {
	for len(text.ahead) > 0 && text.ahead[0].Number < t.start {
		text.ahead = text.ahead[1:]
	}
	r := &t.record
	for {
		if err := t.dialect.read(r, text.Next); err != nil {
			return Row{}, err
		}
		if !t.isFurniture(r) {
			break
		}
	}
	if t.isMalformed(r) {
		return Row{Line: r.Number, Name: r.Text, Fault: Malformed}, nil
	}
	row := Row{Line: r.Number}
	var err error
	if row.Name, err = t.value(r, t.names); err == nil {
		row.Owner, err = t.value(r, t.owners)
	}
	return row, err
}

// isFurniture reports a record that belongs to the table's presentation.
func (t *table) isFurniture(r *record) bool {
	switch {
	case r.width() == 0:
		return true
	case t.literal:
		return false
	case t.columns > 1 && slices.Equal(r.cells, t.headings):
		return true // files were joined
	case t.drawn && r.Text[0] != ' ' && ruled.MatchString(r.Text):
		return true
	}
	return r.Text[0] == '(' && rowCount.MatchString(r.Text)
}

func (t *table) isMalformed(r *record) bool {
	switch {
	case t.literal:
		return false
	case r.width() > t.columns:
		return true // a delimiter in some cell has shifted the rest
	case t.columns > 1 && len(r.cells) == 1 && strings.Contains(r.cells[0], " "):
		return true // a remark
	}
	return strings.HasPrefix(r.Text, "# ")
}

// value returns the text that a cell stands for.
func (t *table) value(r *record, column int) (string, error) {
	cell := r.cell(column)
	switch {
	case t.escapes == noEscapes || !strings.Contains(cell, `\`):
	case cell == `\N`:
		return "", nil
	case t.escapes == copyEscapes:
		return unescape.Replace(cell), nil
	case escape.MatchString(cell):
		return "", fmt.Errorf("line %d: the backslash in %#.60q may be an escape; pass --format copy if psql's \\copy or mysql wrote the file, and otherwise --format list or --format tsv",
			r.Number, cell)
	}
	if t.guarded {
		return unguard(cell), nil
	}
	// ="007" is how programs keep Excel from dropping the zeros.
	if inner, ok := strings.CutPrefix(cell, `="`); ok && t.quoted && inner != "" && strings.IndexByte(inner, '"') == len(inner)-1 {
		return inner[:len(inner)-1], nil
	}
	return cell, nil
}
