package registry

import (
	"context"
	"time"

	"github.com/dibs/dibs/server/store"
)

// The life of a hold.
const (
	DefaultHold = 10 * time.Minute
	MaxHold     = 7 * 24 * time.Hour
)

// Lease is a name that is kept for an owner until a time.
type Lease struct {
	Name      string    `json:"name"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Hold keeps a name for the owner for ttl, in place of any hold that they have.
// It is safe to repeat, and a repeat never shortens it.
func (r *Registry) Hold(ctx context.Context, request Request, ttl time.Duration) (Lease, error) {
	b := r.bid(request)
	var until store.Time
	err := r.contend(ctx, b, func(bool) error {
		return r.update(ctx, b.scope(), func(l *store.Ledger) (err error) {
			until, err = hold(l, b, ttl)
			return err
		})
	})
	return Lease{Name: b.Name, ExpiresAt: until.UTC()}, err
}

func hold(l *store.Ledger, b *bid, ttl time.Duration) (until store.Time, err error) {
	row := l.Name(b.key)
	if err := b.admit(row); err != nil {
		return 0, err
	}
	if until = l.Now.Add(ttl); row.State == store.Held {
		until = max(until, row.ExpiresAt)
	}
	if err := takeSeat(l, b, until); err != nil {
		return 0, err
	}
	restSeats(l, b.Owner, until)

	if old := l.One(b.Owner, store.Held); old != nil {
		old.Vacate()
	}
	// A name that is theirs for longer already stays so, or it would lapse with the hold.
	if row.State != store.Claimed && row.ExpiresAt < until {
		row.Name, row.Owner, row.State, row.ExpiresAt = b.Name, b.Owner, store.Held, until
	}
	return until, nil
}

// DropHold ends the owner's hold, if any, and returns the seats that rest on it.
func (r *Registry) DropHold(ctx context.Context, owner string) error {
	return r.updateOwner(ctx, owner, func(l *store.Ledger) {
		if hold := l.One(owner, store.Held); hold != nil {
			hold.Vacate()
		}
		returnSeats(l, func(s store.Seat) bool { return s.ExpiresAt != 0 })
	})
}
