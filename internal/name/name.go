// Package name turns a typed name into its key and judges it by a site's
// rules. It needs no Unicode tables, so it is small enough for the browser;
// names that are not ASCII are for the origin to judge.
package name

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/verdict"
)

// FoldVersion changes whenever Key would map some name to another key.
const FoldVersion = 1

// MaxBytes bounds every name and key, including imported ones.
const MaxBytes = 512

// Rules are the settings that browser, edge and origin must agree on.
type Rules struct {
	MinLength        int
	MaxLength        int
	Separators       string // ASCII punctuation allowed between other characters
	IgnoreSeparators bool
	FoldLookalikes   bool
	BlockedWords     []string // already folded by Key
}

// Default returns the rules of a site that has set none.
func Default() Rules {
	return Rules{MinLength: 3, MaxLength: 30, Separators: "_.-"}
}

// Trim returns the name in what was typed.
func Trim(typed string) string { return strings.TrimSpace(typed) }

// IsASCII reports whether Key and Judge have the last word on name.
func IsASCII(name string) bool {
	for i := range len(name) {
		if name[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Key returns what must be unique about name. It accepts any name, legal or
// not, and leaves bytes outside ASCII as they are.
func (r *Rules) Key(name string) string {
	key := make([]byte, 0, 64)
	for i := range len(name) {
		c := name[i]
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		switch {
		case r.IgnoreSeparators && r.isSeparator(c):
			continue
		case r.FoldLookalikes && c == '0':
			c = 'o'
		case r.FoldLookalikes && (c == '1' || c == 'i'):
			c = 'l'
		}
		key = append(key, c)
	}
	if len(key) == 0 || string(key) == name {
		// An imported name may be all separators, and still needs a key.
		return name
	}
	return string(key)
}

// Judge returns why nobody new may take name, or nil if the rules allow it.
func (r *Rules) Judge(name string) *verdict.Verdict {
	if !IsASCII(name) {
		return r.badCharacter(name)
	}
	return r.JudgeShape(name, len(name))
}

// JudgeShape is Judge for a caller that has vetted the characters outside
// ASCII itself, and counted name to be length characters long.
func (r *Rules) JudgeShape(name string, length int) *verdict.Verdict {
	for i := range len(name) {
		if c := name[i]; c < utf8.RuneSelf && !isLetter(c) && !isDigit(c) && !r.isSeparator(c) {
			return r.badCharacter(name)
		}
	}
	switch {
	case length < r.MinLength:
		return badLength(name, "too_short", "least", r.MinLength)
	case length > r.MaxLength || len(name) > MaxBytes:
		return badLength(name, "too_long", "most", r.MaxLength)
	}
	for i := range len(name) {
		if r.isSeparator(name[i]) && (i == 0 || i == len(name)-1 || r.isSeparator(name[i-1])) {
			v := verdict.Refuse(name, "bad_separator", "Put "+spaced(r.Separators)+" only between letters or digits.")
			v.Separators = r.Separators
			return v
		}
	}
	if len(r.BlockedWords) > 0 {
		return r.JudgeKey(name, r.Key(name))
	}
	return nil
}

// JudgeKey refuses name if its key contains a blocked word.
func (r *Rules) JudgeKey(name, key string) *verdict.Verdict {
	for _, word := range r.BlockedWords {
		if strings.Contains(key, word) {
			v := verdict.Refuse(name, "blocked_word", "That name contains a word that is not allowed.")
			v.Status = verdict.Reserved
			return v
		}
	}
	return nil
}

func (r *Rules) badCharacter(name string) *verdict.Verdict {
	message := "Use only letters a-z and digits."
	if r.Separators != "" {
		message = "Use only letters a-z, digits and " + spaced(r.Separators)
	}
	v := verdict.Refuse(name, "bad_character", message)
	v.Separators = r.Separators
	return v
}

func badLength(name, reason, bound string, limit int) *verdict.Verdict {
	v := verdict.Refuse(name, reason, "Use at "+bound+" "+strconv.Itoa(limit)+" characters.")
	v.Limit = limit
	return v
}

func spaced(s string) string { return strings.Join(strings.Split(s, ""), " ") }

func (r *Rules) isSeparator(c byte) bool { return strings.IndexByte(r.Separators, c) >= 0 }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
