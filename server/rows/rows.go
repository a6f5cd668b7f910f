// Package rows streams names and owners out of the files that people have:
// lists, CSV, TSV, JSON Lines and psql's tables, in any encoding, gzipped or not.
//
// It works out a file's layout from the first lines. Where two readings are
// plausible it does not choose, but fails with the flag that would.
package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/name"
)

// MaxOwnerBytes is the length of the longest owner.
const MaxOwnerBytes = 255

// Options settle what a file leaves open. Each but Filename is a flag of
// `dibs import`, and may be left empty.
type Options struct {
	Filename    string // its extension is a hint
	Format      string // list, csv, tsv, copy or jsonl
	Encoding    string
	Delimiter   string
	Column      string // a heading, or a position counted from 1
	OwnerColumn string // the same, or "none"
	Skip        int    // lines to pass over at the top
	NoHeader    bool
}

// A Fault is why a row cannot be stored.
type Fault string

// The faults, as the rejects file spells them.
const (
	Malformed    Fault = "malformed_row" // the row may hold a name, but nobody can say which
	BadEncoding  Fault = "bad_encoding"
	MissingName  Fault = "missing_name"
	BadName      Fault = "bad_name"
	NameTooLarge Fault = "name_too_large"
	BadOwner     Fault = "bad_owner"
)

// Row is one name in a file. Unless it has a Fault, its trimmed name and owner
// are fit to store.
type Row struct {
	Line  int64
	Name  string
	Owner string // empty for none
	Fault Fault
}

// Reader reads the rows of one file.
type Reader struct {
	// Layout says how the file is being read, for a person to check.
	Layout string

	next func() (Row, error)
}

// NewReader works out the layout of text, and returns a reader of its rows.
func NewReader(text *Text, o Options) (*Reader, error) {
	for range o.Skip {
		if _, err := text.Next(); isEOF(err) {
			return nil, fmt.Errorf("--skip is %d, but the file has fewer lines", o.Skip)
		} else if err != nil {
			return nil, err
		}
	}
	sample, err := text.Peek()
	if err != nil {
		return nil, err
	}
	o.Format = strings.ToLower(o.Format)
	switch o.Format {
	case "jsonl":
		return newJSONReader(text, sample, o)
	case "list", "csv", "tsv", "copy":
	case "":
		if isJSON(sample) {
			return newJSONReader(text, sample, o)
		}
	default:
		return nil, fmt.Errorf("--format is %q, but must be list, csv, tsv, copy or jsonl", o.Format)
	}
	t, err := detect(sample, o)
	if err != nil {
		return nil, err
	}
	return &Reader{Layout: t.String(), next: func() (Row, error) { return t.read(text) }}, nil
}

// Read returns the next row, or io.EOF. Any other error means that the rest of
// the file cannot be trusted.
func (r *Reader) Read() (Row, error) {
	row, err := r.next()
	row.Name, row.Owner = name.Trim(row.Name), strings.TrimSpace(row.Owner)
	row.Fault = cmp.Or(row.Fault, Check(row.Name, row.Owner))
	if row.Fault == "" && strings.ContainsAny(row.Owner, ".+#") && mangled.MatchString(row.Owner) {
		row.Fault = BadOwner
	}
	return row, err
}

// mangled matches what spreadsheets and data frames leave of a numeric id.
var mangled = regexp.MustCompile(`^(\d([.,]\d+)?[Ee]\+\d\d|\d+\.0|#N/A|#(REF|VALUE|DIV/0)!)$`)

// Check returns why a name and its optional owner cannot be stored, if so.
func Check(n, owner string) Fault {
	switch {
	case !utf8.ValidString(n) || !utf8.ValidString(owner):
		return BadEncoding
	case n == "":
		return MissingName
	case len(n) > name.MaxBytes:
		return NameTooLarge
	case strings.ContainsFunc(n, unicode.IsControl):
		return BadName
	case len(owner) > MaxOwnerBytes || strings.ContainsFunc(owner, unicode.IsControl):
		return BadOwner
	}
	return ""
}

// promisesColumns reports whether the flags or the file's name say CSV or TSV.
func (o *Options) promisesColumns() bool {
	ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(o.Filename), ".gz"))
	format := cmp.Or(o.Format, strings.TrimPrefix(ext, "."))
	return format == "csv" || format == "tsv" || o.Delimiter != ""
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) }
