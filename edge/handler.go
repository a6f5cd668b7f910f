// Package edge answers /v1/check close to the visitor. It is a plain
// http.Handler; ./worker runs it inside a Cloudflare Worker, and the modules in
// ./src give it its Origin and serve every other public route.
package edge

import (
	"context"
	"net/http"
	"time"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/internal/verdict"
)

// Handler answers checks. It is safe for concurrent use.
type Handler struct {
	origin Origin
	now    func() time.Time
	filter *filter
	taken  *takenCache
}

// NewHandler returns a Handler that asks origin and reads the time from now.
func NewHandler(origin Origin, now func() time.Time) *Handler {
	return &Handler{origin: origin, now: now, filter: newFilter(origin, now), taken: newTakenCache()}
}

// ServeHTTP answers the check in the request's query.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	q, refusal := parseQuestion(r.URL.RawQuery)
	if refusal != nil {
		refusal.write(w, h.now())
		return
	}
	h.check(r.Context(), q).write(w, h.now())
}

// check asks each layer in turn. A layer in doubt leaves the answer to the next.
func (h *Handler) check(ctx context.Context, q question) *Reply {
	// Only the origin has the Unicode tables that other names need.
	if view := h.filter.view(ctx); view != nil && name.IsASCII(q.name) {
		if refusal := view.Rules.Judge(q.name); refusal != nil {
			return verdictReply(*refusal)
		}
		if h.filter.absent(ctx, view, view.Rules.Key(q.name)) {
			return verdictReply(verdict.Of(q.name, verdict.Available, verdict.EdgeFilter))
		}
	}
	if reply := h.taken.recall(q, h.now()); reply != nil {
		return reply
	}
	return h.ask(ctx, q)
}
