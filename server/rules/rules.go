// Package rules reads a site's rules file, and extends package name with the
// Unicode tables that only the origin carries.
package rules

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/internal/verdict"
)

// maxBlockedBytes bounds the blocked words, which every browser downloads with
// every head.
const maxBlockedBytes = 8 << 10

// Rules are everything that a rules file sets. They are safe for concurrent use.
type Rules struct {
	name.Rules // what browser and edge are told

	// Unicode admits new names that are not ASCII, and folds their look-alikes.
	Unicode bool

	reserved []string
}

// Default returns the rules of a site that has no rules file.
func Default() *Rules { return &Rules{Rules: name.Default()} }

// Load reads the rules file at path. An empty path gives Default.
func Load(path string) (*Rules, error) {
	if path == "" {
		return Default(), nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading rules: %w", err)
	}
	r, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("rules file %s: %w", path, err)
	}
	return r, nil
}

// Parse reads the text of a rules file.
func Parse(text string) (*Rules, error) {
	var file map[string]toml.Primitive
	meta, err := toml.Decode(text, &file)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	}

	r := Default()
	var blocked []string
	const number, boolean, list = "a whole number", "true or false", `a list such as ["one", "two"]`
	settings := map[string]struct {
		value any
		kind  string
	}{
		"min_length":        {&r.MinLength, number},
		"max_length":        {&r.MaxLength, number},
		"separators":        {&r.Separators, `text such as "_.-"`},
		"ignore_separators": {&r.IgnoreSeparators, boolean},
		"fold_lookalikes":   {&r.FoldLookalikes, boolean},
		"unicode":           {&r.Unicode, boolean},
		"reserved":          {&r.reserved, list},
		"blocked_words":     {&blocked, list},
	}
	for _, key := range slices.Sorted(maps.Keys(file)) {
		setting, known := settings[key]
		if !known {
			return nil, fmt.Errorf("unknown setting %q; the settings are %s",
				key, strings.Join(slices.Sorted(maps.Keys(settings)), ", "))
		}
		if meta.PrimitiveDecode(file[key], setting.value) != nil {
			return nil, fmt.Errorf("%s must be %s", key, setting.kind)
		}
	}

	if err := r.checkShape(); err != nil {
		return nil, err
	}
	if err := r.checkReserved(); err != nil {
		return nil, err
	}
	if err := r.block(blocked); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Rules) checkShape() error {
	switch {
	case r.MinLength < 1:
		return fmt.Errorf("min_length is %d, but must be at least 1", r.MinLength)
	case r.MaxLength > name.MaxBytes:
		return fmt.Errorf("max_length is %d, but must be at most %d", r.MaxLength, name.MaxBytes)
	case r.MinLength > r.MaxLength:
		return fmt.Errorf("min_length (%d) is above max_length (%d)", r.MinLength, r.MaxLength)
	case r.IgnoreSeparators && r.Separators == "":
		return errors.New("ignore_separators is set, but separators is empty")
	}
	for i, c := range r.Separators {
		if c > unicode.MaxASCII || !unicode.IsPunct(c) && !unicode.IsSymbol(c) {
			return fmt.Errorf("separators has %q, but takes only ASCII punctuation", c)
		}
		if strings.ContainsRune(r.Separators[:i], c) {
			return fmt.Errorf("separators has %q twice", c)
		}
	}
	return nil
}

func (r *Rules) checkReserved() error {
	for i, reserved := range r.reserved {
		reserved = name.Trim(reserved)
		if reserved == "" || len(reserved) > name.MaxBytes || strings.ContainsFunc(reserved, unicode.IsControl) {
			return fmt.Errorf("entry %d of reserved must be 1 to %d bytes without control characters", i+1, name.MaxBytes)
		}
		r.reserved[i] = reserved
	}
	return nil
}

// block folds words into r.BlockedWords.
func (r *Rules) block(words []string) error {
	for i, word := range words {
		word = name.Trim(word)
		if word == "" {
			return fmt.Errorf("entry %d of blocked_words is empty, and would block every name", i+1)
		}
		for _, c := range word {
			legal := unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(r.Separators, c)
			if c > unicode.MaxASCII {
				legal = r.Unicode
			}
			if !legal {
				return fmt.Errorf("blocked_words has %q, which would block nothing: no new name may contain %q", word, c)
			}
		}
		r.BlockedWords = append(r.BlockedWords, r.Key(word))
	}
	slices.Sort(r.BlockedWords)
	r.BlockedWords = slices.Compact(r.BlockedWords)

	size := 0
	for _, word := range r.BlockedWords {
		size += len(word) + 1
	}
	if size > maxBlockedBytes {
		return fmt.Errorf("blocked_words takes %d bytes, but every browser downloads it, so the limit is %d; whole names belong in reserved, which has no limit",
			size, maxBlockedBytes)
	}
	return nil
}

// Key returns what must be unique about n, which is any trimmed UTF-8, legal or
// not. A key is never empty, and is its own key.
func (r *Rules) Key(n string) string {
	if !r.Unicode || name.IsASCII(n) {
		return r.Rules.Key(n)
	}
	return r.fold(n)
}

// Judge returns why nobody new may take n, or nil if the rules allow it.
func (r *Rules) Judge(n string) *verdict.Verdict {
	if !r.Unicode {
		return r.Rules.Judge(n)
	}
	return r.judgeUnicode(n)
}
