package registry

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dibs/dibs/internal/name"
	"github.com/dibs/dibs/server/rules"
	"github.com/dibs/dibs/server/store"
)

// Record is everything that is stored for a name.
type Record struct {
	store.Name
	MovedTo string // the owner's current name, while this one cools
}

// Name returns a name's record, from the primary.
func (r *Registry) Name(ctx context.Context, typed string) (Record, error) {
	key := r.Rules.Key(name.Trim(typed))
	row, err := r.Store.Lookup(key)
	record := Record{Name: row.Name}
	if err == nil && row.State == store.Cooling && row.Owner != "" {
		err = r.updateName(ctx, key, func(l *store.Ledger, row *store.Name) {
			record = Record{Name: *row}
			if current := l.One(row.Owner, store.Claimed); current != nil && row.State == store.Cooling {
				record.MovedTo = current.Name
			}
		})
	}
	if err == nil && !record.Exists() {
		err = errUnknownName
	}
	return record, err
}

// Free takes a name from whoever has it. A reservation stays.
func (r *Registry) Free(ctx context.Context, typed string) error {
	return r.updateName(ctx, r.Rules.Key(name.Trim(typed)), func(l *store.Ledger, row *store.Name) {
		if row.State == store.Held {
			returnSeats(l, func(s store.Seat) bool { return s.Owner == row.Owner && s.ExpiresAt != 0 })
		}
		row.Vacate()
	})
}

// otherOwner is the owner that a name turned out to have.
type otherOwner string

func (otherOwner) Error() string { return "the name's owner is not locked" }

// updateName changes a row with its owner locked too. Owners are locked before
// keys, so it takes one attempt to learn who that is.
func (r *Registry) updateName(ctx context.Context, key string, change func(*store.Ledger, *store.Name)) error {
	scope := store.Scope{Keys: []string{key}}
	for {
		err := r.update(ctx, scope, func(l *store.Ledger) error {
			row := l.Name(key)
			if row.Owner != "" && !slices.Contains(scope.Owners, row.Owner) {
				return otherOwner(row.Owner)
			}
			change(l, row)
			return nil
		})
		owner, again := errors.AsType[otherOwner](err)
		if !again {
			return err
		}
		scope.Owners = []string{string(owner)}
	}
}

// Reserve sets or clears a name's reserved flag. Whoever has the name keeps it.
func (r *Registry) Reserve(ctx context.Context, typed string, reserved bool) error {
	n := name.Trim(typed)
	key := r.Rules.Key(n)
	if !reserved && r.Rules.JudgeKey(n, key) != nil {
		return errRuled
	}
	return r.update(ctx, store.Scope{Keys: []string{key}}, func(l *store.Ledger) error {
		row := l.Name(key)
		if !reserved && row.Reserved&store.ByRules != 0 {
			return errRuled
		}
		setReserved(row, n, store.ByRequest, reserved)
		return nil
	})
}

func setReserved(row *store.Name, n string, why store.Reservation, reserved bool) {
	if !reserved {
		row.Reserved &^= why
		return
	}
	if !row.Exists() {
		row.Name = n
	}
	row.Reserved |= why
}

// ReserveByRules stores the names that the rules reserve, so that the filter
// holds them. With prune, it also clears those that the rules no longer list.
func ReserveByRules(ctx context.Context, s *store.Store, list *rules.Rules, prune bool) error {
	stored, err := s.RuledKeys(ctx)
	if err != nil {
		return fmt.Errorf("reading reserved names: %w", err)
	}
	changes := map[string]string{} // key to name, or to "" for a key to clear
	for _, n := range list.ReservedNames() {
		changes[list.Key(n)] = n
	}
	for _, key := range stored {
		if _, listed := changes[key]; listed || !prune {
			delete(changes, key)
		} else {
			changes[key] = ""
		}
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(changes)), 200) {
		_, err := s.Update(ctx, store.Scope{Keys: keys}, func(l *store.Ledger) error {
			for _, key := range keys {
				setReserved(l.Name(key), changes[key], store.ByRules, changes[key] != "")
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("storing reserved names: %w", err)
		}
	}
	return nil
}
