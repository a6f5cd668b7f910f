// Package registry is the origin without its HTTP: it answers checks layer by
// layer, and holds the rules by which names are claimed, held and released.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dibs/dibs/server/cache"
	"github.com/dibs/dibs/server/publish"
	"github.com/dibs/dibs/server/rules"
	"github.com/dibs/dibs/server/store"
)

// An owner may change name this many times at once, and then once an interval.
const (
	renameBurst    = 10
	renameInterval = 6 * time.Minute
)

// Config is what a Registry works with. Only Replica may be nil.
type Config struct {
	Store   *store.Store
	Replica *store.Replica
	Cache   *cache.Cache
	Rules   *rules.Rules
	Log     *slog.Logger

	Cooldown     time.Duration
	MaxStaleness time.Duration
	LimitRenames bool
}

// Registry is safe for concurrent use. Any number may share a database.
type Registry struct {
	Config
	Snapshot *Snapshot

	publisher *publish.Publisher
	renames   *cache.Limiter
	gates     gates
}

// New returns a Registry that has read the snapshot's head once.
func New(ctx context.Context, config Config) (*Registry, error) {
	r := &Registry{Config: config, publisher: publish.New(config.Store)}
	r.Snapshot = newSnapshot(config, r.publisher.Suspect)
	if config.LimitRenames {
		r.renames = config.Cache.NewLimiter("renames", renameInterval, renameBurst)
	}
	return r, r.Snapshot.refresh(ctx)
}

// Start begins the background work and returns a function that ends it. It gives
// the first round a second, so that a new origin usually starts out current.
func (r *Registry) Start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running, firstRound sync.WaitGroup
	every := func(interval time.Duration, what string, work func(context.Context) error) {
		firstRound.Add(1)
		running.Go(func() { r.repeat(ctx, interval, what, work, sync.OnceFunc(firstRound.Done)) })
	}

	every(refreshInterval, "reading the head", r.Snapshot.refresh)
	every(publish.Interval, "publishing", r.publisher.Step)
	every(sweepInterval, "sweeping", r.sweep)
	every(cache.Interval, "caching", func(ctx context.Context) error { r.Cache.Maintain(ctx); return nil })
	if r.Replica != nil {
		every(refreshInterval, "following the replica", r.Replica.Follow)
	}

	patience, done := context.WithTimeout(ctx, time.Second)
	go func() { firstRound.Wait(); done() }()
	<-patience.Done()
	_ = r.Snapshot.refresh(ctx) // the loop above reports a failure
	return func() { cancel(); running.Wait() }
}

// repeat calls work until ctx ends, and logs when it starts and stops failing.
func (r *Registry) repeat(ctx context.Context, interval time.Duration, what string, work func(context.Context) error, ran func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		err := work(ctx)
		ran()
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && !failing:
			r.Log.Error("background work is failing", "work", what, "error", err)
		case err == nil && failing:
			r.Log.Info("background work has recovered", "work", what)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// update is the one way in which the registry changes existing rows, so that
// filter and cache always hear of it.
func (r *Registry) update(ctx context.Context, scope store.Scope, change func(*store.Ledger) error) error {
	changes, err := r.Store.Update(ctx, scope, change)
	r.Snapshot.written(append(changes.Added, changes.Altered...)...)
	r.Cache.Forget(changes.Altered)
	return err
}

const sweepInterval = time.Second

// sweep clears away what has expired. Readers already ignore it; this gives
// seats back, and lets freed keys leave the filter.
func (r *Registry) sweep(ctx context.Context) error {
	const batch = 50
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		lapsed, err := r.Store.Lapsed(ctx, batch)
		if err != nil || len(lapsed.Owners)+len(lapsed.Keys) == 0 {
			return err
		}
		if err := r.update(ctx, lapsed, func(*store.Ledger) error { return nil }); err != nil {
			return fmt.Errorf("clearing expired rows: %w", err)
		}
		if max(len(lapsed.Owners), len(lapsed.Keys)) < batch {
			return nil
		}
	}
}
