package store

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Changes lists the keys whose rows an Update added, and those whose rows it
// altered or removed.
type Changes struct{ Added, Altered []string }

// Update locks the scope, calls change, and atomically stores what it changed.
// If change fails, nothing is stored. It is called again, with a new Ledger,
// after a lost race.
func (s *Store) Update(ctx context.Context, scope Scope, change func(*Ledger) error) (changes Changes, err error) {
	err = s.updates.do(ctx, func(ctx context.Context) error {
		return s.transact(ctx, func(t tx) error {
			u := update{Store: s}
			if err := u.load(ctx, t, scope); err != nil {
				return err
			}
			if err := change(&u.ledger); err != nil {
				return err
			}
			// Drops go first: a new key may have to wait for a rival, who must not
			// be waiting for one of our drops in turn.
			u.saveSeats()
			u.saveNames()
			u.saveOwners()
			changes = u.changes
			if len(u.writes) == 0 {
				return nil
			}
			return t.commit(ctx, u.writes...)
		})
	})
	return changes, err
}

// An update is one attempt at Update: the rows as loaded, and as they are wanted.
type update struct {
	*Store
	ledger Ledger

	owners []ownerRow
	names  []Name // parallel to ledger.names
	seats  []Seat

	writes  []statement
	changes Changes
}

type ownerRow struct {
	owner, keys string
	expiresAt   Time
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

// load locks rows one statement each, because Citus locks within one shard only.
func (u *update) load(ctx context.Context, t tx, scope Scope) error {
	owners := sorted(scope.Owners)
	u.owners = make([]ownerRow, len(owners))
	reads := slices.Clone(u.sql.watchdog)
	for i, owner := range owners {
		o := &u.owners[i]
		o.owner = owner
		// Inserting gives a new owner, too, a row to lock.
		reads = append(reads, query(`INSERT INTO dibs_owners (owner) VALUES ($1)
			ON CONFLICT (owner) DO UPDATE SET keys = dibs_owners.keys
			RETURNING keys, expires_at`, owner).into(&o.keys, &o.expiresAt))
	}
	if err := t.run(ctx, reads...); err != nil {
		return err
	}

	var listed []string
	for _, o := range u.owners {
		if o.keys != "" {
			listed = append(listed, strings.Split(o.keys, "\n")...)
		}
	}
	keys := sorted(slices.Concat(scope.Keys, listed))
	u.names, reads = make([]Name, len(keys)), nil
	for i, key := range keys {
		u.names[i].Key = key
		reads = append(reads, query(`SELECT `+nameColumns+` FROM dibs_names WHERE key = $1`+u.sql.forUpdate, key).into(u.names[i].fields()...))
	}
	for _, owner := range owners {
		reads = append(reads, query(`SELECT drop_id, expires_at FROM dibs_seats WHERE owner = $1 ORDER BY drop_id`, owner).each(func(r scanner) error {
			u.seats = append(u.seats, Seat{Owner: owner})
			seat := &u.seats[len(u.seats)-1]
			return r.Scan(&seat.Drop, &seat.ExpiresAt)
		}))
	}
	l := &u.ledger
	if scope.Drop != "" {
		reads = append(reads, selectDrop(scope.Drop, u.sql.forUpdate, &l.Drop))
	}
	// The clock is read last, after any wait for a lock.
	if err := t.run(ctx, append(reads, u.clock(&l.Now))...); err != nil {
		return err
	}
	if err := u.proveMissing(ctx, t, listed); err != nil {
		return err
	}

	for _, n := range u.names {
		n.expire(l.Now)
		l.names = append(l.names, &n)
	}
	for _, seat := range u.seats {
		switch {
		case !seat.ExpiresAt.passed(l.Now):
			l.Seats = append(l.Seats, seat)
		case seat.Drop == scope.Drop && l.Drop != nil:
			l.Drop.Taken--
		}
	}
	return nil
}

// proveMissing makes sure of the keys that an owner lists and that seem to have no
// row. Citus commits shard by shard, so the row may be about to appear, and the
// owner would end with two names. Only an insert waits for it, and then conflicts.
func (u *update) proveMissing(ctx context.Context, t tx, listed []string) error {
	var probes []statement
	for _, n := range u.names {
		if !n.Exists() && slices.Contains(listed, n.Key) {
			probes = append(probes,
				query(`INSERT INTO dibs_names (key, name, changed_at) VALUES ($1, '', 0)`, n.Key),
				query(`DELETE FROM dibs_names WHERE key = $1`, n.Key))
		}
	}
	return t.run(ctx, probes...)
}

func (u *update) write(sql string, args ...any) { u.writes = append(u.writes, query(sql, args...)) }

func (u *update) saveNames() {
	now := u.ledger.Now
	for i, n := range u.ledger.names {
		old, changedAt := u.names[i], now
		// ChangedAt dates who has the name, which a reservation does not alter.
		reflagged := old
		if reflagged.Reserved = n.Reserved; u.ledger.Backdated || old.Exists() && *n == reflagged {
			changedAt = n.ChangedAt
		}
		switch {
		case *n == old || !n.Exists() && !old.Exists():
			continue
		case !old.Exists():
			// A missing row cannot be locked, so here the unique key decides.
			u.write(`INSERT INTO dibs_names (`+nameColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
				n.Key, n.Name, n.Owner, n.State, n.Reserved, n.ExpiresAt, changedAt)
			u.write(`INSERT INTO dibs_outbox (key, queued_at) VALUES ($1, $2)`, n.Key, now)
			u.changes.Added = append(u.changes.Added, n.Key)
			continue
		case n.Exists():
			u.write(`UPDATE dibs_names SET name = $4, owner = $5, state = $6, reserved = $7, expires_at = $8, changed_at = $9
				WHERE key = $1 AND owner = $2 AND state = $3`,
				old.Key, old.Owner, old.State, n.Name, n.Owner, n.State, n.Reserved, n.ExpiresAt, changedAt)
		default:
			u.write(`DELETE FROM dibs_names WHERE key = $1 AND owner = $2 AND state = $3`, old.Key, old.Owner, old.State)
			u.write(`INSERT INTO dibs_vacated (key) VALUES ($1)`, old.Key)
		}
		u.changes.Altered = append(u.changes.Altered, n.Key)
	}
}

func (u *update) saveSeats() {
	taken := map[string]int64{}
	for _, old := range u.seats {
		if !slices.Contains(u.ledger.Seats, old) {
			u.write(`DELETE FROM dibs_seats WHERE owner = $1 AND drop_id = $2`, old.Owner, old.Drop)
			taken[old.Drop]--
		}
	}
	for _, seat := range u.ledger.Seats {
		if !slices.Contains(u.seats, seat) {
			u.write(`INSERT INTO dibs_seats (owner, drop_id, expires_at) VALUES ($1, $2, $3)`, seat.Owner, seat.Drop, seat.ExpiresAt)
			taken[seat.Drop]++
		}
	}
	for _, drop := range slices.Sorted(maps.Keys(taken)) {
		u.writes = append(u.writes, u.countSeats(drop, taken[drop])...)
	}
}

// saveOwners derives each owner's row from their names and seats.
func (u *update) saveOwners() {
	var gone []statement
	for _, old := range u.owners {
		o := u.ownerRow(old.owner)
		seated := slices.ContainsFunc(u.ledger.Seats, func(s Seat) bool { return s.Owner == o.owner })
		switch {
		case o.keys == "" && !seated:
			remove := query(`DELETE FROM dibs_owners WHERE owner = $1`, o.owner)
			if o == old {
				gone = append(gone, remove)
			} else {
				u.writes = append(u.writes, remove)
			}
		case o != old:
			u.write(`UPDATE dibs_owners SET keys = $2, expires_at = $3 WHERE owner = $1`, o.owner, o.keys, o.expiresAt)
		}
	}
	// With nothing else to write, a rollback removes the rows made for locking.
	if len(u.writes) > 0 {
		u.writes = append(u.writes, gone...)
	}
}

func (u *update) ownerRow(owner string) ownerRow {
	o := ownerRow{owner: owner}
	expires := func(at Time) {
		if at != 0 && (o.expiresAt == 0 || at < o.expiresAt) {
			o.expiresAt = at
		}
	}
	var keys []string
	for _, n := range u.ledger.names {
		if n.Owner == owner {
			keys = append(keys, n.Key)
			expires(n.ExpiresAt)
		}
	}
	for _, seat := range u.ledger.Seats {
		if seat.Owner == owner {
			expires(seat.ExpiresAt)
		}
	}
	o.keys = strings.Join(keys, "\n")
	return o
}
