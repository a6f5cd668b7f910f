package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/internal/verdict"
)

const (
	maxBody = 8 << 10
	maxID   = 255
)

// readBody decodes a request's JSON object into body, strictly.
func readBody(w http.ResponseWriter, r *http.Request, body any) error {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return newProblem(http.StatusRequestEntityTooLarge, "body_too_large", fmt.Sprintf("The body may be at most %d bytes.", maxBody))
	}
	if err != nil {
		return badRequest("bad_body", "The body did not arrive whole.")
	}
	return decodeJSON(data, body)
}

func decodeJSON(data []byte, body any) error {
	if !utf8.Valid(data) { // the decoder would quietly replace the bad bytes
		return badRequest("bad_json", "The body is not valid UTF-8.")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return badRequest("bad_json", "The body must be a JSON object.")
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(body)
	if err == nil {
		if len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0 {
			return badRequest("bad_json", "The body has more after its JSON object.")
		}
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		wanted := map[reflect.Kind]string{reflect.String: "a string", reflect.Bool: "true or false", reflect.Int64: "a whole number"}
		return badRequest("bad_field", fmt.Sprintf("The field %q must be %s.", field, wanted[wrong.Type.Kind()]))
	}
	if field, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return badRequest("unknown_field", "The body has the unknown field "+field+".")
	}
	return badRequest("bad_json", "The body is malformed JSON: "+err.Error()+".")
}

// readQuery is stricter than URL.Query, which skips what it cannot read.
func readQuery(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("bad_query", "The query is not percent-encoded: "+err.Error()+".")
	}
	return query, nil
}

// readQuestion reads the query of a check.
func readQuestion(r *http.Request) (typed string, suggest int, err error) {
	// Most queries are one name with nothing to decode, and need no map.
	if typed, ok := strings.CutPrefix(r.URL.RawQuery, "name="); ok && !strings.ContainsAny(typed, "&;%+") {
		return typed, 0, vetName(typed)
	}
	query, err := readQuery(r)
	if err != nil {
		return "", 0, err
	}
	if typed, err = nameIn(query); err != nil || !query.Has("suggest") {
		return typed, 0, err
	}
	if suggest, err = strconv.Atoi(query.Get("suggest")); err != nil || suggest < 0 || suggest > verdict.MaxSuggestions {
		return "", 0, badRequest("bad_parameter", fmt.Sprintf("suggest must be a number from 0 to %d.", verdict.MaxSuggestions))
	}
	return typed, suggest, nil
}

var errMissingName = badRequest("missing_name", "Give a name.")

// nameIn returns the name parameter of a query.
func nameIn(query url.Values) (string, error) {
	switch names := query["name"]; len(names) {
	case 0:
		return "", errMissingName
	case 1:
		return names[0], vetName(names[0])
	}
	return "", badRequest("bad_query", "Give only one name.")
}

// vetName refuses what is not text of a sane size. The rules judge the rest.
func vetName(n string) error {
	switch {
	case len(n) > name.MaxBytes:
		return badRequest("name_too_large", fmt.Sprintf("A name may be at most %d bytes.", name.MaxBytes))
	case !utf8.ValidString(n):
		return badRequest("bad_name", "The name is not valid UTF-8.")
	case strings.ContainsRune(n, 0):
		return badRequest("bad_name", "The name contains a NUL character.")
	}
	return nil
}

// storedName returns the name parameter of a route that acts on any name,
// legal or not.
func storedName(r *http.Request) (string, error) {
	query, err := readQuery(r)
	if err != nil {
		return "", err
	}
	n, err := nameIn(query)
	switch n = name.Trim(n); {
	case err != nil:
		return "", err
	case n == "":
		return "", errMissingName
	case strings.ContainsFunc(n, unicode.IsControl):
		return "", badRequest("bad_name", "The name contains a control character.")
	}
	return n, nil
}

// vetID checks an owner or a drop. what is the word for it in the API.
func vetID(what, id string) error {
	var fault string
	switch {
	case id == "" || len(id) > maxID:
		fault = fmt.Sprintf("must be 1 to %d bytes", maxID)
	case !utf8.ValidString(id):
		fault = "is not valid UTF-8"
	case strings.ContainsFunc(id, unicode.IsControl):
		fault = "contains a control character, such as NUL"
	default:
		return nil
	}
	return badRequest("bad_"+what, "The "+what+" "+fault+".")
}

func pathID(r *http.Request, what string) (string, error) {
	id := r.PathValue(what)
	return id, vetID(what, id)
}

// ownerLeaving reads the owner of a request to delete, and its ?cooldown=0.
func ownerLeaving(r *http.Request) (owner string, atOnce bool, err error) {
	query, err := readQuery(r)
	if err != nil {
		return "", false, err
	}
	if atOnce = len(query) > 0; atOnce {
		if cooldown, err := time.ParseDuration(query.Get("cooldown")); err != nil || cooldown != 0 || len(query) > 1 {
			return "", false, badRequest("bad_parameter", "The only parameter that this route takes is cooldown=0.")
		}
	}
	owner, err = pathID(r, "owner")
	return owner, atOnce, err
}
