package store

import (
	"context"
	"crypto/rand"
	"embed"
	"fmt"
	"strconv"
)

// Migration N of an engine is migrations/ENGINE/00N.sql. Released ones never change.
//
//go:embed migrations
var migrations embed.FS

const schemaVersion = 1

// migrate brings the schema up to date and binds it to fold, in one transaction.
func (s *Store) migrate(ctx context.Context, fold Fold) error {
	// Most starts have nothing to do, and should not wait for a writer's lock.
	if version, stored, err := s.readSettings(ctx, s.db); err == nil && version == schemaVersion {
		return fold.Matches(stored)
	}
	return s.transact(ctx, func(t tx) error {
		err := t.script(ctx, s.sql.prepare+`CREATE TABLE IF NOT EXISTS dibs_settings (name text PRIMARY KEY, value text NOT NULL)`)
		if err != nil {
			return err
		}
		version, stored, err := s.readSettings(ctx, t)
		if err != nil {
			return err
		}
		if version > schemaVersion {
			return fmt.Errorf("its schema is version %d, and this dibs knows only up to %d: upgrade dibs", version, schemaVersion)
		}
		if version > 0 {
			if err := fold.Matches(stored); err != nil {
				return err
			}
		}
		for next := version + 1; next <= schemaVersion; next++ {
			script, err := migrations.ReadFile(fmt.Sprintf("migrations/%s/%03d.sql", s.sql.name, next))
			if err == nil {
				err = t.script(ctx, string(script))
			}
			if err != nil {
				return fmt.Errorf("migrating to version %d: %w", next, err)
			}
		}
		const set = `INSERT INTO dibs_settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`
		if version == 0 {
			s.id = rand.Text()[:10]
		}
		return t.commit(ctx,
			query(set, "schema", strconv.Itoa(schemaVersion)),
			query(set, "fold", fold.Fingerprint()),
			query(set, "id", s.id))
	})
}

func (s *Store) readSettings(ctx context.Context, from session) (version int, fold string, err error) {
	err = from.run(ctx,
		query(`SELECT CAST(value AS integer) FROM dibs_settings WHERE name = 'schema'`).into(&version),
		query(`SELECT value FROM dibs_settings WHERE name = 'fold'`).into(&fold),
		query(`SELECT value FROM dibs_settings WHERE name = 'id'`).into(&s.id))
	return version, fold, err
}
