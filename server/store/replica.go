package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// maxReplicaLag is how far behind a replica may be and still be asked.
const maxReplicaLag = 1500 * time.Millisecond

// ErrLagging means that the replica is not known to be current enough.
var ErrLagging = errors.New("the replica is lagging")

// Replica is a streaming standby of a Postgres Store.
type Replica struct {
	primary *Store
	db      engine
	lookups *batcher[string, Reading]

	mark    walMark // the position that the replica is expected to reach next
	current atomic.Pointer[walMark]
}

// A walMark is the primary's position in its log at one moment.
type walMark struct {
	lsn   string
	at    Time
	asked time.Time
}

// OpenReplica connects to a standby of s. It is not used until Follow has seen
// it keep up.
func (s *Store) OpenReplica(ctx context.Context, url string) (*Replica, error) {
	if s.sql.name != postgresDialect.name || !IsPostgres(url) {
		return nil, errors.New("a replica and its primary must both be postgres:// URLs")
	}
	db, err := openPostgres(url)
	if err != nil {
		return nil, fmt.Errorf("opening the replica: %w", err)
	}
	var standby bool
	err = db.run(ctx, query(`SELECT pg_is_in_recovery()`).into(&standby))
	if err == nil && !standby {
		err = errors.New("it is not a standby")
	}
	if err != nil {
		db.close()
		return nil, fmt.Errorf("opening the replica: %w", err)
	}
	return &Replica{primary: s, db: db, lookups: newLookups(db)}, nil
}

// Close releases the connections.
func (r *Replica) Close() { r.db.close() }

// Follow measures the replica's lag. One goroutine calls it a few times a second.
func (r *Replica) Follow(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if mark := r.mark; mark.lsn != "" {
		var reached bool
		err := r.db.run(ctx, query(`SELECT pg_is_in_recovery() AND pg_last_wal_replay_lsn() >= $1::text::pg_lsn`, mark.lsn).into(&reached))
		if err != nil {
			r.current.Store(nil)
			return fmt.Errorf("following the replica: %w", err)
		}
		if !reached {
			if time.Since(mark.asked) > maxReplicaLag {
				return ErrLagging
			}
			return nil
		}
		r.current.Store(&mark)
	}
	next := walMark{asked: time.Now()}
	err := r.primary.db.run(ctx, r.primary.clock(&next.at), query(`SELECT pg_current_wal_flush_lsn()::text`).into(&next.lsn))
	if err != nil {
		return fmt.Errorf("following the replica: %w", err)
	}
	r.mark = next
	return nil
}

// Lookup reads a key. A row that exists did so on the primary at Reading.At or
// later; a missing row proves nothing.
func (r *Replica) Lookup(key string) (Reading, error) {
	current := r.current.Load()
	if current == nil || time.Since(current.asked) > maxReplicaLag {
		return Reading{}, ErrLagging
	}
	reading, err := r.lookups.do(key)
	reading.At = current.at
	return reading, err
}
