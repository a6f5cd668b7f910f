package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/dibs/dibs/server/rules"
	"github.com/dibs/dibs/server/store"
)

// database is the flags that every command needs to reach the names.
type database struct{ address, rulesFile string }

func newDatabase(root *cobra.Command) *database {
	var db database
	flags := root.PersistentFlags()
	flags.StringVar(&db.address, "db", "dibs.db", "a SQLite file, or a postgres:// `URL`")
	flags.StringVar(&db.rulesFile, "rules", "", "a TOML `FILE` of name rules")
	cobra.CheckErr(root.MarkPersistentFlagFilename("rules", "toml"))
	return &db
}

// open loads the rules and opens the store, creating it if need be.
func (db *database) open(ctx context.Context) (*store.Store, *rules.Rules, error) {
	r, err := rules.Load(db.rulesFile)
	if err != nil {
		return nil, nil, err
	}
	s, err := store.Open(ctx, db.address, r)
	return s, r, err
}

// openExisting is open for commands to which a new, empty database would only
// mean a mistyped --db.
func (db *database) openExisting(ctx context.Context) (*store.Store, *rules.Rules, error) {
	if err := db.mustExist(ctx); err != nil {
		return nil, nil, err
	}
	return db.open(ctx)
}

var errNoDatabase = errors.New("there is no database of dibs")

func (db *database) mustExist(ctx context.Context) error {
	exists, err := store.Exists(ctx, db.address)
	switch {
	case exists || err != nil:
		return err
	case store.IsPostgres(db.address): // which may hold a password
		return fmt.Errorf("%w at that URL: check --db", errNoDatabase)
	}
	return fmt.Errorf("%w at %s: name yours with --db", errNoDatabase, db.address)
}
