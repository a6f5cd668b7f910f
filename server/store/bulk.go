package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	codes "modernc.org/sqlite/lib"
)

// ErrRaced means that a row which InsertNew was to add has appeared meanwhile.
var ErrRaced = errors.New("a name or owner was added meanwhile")

// Exclusive reports whether a write shuts out every other, as on SQLite.
func (s *Store) Exclusive() bool { return s.sql.forUpdate == "" }

// A Preview is a Ledger of thousands of rows that takes no locks. Changes to it
// are never stored.
type Preview struct {
	Now    Time
	names  map[string]*Name
	owners map[string][]string
}

// Preview reads the rows of some sorted keys and of some owners.
func (s *Store) Preview(ctx context.Context, keys, owners []string) (*Preview, error) {
	p := &Preview{names: map[string]*Name{}, owners: map[string][]string{}}
	keep := func(r scanner) error {
		n := new(Name)
		err := r.Scan(n.fields()...)
		n.expire(p.Now)
		p.names[n.Key] = n
		return err
	}
	var listed []string
	// One short scan of the keys' range usually answers for all of them.
	reads := []statement{s.clock(&p.Now), query(`SELECT `+nameColumns+` FROM dibs_names WHERE key >= $1 AND key <= $2 ORDER BY key LIMIT $3`,
		keys[0], keys[len(keys)-1], len(keys)+1).each(keep)}
	if len(owners) > 0 {
		reads = append(reads, query(`SELECT owner, keys FROM dibs_owners WHERE owner`+s.sql.in, owners).each(func(r scanner) error {
			var owner, lines string
			err := r.Scan(&owner, &lines)
			p.owners[owner] = strings.Split(lines, "\n")
			listed = append(listed, p.owners[owner]...)
			return err
		}))
	}
	err := s.db.run(ctx, reads...)
	if len(p.names) > len(keys) {
		listed = append(listed, keys...)
	}
	listed = slices.DeleteFunc(listed, func(key string) bool { return p.names[key] != nil })
	if err == nil && len(listed) > 0 {
		err = s.db.run(ctx, query(`SELECT `+nameColumns+` FROM dibs_names WHERE key`+s.sql.in, listed).each(keep))
	}
	if err != nil {
		return nil, fmt.Errorf("reading names: %w", err)
	}
	return p, nil
}

// Name returns the row of a key, Vacant if there is none.
func (p *Preview) Name(key string) *Name {
	if n := p.names[key]; n != nil {
		return n
	}
	return &Name{Key: key}
}

// All returns an owner's names in one state.
func (p *Preview) All(owner string, state State) (names []*Name) {
	for _, key := range p.owners[owner] {
		if n := p.names[key]; n != nil && n.Owner == owner && n.State == state {
			names = append(names, n)
		}
	}
	return names
}

// IsNew reports whether neither n's key nor its owner had a row.
func (p *Preview) IsNew(n *Name) bool { return p.names[n.Key] == nil && p.owners[n.Owner] == nil }

// InsertNew atomically adds names, sorted by key and each with another owner or
// none. If any of the keys or owners has a row, it returns ErrRaced.
func (s *Store) InsertNew(ctx context.Context, names []*Name) error {
	var owned []*Name
	for _, n := range names {
		if n.Owner != "" {
			owned = append(owned, n)
		}
	}
	slices.SortFunc(owned, func(a, b *Name) int { return cmp.Compare(a.Owner, b.Owner) })
	key := func(n *Name) string { return n.Key }
	owner := func(n *Name) string { return n.Owner }
	expiry := func(n *Name) int64 { return int64(n.ExpiresAt) }
	keys := column(names, key)
	ownerValues := []any{column(owned, owner), column(owned, key), column(owned, expiry)}
	nameValues := []any{keys, column(names, func(n *Name) string { return n.Name }), column(names, owner),
		column(names, func(n *Name) string { return string(n.State) }),
		column(names, func(n *Name) int64 { return int64(n.Reserved) }), column(names, expiry),
		column(names, func(n *Name) int64 { return int64(n.ChangedAt) })}

	err := s.transactOnce(ctx, func(t tx) error {
		// While there is no snapshot the outbox can be skipped: the lock makes
		// whoever builds the first one wait for these rows. A head with a snapshot
		// is not locked, so the publisher goes on.
		var unpublished int
		err := t.run(ctx, append(slices.Clone(s.sql.watchdog),
			query(`SELECT id FROM dibs_head WHERE id = 1 AND root = 0`+s.sql.forShare).into(&unpublished))...)
		if err == nil && len(owned) > 0 {
			err = copyIn(ctx, t, "dibs_owners", "owner, keys, expires_at", ownerValues...)
		}
		if err == nil {
			err = copyIn(ctx, t, "dibs_names", nameColumns, nameValues...)
		}
		if err == nil && unpublished == 0 {
			var now Time
			if err = t.run(ctx, s.clock(&now)); err == nil {
				err = copyIn(ctx, t, "dibs_outbox", "key, queued_at", keys, slices.Repeat([]int64{int64(now)}, len(keys)))
			}
		}
		if err != nil {
			return err
		}
		return t.commit(ctx)
	})
	if errors.Is(err, errConflict) {
		return ErrRaced
	} else if err != nil {
		return fmt.Errorf("adding names: %w", err)
	}
	return nil
}

func column[T any](names []*Name, field func(*Name) T) []T {
	values := make([]T, len(names))
	for i, n := range names {
		values[i] = field(n)
	}
	return values
}

// copyIn adds rows by each engine's quickest way, in place of dialect.insert. The
// first column is text, and no text has control characters.
func copyIn(ctx context.Context, t tx, table, columns string, values ...any) error {
	if pg, ok := t.(*postgresTx); ok {
		return pg.copyIn(ctx, table, columns, values)
	}
	return t.(sqliteTx).copyIn(table, columns, values)
}

func (t *postgresTx) copyIn(ctx context.Context, table, columns string, values []any) error {
	count := len(values[0].([]string))
	text := make([]byte, 0, 12*count*len(values))
	for row := range count {
		for _, column := range values {
			switch column := column.(type) {
			case []string:
				text = append(text, strings.ReplaceAll(column[row], `\`, `\\`)...)
			case []int64:
				text = strconv.AppendInt(text, column[row], 10)
			}
			text = append(text, '\t')
		}
		text[len(text)-1] = '\n'
	}
	_, err := t.conn.Conn().PgConn().CopyFrom(ctx, bytes.NewReader(text), `COPY `+table+` (`+columns+`) FROM STDIN`)
	return postgresError(err)
}

// copyIn takes no context, for which the driver would start a goroutine a row.
// The transaction's own context still ends it.
func (t sqliteTx) copyIn(table, columns string, values []any) error {
	insert, err := t.tx.Prepare(`INSERT INTO ` + table + ` (` + columns + `) VALUES (?` + strings.Repeat(`, ?`, len(values)-1) + `)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, row := range transpose(values) {
		if _, err := insert.Exec(row...); sqliteCode(err) == codes.SQLITE_CONSTRAINT_PRIMARYKEY {
			return errConflict
		} else if err != nil {
			return err
		}
	}
	return nil
}

// A Dump receives rows from Store.Dump. A table whose function is nil is not read.
type Dump struct {
	Drop func(Drop) error
	Name func(Name) error // in the order of their keys
	Seat func(Seat) error
}

// Dump passes on what the store held at one moment, without what had expired.
// Writers are not held up.
func (s *Store) Dump(ctx context.Context, to Dump) error {
	t, err := s.db.begin(ctx, reading)
	if err != nil {
		return err
	}
	defer t.rollback()
	var now Time
	reads := []statement{s.clock(&now)}
	if to.Drop != nil {
		reads = append(reads, query(`SELECT id, capacity, opens_at FROM dibs_drops ORDER BY id`).each(func(r scanner) error {
			var d Drop
			if err := r.Scan(&d.ID, &d.Capacity, &d.OpensAt); err != nil {
				return err
			}
			return to.Drop(d)
		}))
	}
	if to.Name != nil {
		var n Name
		fields := n.fields()
		reads = append(reads, query(`SELECT `+nameColumns+` FROM dibs_names ORDER BY key`).each(func(r scanner) error {
			err := r.Scan(fields...)
			if n.expire(now); err != nil || !n.Exists() {
				return err
			}
			return to.Name(n)
		}))
	}
	if to.Seat != nil {
		reads = append(reads, query(`SELECT owner, drop_id, expires_at FROM dibs_seats ORDER BY drop_id, owner`).each(func(r scanner) error {
			var seat Seat
			if err := r.Scan(&seat.Owner, &seat.Drop, &seat.ExpiresAt); err != nil || seat.ExpiresAt.passed(now) {
				return err
			}
			return to.Seat(seat)
		}))
	}
	return t.run(ctx, reads...)
}
