package registry

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dibs/dibs/server/store"
)

// MaxCapacity bounds a drop, since every origin keeps its winners in memory.
const MaxCapacity = 1_000_000

// DropState is what anyone may know of a drop.
type DropState struct {
	Capacity  int64     `json:"capacity"`
	Remaining int64     `json:"remaining"`
	OpensAt   time.Time `json:"opens_at"`
	State     string    `json:"state"` // not_open, open or sold_out
}

func stateOf(d *store.Drop, now store.Time) DropState {
	state := DropState{Capacity: d.Capacity, Remaining: d.Capacity - d.Taken, OpensAt: d.OpensAt.UTC(), State: "open"}
	if refusal := closed(d, now); refusal != nil {
		state.State = refusal.Code
	}
	return state
}

// closed returns why a drop gives no seats at now, or nil.
func closed(d *store.Drop, now store.Time) *Refusal {
	switch {
	case now < d.OpensAt:
		return errNotOpen
	case d.Taken >= d.Capacity:
		return errSoldOut
	}
	return nil
}

// Drop returns a drop's state as of a moment ago.
func (r *Registry) Drop(ctx context.Context, id string) (DropState, error) {
	// Anyone can ask about made-up drops, which must not delay the gates of real ones.
	if _, known := r.gates.known.Load(id); !known {
		if exists, err := r.Store.HasDrop(ctx, id); err != nil {
			return DropState{}, err
		} else if !exists {
			return DropState{}, errUnknownDrop
		}
	}
	g, err := r.gate(ctx, id)
	if err != nil {
		return DropState{}, err
	}
	return stateOf(g.drop, g.now()), nil
}

// SetDrop creates or changes a drop. With a zero opensAt, a new drop opens now
// and an existing one keeps its time.
func (r *Registry) SetDrop(ctx context.Context, id string, capacity int64, opensAt time.Time) (DropState, error) {
	var state DropState
	var reopened bool
	err := r.Store.UpdateDrop(ctx, id, func(d *store.Drop, now store.Time) error {
		if capacity < d.Taken {
			return &Refusal{Code: CapacityTooLow, Message: fmt.Sprintf("%d seats are already taken.", d.Taken)}
		}
		old := *d
		d.Capacity = capacity
		if !opensAt.IsZero() {
			d.OpensAt = store.TimeOf(opensAt)
		} else if old.Capacity == 0 {
			d.OpensAt = now
		}
		wasClosed := old.Capacity > 0 && closed(&old, now) != nil
		if reopened = wasClosed && *d != old && closed(d, now.Add(reopenDelay)) == nil; reopened {
			d.ReopenedAt = now
		}
		state = stateOf(d, now)
		return nil
	})
	r.gates.forget(id)
	if err == nil && reopened {
		time.Sleep(reopenDelay) // so that no origin still refuses once this is acknowledged
	}
	return state, err
}

// reopening is how long a bid must wait before it can take a seat that has just
// become available. See gateLease.
type reopening time.Duration

func (reopening) Error() string { return "the drop is reopening" }

func stillReopening(d *store.Drop, now store.Time) error {
	if wait := d.ReopenedAt.Add(reopenDelay).Sub(now); wait > 0 {
		return reopening(min(wait, reopenDelay))
	}
	return nil
}

// takeSeat seats the bidder in the bid's drop, if any, unless they have a seat.
func takeSeat(l *store.Ledger, b *bid, until store.Time) error {
	switch {
	case b.Drop == "" || l.Seated(b.Owner, b.Drop):
		return nil
	case l.Drop == nil:
		return errUnknownDrop
	}
	if refusal := closed(l.Drop, l.Now); refusal != nil {
		return refusal
	}
	if err := stillReopening(l.Drop, l.Now); err != nil {
		return err
	}
	l.Seats = append(l.Seats, store.Seat{Owner: b.Owner, Drop: b.Drop, ExpiresAt: until})
	return nil
}

// restSeats moves the end of the seats that rest on an owner's hold. Zero makes
// them permanent.
func restSeats(l *store.Ledger, owner string, until store.Time) {
	for i, seat := range l.Seats {
		if seat.Owner == owner && seat.ExpiresAt != 0 {
			l.Seats[i].ExpiresAt = until
		}
	}
}

// passSeats hands over the seats that rest on from's hold, and lists their drops.
// A seat that would be a second for to goes back to its drop.
func passSeats(l *store.Ledger, from, to string) (drops []string) {
	resting := func(s store.Seat) bool { return s.Owner == from && s.ExpiresAt != 0 }
	for i, seat := range l.Seats {
		if resting(seat) && !l.Seated(to, seat.Drop) {
			l.Seats[i].Owner, drops = to, append(drops, seat.Drop)
		}
	}
	returnSeats(l, resting)
	return drops
}

func returnSeats(l *store.Ledger, which func(store.Seat) bool) {
	l.Seats = slices.DeleteFunc(l.Seats, which)
}
