package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// InsertFresh claims key for owner provided that neither has any row, which is
// the case in nearly every sign-up. Concurrent calls share one commit. If it
// reports false, nothing was stored and the caller needs an Update.
func (s *Store) InsertFresh(key, name, owner string) (bool, error) {
	return s.fresh.do(Name{Key: key, Name: name, Owner: owner})
}

func (s *Store) insertFresh(ctx context.Context, wanted []Name) ([]bool, error) {
	var keys, names, owners []string
	for _, n := range wanted {
		keys, owners = append(keys, n.Key), append(owners, n.Owner)
	}
	var usedKeys, usedOwners []string
	var now Time
	err := s.db.run(ctx,
		query(`SELECT key FROM dibs_names WHERE key`+s.sql.in, keys).texts(&usedKeys),
		query(`SELECT owner FROM dibs_owners WHERE owner`+s.sql.in, owners).texts(&usedOwners),
		s.clock(&now))
	if err != nil {
		return nil, fmt.Errorf("claiming names: %w", err)
	}

	inserted := make([]bool, len(wanted))
	keys, owners = nil, nil
	for i, n := range wanted {
		if slices.Contains(usedKeys, n.Key) || slices.Contains(usedOwners, n.Owner) {
			continue
		}
		inserted[i] = true
		usedKeys, usedOwners = append(usedKeys, n.Key), append(usedOwners, n.Owner)
		keys, names, owners = append(keys, n.Key), append(names, n.Name), append(owners, n.Owner)
	}
	if len(keys) == 0 {
		return inserted, nil
	}

	// The read above only saves work: the unique keys decide.
	nows := slices.Repeat([]int64{int64(now)}, len(keys))
	states := slices.Repeat([]string{string(Claimed)}, len(keys))
	err = s.transactOnce(ctx, func(t tx) error {
		return t.commit(ctx,
			s.sql.insert("dibs_owners", "owner, keys", owners, keys),
			s.sql.insert("dibs_names", "key, name, owner, state, changed_at", keys, names, owners, states, nows),
			s.sql.insert("dibs_outbox", "key, queued_at", keys, nows))
	})
	if errors.Is(err, errConflict) {
		return make([]bool, len(wanted)), nil
	}
	if err != nil {
		return nil, fmt.Errorf("claiming names: %w", err)
	}
	return inserted, nil
}
