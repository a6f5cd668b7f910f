package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/dibs/dibs/internal/verdict"
	"github.com/dibs/dibs/server/registry"
	"github.com/dibs/dibs/server/store"
)

// problem is an RFC 9457 problem document.
type problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`

	Reason      string   `json:"reason,omitempty"`
	Suggestions []string `json:"suggestions,omitempty"`

	retryAfter time.Duration
}

func newProblem(status int, code, detail string) *problem {
	return &problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func badRequest(code, detail string) *problem { return newProblem(http.StatusBadRequest, code, detail) }

func unavailable(code, detail string) *problem {
	p := newProblem(http.StatusServiceUnavailable, code, detail)
	p.retryAfter = time.Second
	return p
}

var errNoRoute = newProblem(http.StatusNotFound, "no_route", "There is no such route here. /openapi.yaml lists them.")

func (p *problem) Error() string { return p.Detail }

func (p *problem) write(w http.ResponseWriter) {
	w.Header()["Cache-Control"] = noStore
	w.Header().Set("Content-Type", "application/problem+json")
	if p.retryAfter > 0 {
		w.Header().Set("Access-Control-Expose-Headers", "Retry-After")
		w.Header().Set("Retry-After", strconv.Itoa(int((p.retryAfter+time.Second-1)/time.Second)))
	}
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client has gone
}

// problemOf words any error for a client. What the database said stays in the log.
func (s *Server) problemOf(route string, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if refusal, ok := errors.AsType[*registry.Refusal](err); ok {
		return refused(refusal)
	}
	if errors.Is(err, store.ErrBusy) {
		return unavailable("overloaded", "Too many requests are waiting for the database. It is safe to repeat this one.")
	}
	if !errors.Is(err, context.Canceled) {
		s.failures.Do(func() { s.log.Error("a request failed", "route", route, "error", err) })
	}
	return unavailable("unavailable", "The database did not answer. It is safe to repeat this request.")
}

func refused(refusal *registry.Refusal) *problem {
	status := http.StatusConflict
	switch refusal.Code {
	case string(verdict.Invalid):
		status = http.StatusUnprocessableEntity
	case registry.NotFound, registry.UnknownDrop:
		status = http.StatusNotFound
	case registry.RenameLimit:
		status = http.StatusTooManyRequests
	}
	p := newProblem(status, refusal.Code, refusal.Message)
	p.retryAfter = refusal.RetryAfter
	if refusal.Verdict != nil {
		p.Reason = refusal.Verdict.Reason
	}
	return p
}
