package registry

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/internal/verdict"
	"github.com/dibs/dibs/server/store"
)

// Request asks for a name, to claim or to hold.
type Request struct {
	Owner string
	Name  string

	FromHold      string // another owner, whose hold on the name may be taken over
	AllowReserved bool
	Drop          string // in which to take a seat as well
}

// A bid is a Request with its name trimmed, folded and judged.
type bid struct {
	Request
	key    string
	broken *verdict.Verdict // the rule that the name breaks, if any
}

func (r *Registry) bid(request Request) *bid {
	request.Name = name.Trim(request.Name)
	if request.FromHold == request.Owner {
		request.FromHold = ""
	}
	return &bid{Request: request, key: r.Rules.Key(request.Name), broken: r.Rules.Judge(request.Name)}
}

func (b *bid) scope() store.Scope {
	scope := store.Scope{Owners: []string{b.Owner}, Keys: []string{b.key}, Drop: b.Drop}
	if b.FromHold != "" {
		scope.Owners = append(scope.Owners, b.FromHold)
	}
	return scope
}

func (b *bid) takesOver(row *store.Name) bool {
	return row.State == store.Held && b.FromHold != "" && row.Owner == b.FromHold
}

// admit returns why the bidder cannot have the name whose row this is, or nil.
func (b *bid) admit(row *store.Name) error {
	theirs := row.Owner == b.Owner || b.takesOver(row)
	switch {
	case theirs && (b.broken == nil || strings.EqualFold(row.Name, b.Name)):
		return nil // rules and reservations judge new names only
	case b.broken != nil && (b.broken.Status != verdict.Reserved || !b.AllowReserved):
		return refuse(*b.broken)
	case theirs:
		return nil
	case row.State != store.Vacant:
		return refuse(verdict.Of(b.Name, verdict.Taken, verdict.Database))
	case row.Reserved != 0 && !b.AllowReserved:
		return refuse(verdict.Of(b.Name, verdict.Reserved, verdict.Database))
	}
	return nil
}

// Claim gives the owner a name, in place of any that they have, and returns it
// as stored. It is safe to repeat.
func (r *Registry) Claim(ctx context.Context, request Request) (string, error) {
	b := r.bid(request)
	var counted bool
	var passed []string // the drops whose seats came with a hold
	err := r.contend(ctx, b, func(fresh bool) error {
		if fresh && b.broken == nil && b.FromHold == "" && b.Drop == "" {
			// With no row for either owner or name, the rules below have nothing to weigh.
			if ok, err := r.Store.InsertFresh(b.key, b.Name, b.Owner); ok || err != nil {
				r.Snapshot.written(b.key)
				return err
			}
		}
		return r.update(ctx, b.scope(), func(l *store.Ledger) error {
			if passed = nil; b.takesOver(l.Name(b.key)) {
				passed = passSeats(l, b.FromHold, b.Owner)
			}
			renamed, err := r.claim(l, b)
			if err != nil || !renamed || counted {
				return err
			}
			counted = true // once, even if the transaction runs again
			if wait := r.renames.Wait(b.Owner); wait > 0 {
				return &Refusal{Code: RenameLimit, Message: "This owner has changed name too often.", RetryAfter: wait}
			}
			return nil
		})
	})
	if err == nil {
		r.outlastGates(ctx, passed)
	}
	return b.Name, err
}

func (r *Registry) claim(l *store.Ledger, b *bid) (renamed bool, err error) {
	row := l.Name(b.key)
	if err := b.admit(row); err != nil {
		return false, err
	}
	if err := takeSeat(l, b, 0); err != nil {
		return false, err
	}
	restSeats(l, b.Owner, 0)

	old := l.One(b.Owner, store.Claimed)
	renamed = old != row && (old != nil || l.One(b.Owner, store.Cooling) != nil)
	if hold := l.One(b.Owner, store.Held); hold != nil {
		hold.Vacate()
	}
	row.Name, row.Owner, row.State, row.ExpiresAt = b.Name, b.Owner, store.Claimed, 0
	if old != nil && old != row {
		r.cool(l, old)
	}
	return renamed, nil
}

// maxLockWait is how long a bid waits for its key's lock before going on without.
const maxLockWait = time.Second

var errKeyLocked = errors.New("another bid has the key's lock")

// contend calls write for a bid that may succeed, and refuses the others as
// cheaply as it can: a crowd after one name shares its reads of the database, and
// sends one writer at a time. fresh tells write that the key seems to have no row.
func (r *Registry) contend(ctx context.Context, b *bid, write func(fresh bool) error) error {
	if b.broken != nil && strings.ContainsRune(b.key, 0) {
		return refuse(*b.broken) // no database can hold it, so it is nobody's
	}
	doubtful := b.broken != nil || r.Snapshot.likelyTaken(b.key)
	start, pause := time.Now(), 2*time.Millisecond
	for {
		if err := r.turnAway(ctx, b); err != nil {
			return err
		}
		var row store.Reading
		if doubtful {
			// Lookups are shared with checks, and a flood of those must not stop a claim.
			var err error
			if row, err = r.Store.Lookup(b.key); err == nil {
				err = b.admit(&row.Name)
			}
			if err != nil && !errors.Is(err, store.ErrBusy) {
				return err
			}
		}

		err := r.inTurn(ctx, b, func() error {
			if unlock, locked := r.Cache.TryLock(b.key); locked {
				defer unlock()
			} else if time.Since(start) < maxLockWait {
				return errKeyLocked
			}
			return write(!row.Exists())
		})
		if wait, ok := errors.AsType[reopening](err); ok {
			pause = time.Duration(wait)
		} else if !errors.Is(err, errKeyLocked) {
			return err
		}

		select {
		case <-time.After(pause):
			doubtful, pause = true, min(2*pause, 50*time.Millisecond)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
