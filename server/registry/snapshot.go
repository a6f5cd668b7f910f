package registry

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/dibs/dibs/internal/snapshot"
	"github.com/dibs/dibs/server/store"
)

const (
	refreshInterval = 200 * time.Millisecond
	refreshTimeout  = 2 * time.Second

	// At 8 KB an object, these bound the origin's memory at about 85 MB.
	decodedObjects = 8192
	servedObjects  = 2048
)

// Snapshot is this origin's view of the published filter.
type Snapshot struct {
	store   *store.Store
	head    snapshot.Head // the parts that come from the configuration
	reader  *snapshot.Reader
	suspect func(key string)

	refreshing sync.Mutex
	current    atomic.Pointer[timedView]
	failure    atomic.Pointer[error] // of the last refresh

	served  *lru.Cache[snapshot.ID, []byte]
	fetches singleflight.Group

	// recent holds the keys that this origin wrote and the view may lack, so that
	// a check straight after a claim does not say "available".
	mu     sync.RWMutex
	recent map[string]time.Time
}

type timedView struct {
	snapshot.View
	clock store.Time // the database's, some time after View.Asked
}

func newSnapshot(config Config, suspect func(key string)) *Snapshot {
	s := &Snapshot{
		store:   config.Store,
		head:    snapshot.Head{Rules: config.Rules.Rules, MaxStaleness: config.MaxStaleness},
		suspect: suspect,
		recent:  map[string]time.Time{},
	}
	s.served, _ = lru.New[snapshot.ID, []byte](servedObjects) // fails only for a size below 1
	s.reader = snapshot.NewReader(s.fetch, time.Now, decodedObjects)
	return s
}

func (s *Snapshot) refresh(ctx context.Context) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	asked := time.Now()
	head, err := s.store.Head(ctx)
	s.failure.Store(&err)
	covered := asked.Add(-s.head.MaxStaleness)
	if err == nil {
		view := &timedView{View: snapshot.View{Head: s.head, Asked: asked}, clock: head.Now}
		view.Root, view.Age = head.Root, head.Age
		s.current.Store(view)
		covered = asked.Add(-min(head.Age, s.head.MaxStaleness))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.recent, func(_ string, at time.Time) bool { return at.Before(covered) })
	return err
}

// Reachable returns why the database did not answer when last asked, or nil.
func (s *Snapshot) Reachable() error { return *s.failure.Load() }

// Head returns the head as of now.
func (s *Snapshot) Head() snapshot.Head {
	view := s.current.Load()
	head := view.Head
	head.Age = view.AgeAt(time.Now())
	return head
}

// Object returns a page or a tile for a client, or store.ErrNotFound.
func (s *Snapshot) Object(ctx context.Context, id snapshot.ID) ([]byte, error) {
	if data, ok := s.served.Get(id); ok {
		return data, nil
	}
	data, err := s.fetch(ctx, id)
	if err == nil && snapshot.IDOf(data) != id {
		err = store.ErrNotFound // or caches would keep the damage for ever
	}
	if errors.Is(err, store.ErrNotFound) {
		s.reader.Forget(id) // so that the next check to need it has it repaired
	}
	if err != nil {
		return nil, err
	}
	s.served.Add(id, data)
	return data, nil
}

func (s *Snapshot) fetch(ctx context.Context, id snapshot.ID) ([]byte, error) {
	if err := s.Reachable(); err != nil {
		return nil, err
	}
	data, err, _ := s.fetches.Do(id.String(), func() (any, error) {
		return s.store.Object(context.WithoutCancel(ctx), id)
	})
	return data.([]byte), err
}

// now estimates the database's clock, erring on the late side.
func (s *Snapshot) now() store.Time {
	view := s.current.Load()
	return view.clock.Add(time.Since(view.Asked))
}

// written notes keys that have just been stored.
func (s *Snapshot) written(keys ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		s.recent[key] = time.Now()
	}
}

func (s *Snapshot) isRecent(key string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	_, ok := s.recent[key]
	return ok
}

// absent reports whether the filter proves that key is free, or why it cannot say.
func (s *Snapshot) absent(ctx context.Context, key string) (bool, error) {
	// In this order, because a key leaves recent only after the view has it.
	if s.isRecent(key) {
		return false, nil
	}
	absent, err := s.reader.Absent(ctx, &s.current.Load().View, key)
	if errors.Is(err, snapshot.ErrDamaged) || errors.Is(err, snapshot.ErrWrongRange) || errors.Is(err, store.ErrNotFound) {
		s.suspect(key)
	}
	return absent, err
}

// likelyTaken reports whether key is a hit in what is already in memory.
func (s *Snapshot) likelyTaken(key string) bool {
	if s.isRecent(key) {
		return true
	}
	absent, err := s.reader.AbsentNow(&s.current.Load().View, key)
	return err == nil && !absent
}
