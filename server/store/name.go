package store

import (
	"context"
	"fmt"
)

// State says how a key is occupied.
type State string

// The states. A Vacant key has a row only while it is reserved.
const (
	Vacant  State = ""
	Claimed State = "claimed"
	Held    State = "held"
	Cooling State = "cooling"
)

// Reservation is the set of reasons for which a key is reserved.
type Reservation int64

// The reasons.
const (
	ByRequest Reservation = 1 << iota // the API, or a collision in an import
	ByRules
)

// Name is the row of one key.
type Name struct {
	Key       string
	Name      string // as it is shown
	Owner     string // empty if imported without one, or erased
	State     State
	Reserved  Reservation
	ExpiresAt Time // for Held and Cooling
	ChangedAt Time
}

// Exists reports whether the key is occupied or reserved.
func (n *Name) Exists() bool { return n.State != Vacant || n.Reserved != 0 }

// Vacate frees the key. A reservation survives.
func (n *Name) Vacate() { n.Owner, n.State, n.ExpiresAt = "", Vacant, 0 }

func (n *Name) expire(now Time) {
	if n.ExpiresAt.passed(now) {
		n.Vacate()
	}
}

const nameColumns = `key, name, owner, state, reserved, expires_at, changed_at`

// fields returns where to scan nameColumns.
func (n *Name) fields() []any {
	return []any{&n.Key, &n.Name, &n.Owner, (*string)(&n.State),
		(*int64)(&n.Reserved), (*int64)(&n.ExpiresAt), (*int64)(&n.ChangedAt)}
}

// Reading is a key's row as it stood at one moment.
type Reading struct {
	Name
	At Time // set only if the row exists
}

// Lookup reads a key from the primary. Concurrent lookups share a query.
func (s *Store) Lookup(key string) (Reading, error) { return s.lookups.do(key) }

// Rows reads many keys from the primary, and returns a Reading for each.
func (s *Store) Rows(ctx context.Context, keys []string) ([]Reading, error) {
	return s.lookups.work(ctx, keys)
}

func newLookups(db engine) *batcher[string, Reading] {
	sql := `SELECT ` + nameColumns + `, ` + db.dialect().now + ` FROM dibs_names WHERE key` + db.dialect().in
	work := func(ctx context.Context, keys []string) ([]Reading, error) {
		found := make(map[string]Reading, len(keys))
		var r Reading
		fields := append(r.fields(), (*int64)(&r.At))
		err := db.run(ctx, query(sql, keys).each(func(row scanner) error {
			err := row.Scan(fields...)
			r.expire(r.At)
			found[r.Key] = r
			return err
		}))
		if err != nil {
			return nil, fmt.Errorf("looking up names: %w", err)
		}
		readings := make([]Reading, len(keys))
		for i, key := range keys {
			readings[i] = found[key]
		}
		return readings, nil
	}
	return &batcher[string, Reading]{workers: lookupConns, timeout: readTimeout, work: work}
}

// RuledKeys returns the keys that are reserved ByRules.
func (s *Store) RuledKeys(ctx context.Context) (keys []string, err error) {
	err = s.db.run(ctx, query(`SELECT key FROM dibs_names WHERE reserved >= 2`).texts(&keys))
	return keys, err
}

// Lapsed returns some of the owners and keys that have something expired. An
// Update of them that changes nothing clears it away.
func (s *Store) Lapsed(ctx context.Context, limit int) (lapsed Scope, err error) {
	var now Time
	if err := s.db.run(ctx, s.clock(&now)); err != nil {
		return lapsed, err
	}
	const expired = ` WHERE expires_at > 0 AND expires_at <= $1 ORDER BY expires_at LIMIT $2`
	err = s.db.run(ctx,
		query(`SELECT owner FROM dibs_owners`+expired, now, limit).texts(&lapsed.Owners),
		query(`SELECT key FROM dibs_names`+expired, now, limit).texts(&lapsed.Keys))
	return lapsed, err
}
