package store

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs/dibs/internal/snapshot"
)

// Head is the state of the published snapshot.
type Head struct {
	Root    snapshot.ID   // zero if there is no snapshot
	Pending bool          // whether the outbox has rows
	Age     time.Duration // of the oldest, or zero
	Now     Time
}

// Head reads the head from the primary. Its snapshot holds every key that was
// stored Age or more before the call.
func (s *Store) Head(ctx context.Context) (Head, error) {
	var h Head
	var oldest Time
	var root int64
	// The order matters: a key that has left the outbox is in the head read after it.
	// The row with the lowest id was stamped before any other pending row committed.
	err := s.db.run(ctx,
		query(`SELECT queued_at FROM dibs_outbox ORDER BY id LIMIT 1`).into(&oldest),
		query(`SELECT root, `+s.sql.now+` FROM dibs_head WHERE id = 1`).into(&root, &h.Now))
	if err != nil {
		return h, fmt.Errorf("reading the snapshot's head: %w", err)
	}
	h.Root = snapshot.ID(root)
	if oldest != 0 {
		// A row from the future means that the clock was set back, by who knows how much.
		h.Pending, h.Age = true, h.Now.Sub(oldest).Abs()
	}
	return h, nil
}

// Object returns a page or a tile, or ErrNotFound.
func (s *Store) Object(ctx context.Context, id snapshot.ID) ([]byte, error) {
	return s.blob(ctx, query(`SELECT data FROM dibs_objects WHERE id = $1`, int64(id)))
}

func (s *Store) blob(ctx context.Context, from statement) (data []byte, err error) {
	if err := s.read(ctx, from.into(&data)); err != nil {
		return nil, fmt.Errorf("reading an object: %w", err)
	}
	if data == nil {
		return nil, ErrNotFound
	}
	return data, nil
}

// Keys calls yield for every key in bounds that has a row, in order.
func (s *Store) Keys(ctx context.Context, bounds snapshot.Range, yield func(key string) error) error {
	var key string
	return s.db.run(ctx, inRange(`SELECT key FROM dibs_names`, bounds, ` ORDER BY key`).each(func(r scanner) error {
		if err := r.Scan(&key); err != nil {
			return err
		}
		return yield(key)
	}))
}

func inRange(before string, bounds snapshot.Range, after string) statement {
	if bounds.High == "" {
		return query(before+` WHERE key >= $1`+after, bounds.Low)
	}
	return query(before+` WHERE key >= $1 AND key < $2`+after, bounds.Low, bounds.High)
}

// Unpublished returns the keys in the outbox.
func (s *Store) Unpublished(ctx context.Context) (keys []string, err error) {
	err = s.db.run(ctx, query(`SELECT key FROM dibs_outbox`).texts(&keys))
	return keys, err
}

// Chores is the work that a pass has besides the outbox.
type Chores struct {
	Vacated string // a key that has left since its tile was built, if any
	Garbage bool   // whether there are objects to collect
}

// Chores looks for work, preferring a vacated key at or after from.
func (s *Store) Chores(ctx context.Context, from string) (c Chores, err error) {
	const first = `SELECT key FROM dibs_vacated WHERE key >= $1 ORDER BY key LIMIT 1`
	var retired, now Time
	err = s.db.run(ctx,
		query(first, "").into(&c.Vacated),
		query(first, from).into(&c.Vacated),
		query(`SELECT retired_at FROM dibs_objects WHERE retired_at > 0 ORDER BY retired_at LIMIT 1`).into(&retired),
		s.clock(&now))
	c.Garbage = retired != 0 && now.Sub(retired) > retention
	return c, err
}
