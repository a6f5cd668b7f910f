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
// It is safe to repeat, and a repeat starts ttl anew.
func (r *Registry) Hold(ctx context.Context, request Request, ttl time.Duration) (Lease, error) {
	b := r.bid(request)
	var until store.Time
	err := r.contend(ctx, b, func(bool) error {
		return r.update(ctx, b.scope(), func(l *store.Ledger) error {
			until = l.Now.Add(ttl)
			return hold(l, b, until)
		})
	})
	return Lease{Name: b.Name, ExpiresAt: until.UTC()}, err
}

func hold(l *store.Ledger, b *bid, until store.Time) error {
	row := l.Name(b.key)
	if err := b.admit(row); err != nil {
		return err
	}
	if row.State == store.Claimed {
		return takeSeat(l, b, 0) // theirs already, and a hold must not weaken that
	}
	if err := takeSeat(l, b, until); err != nil {
		return err
	}
	restSeats(l, b.Owner, until)

	if old := l.One(b.Owner, store.Held); old != nil {
		old.Vacate()
	}
	if row.State == store.Cooling {
		// Cooling keeps it for them too, and would be cut short if a hold lapsed.
		row.ExpiresAt = max(row.ExpiresAt, until)
		return nil
	}
	row.Name, row.Owner, row.State, row.ExpiresAt = b.Name, b.Owner, store.Held, until
	return nil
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
