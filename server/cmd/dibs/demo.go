package main

import (
	"context"
	"sync"

	"github.com/dibs/dibs/server/namegen"
	"github.com/dibs/dibs/server/publish"
	"github.com/dibs/dibs/server/rules"
	"github.com/dibs/dibs/server/store"
)

const demoNames = 100_000

// seedDemo fills a database that has never had a snapshot with generated names.
func seedDemo(ctx context.Context, s *store.Store, r *rules.Rules) error {
	if head, err := s.Head(ctx); err != nil || head.Root != 0 {
		return err
	}
	var wg sync.WaitGroup
	for w := range uint64(1000) {
		wg.Go(func() {
			for i := w; i < demoNames; i += 1000 {
				_, _ = s.InsertFresh(r.Key(namegen.Name(i)), namegen.Name(i), "user-"+namegen.Name(i))
			}
		})
	}
	wg.Wait()
	return publish.New(s).Flush(ctx)
}
