package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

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

// openExisting is open for commands to which a new, empty file means a mistyped --db.
func (db *database) openExisting(ctx context.Context) (*store.Store, *rules.Rules, error) {
	if db.missing() {
		return nil, nil, fmt.Errorf("there is no database at %s: name yours with --db", db.address)
	}
	return db.open(ctx)
}

// missing reports whether the address is a file that does not exist.
func (db *database) missing() bool {
	_, err := os.Stat(db.address)
	return errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(db.address, "=") && !strings.Contains(db.address, "://")
}
