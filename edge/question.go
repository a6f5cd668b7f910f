package edge

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/internal/verdict"
)

// A question is one check, without whatever else its URL carried.
type question struct {
	name    string // trimmed
	suggest int
}

// parseQuestion reads a check's query, or returns the reply that refuses it.
func parseQuestion(rawQuery string) (question, *Reply) {
	refuse := func(code, detail string) (question, *Reply) {
		return question{}, problem(http.StatusBadRequest, code, detail)
	}
	query, err := url.ParseQuery(rawQuery)
	typed := query.Get("name")
	switch {
	case err != nil:
		return refuse("bad_query", "The query is not percent-encoded correctly.")
	case len(query["name"]) > 1:
		return refuse("bad_query", "Give only one name.")
	case !query.Has("name"):
		return refuse("missing_name", "Give the name to check, as in /v1/check?name=marlo.")
	case len(typed) > name.MaxBytes:
		return refuse("name_too_large", "A name may be at most "+strconv.Itoa(name.MaxBytes)+" bytes.")
	case !utf8.ValidString(typed) || strings.Contains(typed, "\x00"):
		return refuse("bad_name", "A name must be valid UTF-8 without NUL.")
	}
	q := question{name: name.Trim(typed)}
	if query.Has("suggest") {
		q.suggest, err = strconv.Atoi(query.Get("suggest"))
		if err != nil || q.suggest < 0 || q.suggest > verdict.MaxSuggestions {
			return refuse("bad_parameter", "suggest must be a number from 0 to "+strconv.Itoa(verdict.MaxSuggestions)+".")
		}
	}
	return q, nil
}

// path returns where the origin answers q.
func (q question) path() string {
	path := "/v1/check?name=" + url.QueryEscape(q.name)
	if q.suggest > 0 {
		path += "&suggest=" + strconv.Itoa(q.suggest)
	}
	return path
}
