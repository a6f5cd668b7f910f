package main

import (
	"bytes"
	"context"
	"fmt"

	"github.com/dibs/dibs/server/namegen"
	"github.com/dibs/dibs/server/rows"
	"github.com/dibs/dibs/server/rules"
	"github.com/dibs/dibs/server/store"
	"github.com/dibs/dibs/server/transfer"
)

const demoNames = 100_000

// seedDemo imports generated names into a database that has never had a snapshot.
func seedDemo(ctx context.Context, s *store.Store, r *rules.Rules) error {
	if head, err := s.Head(ctx); err != nil || head.Root != 0 {
		return err
	}
	var list bytes.Buffer
	for i := range uint64(demoNames) {
		fmt.Fprintln(&list, namegen.Name(i))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, err := transfer.Read(ctx, &list, rows.Options{Format: "list", NoHeader: true}, r)
	if err != nil {
		return err
	}
	// Under another fold some generated names collide, which does a demo no harm.
	_, err = in.Store(ctx, s, transfer.Options{Reject: func(transfer.Reject) error { return nil }})
	return err
}
