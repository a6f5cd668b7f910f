package registry

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/dibs/dibs/server/store"
)

const (
	gateRefresh = 250 * time.Millisecond

	// A gate turns bids away for at most gateLease after it was read, and a closed
	// drop gives no seat until reopenDelay after it reopens. So nobody can win a
	// seat while any origin would still refuse their retry.
	gateLease   = 500 * time.Millisecond
	reopenDelay = gateLease + 250*time.Millisecond

	// Seats are given one at a time, under the drop's lock. More bids than this in
	// the database would only wait there, on connections that other writes need.
	turnstileWidth = 2
	turnstileWait  = 3 * time.Second
)

// A gate is a recent reading of a drop, from which a closed drop refuses a crowd
// without asking the database about each.
type gate struct {
	drop  *store.Drop
	clock store.Time // the database's, some time after asked
	asked time.Time

	// Only while the drop is closed:
	seated    map[string]bool
	nextLapse store.Time
	settled   bool // whether seated was read twice at this version
}

func (g *gate) complete() bool { return int64(len(g.seated)) == g.drop.Taken }

// now estimates the database's clock, erring on the late side.
func (g *gate) now() store.Time { return g.clock.Add(time.Since(g.asked)) }

func (g *gate) lapsed() bool { return g.nextLapse != 0 && g.nextLapse <= g.now() }

type gates struct {
	byDrop     sync.Map // of *gate
	turnstiles sync.Map // of chan struct{}, by drop
	known      sync.Map // of the drops that have been seen to exist
	reads      singleflight.Group
}

func (gs *gates) held(id string) *gate {
	held, _ := gs.byDrop.Load(id)
	g, _ := held.(*gate)
	return g
}

func (gs *gates) forget(id string) {
	gs.reads.Forget(id)
	gs.byDrop.Delete(id)
}

// turnAway refuses a bid for a seat in a closed drop, unless the bidder has one.
func (r *Registry) turnAway(ctx context.Context, b *bid) error {
	if b.Drop == "" {
		return nil
	}
	g, err := r.gate(ctx, b.Drop)
	if err != nil {
		return err
	}
	if !g.complete() || time.Since(g.asked) > gateLease || g.seated[b.Owner] || g.seated[b.FromHold] {
		return nil
	}
	if refusal := closed(g.drop, g.now()); refusal != nil {
		return refusal
	}
	return nil
}

// inTurn calls attempt, after a wait in line if the bid is for a seat. Those who
// are still in line when the last seat goes never reach the database.
func (r *Registry) inTurn(ctx context.Context, b *bid, attempt func() error) error {
	if b.Drop == "" {
		return attempt()
	}
	if g := r.gates.held(b.Drop); g != nil && closed(g.drop, g.now()) == nil {
		if err := stillReopening(g.drop, g.now()); err != nil {
			return err
		}
	}
	stored, _ := r.gates.turnstiles.LoadOrStore(b.Drop, make(chan struct{}, turnstileWidth))
	turnstile := stored.(chan struct{})
	select {
	case turnstile <- struct{}{}:
		defer func() { <-turnstile }()
	case <-time.After(turnstileWait):
		return store.ErrBusy
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := r.turnAway(ctx, b); err != nil {
		return err
	}
	err := attempt()
	r.noteOutcome(b, err)
	return err
}

// outlastGates waits until no origin can have a gate that closes one of drops to
// the new owner of a seat.
func (r *Registry) outlastGates(ctx context.Context, drops []string) {
	for _, id := range drops {
		if drop, now, err := r.Store.Drop(ctx, id); err != nil || drop != nil && closed(drop, now) != nil {
			time.Sleep(gateLease)
			return
		}
	}
}

// noteOutcome drops a gate that a bid's outcome has shown to be out of date.
func (r *Registry) noteOutcome(b *bid, err error) {
	g := r.gates.held(b.Drop)
	if g == nil {
		return
	}
	open := closed(g.drop, g.now()) == nil
	if open && errors.Is(err, errSoldOut) || err == nil && !g.seated[b.Owner] {
		r.gates.byDrop.CompareAndDelete(b.Drop, g)
	}
}

func (r *Registry) gate(ctx context.Context, id string) (*gate, error) {
	last := r.gates.held(id)
	if last != nil && time.Since(last.asked) < gateRefresh && !last.lapsed() {
		return last, nil
	}
	g, err, _ := r.gates.reads.Do(id, func() (any, error) {
		ctx := context.WithoutCancel(ctx)
		g, err := r.readGate(ctx, id, last)
		if err == nil && g.lapsed() {
			// A seat is due back, so the drop is not really sold out.
			if err = r.sweep(ctx); err == nil {
				g, err = r.readGate(ctx, id, nil)
			}
		}
		if err == nil {
			r.gates.byDrop.Store(id, g)
			r.gates.known.Store(id, nil)
		}
		return g, err
	})
	return g.(*gate), err
}

func (r *Registry) readGate(ctx context.Context, id string, last *gate) (g *gate, err error) {
	g = &gate{asked: time.Now()}
	if g.drop, g.clock, err = r.Store.Drop(ctx, id); err != nil {
		return nil, err
	}
	if g.drop == nil {
		return nil, errUnknownDrop
	}
	if closed(g.drop, g.clock) == nil {
		return g, nil
	}
	// On Citus the seats may show a commit a moment after the drop's row does.
	g.settled = last != nil && last.seated != nil && last.drop.Version == g.drop.Version
	if g.settled && last.settled && last.complete() {
		g.seated, g.nextLapse = last.seated, last.nextLapse
		return g, nil
	}
	seats, err := r.Store.Seats(ctx, id)
	if err != nil {
		return nil, err
	}
	g.seated = make(map[string]bool, len(seats))
	for _, seat := range seats {
		g.seated[seat.Owner] = true
		if seat.ExpiresAt != 0 && (g.nextLapse == 0 || seat.ExpiresAt < g.nextLapse) {
			g.nextLapse = seat.ExpiresAt
		}
	}
	return g, nil
}
