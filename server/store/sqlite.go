package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

var sqliteDialect = dialect{
	name: "sqlite",
	now:  `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`,

	statementStart: `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`,

	in:        ` IN (SELECT value FROM json_each($1))`,
	installed: `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'dibs_settings'`,
	insert: func(table, columns string, values ...any) statement {
		fields := make([]string, len(values))
		for i := range fields {
			fields[i] = fmt.Sprintf("value ->> %d", i)
		}
		return query(`INSERT INTO `+table+` (`+columns+`) SELECT `+strings.Join(fields, ", ")+
			` FROM json_each($1) WHERE true`, transpose(values))
	},
}

// transpose turns columns into rows.
func transpose(columns []any) [][]any {
	var rows [][]any
	put := func(i int, value any) {
		if i == len(rows) {
			rows = append(rows, make([]any, 0, len(columns)))
		}
		rows[i] = append(rows[i], value)
	}
	for _, column := range columns {
		switch column := column.(type) {
		case []string:
			for i, value := range column {
				put(i, value)
			}
		case []int64:
			for i, value := range column {
				put(i, value)
			}
		}
	}
	return rows
}

// sqlite has one writing connection, so that writers queue here in order rather
// than poll for the file's lock.
type sqlite struct{ readers, writer *sql.DB }

func openSQLite(path string) (*sqlite, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("give the name of a file")
	}
	// The driver's own error for a path that it cannot open names no cause.
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
		if err != nil {
			return nil, err
		}
		file.Close()
	}
	dsn := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() +
		"?_pragma=busy_timeout(5000)&_pragma=synchronous(FULL)&_pragma=journal_size_limit(67108864)"
	readers, err := sql.Open("sqlite", dsn+"&_pragma=query_only(1)")
	if err != nil {
		return nil, err
	}
	writer, err := sql.Open("sqlite", dsn+"&_txlock=immediate&_pragma=cache_size(-16384)")
	if err != nil {
		return nil, errors.Join(err, readers.Close())
	}
	readers.SetMaxIdleConns(reservedConns)
	writer.SetMaxOpenConns(1)
	s := &sqlite{readers: readers, writer: writer}
	if err := s.useWAL(); err != nil {
		s.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// useWAL retries by itself: this pragma ignores busy_timeout when two processes
// open a new file together.
func (s *sqlite) useWAL() (err error) {
	for range 100 {
		if _, err = s.writer.Exec(`PRAGMA journal_mode = WAL`); sqliteCode(err)&0xff != codes.SQLITE_BUSY {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

func (s *sqlite) dialect() dialect { return sqliteDialect }
func (s *sqlite) conns() int       { return defaultConns }

func (s *sqlite) close() {
	s.readers.Close()
	s.writer.Close()
}

func (s *sqlite) run(ctx context.Context, statements ...statement) error {
	return runEach(ctx, s.readers, statements)
}

func (s *sqlite) begin(ctx context.Context, mode txMode) (tx, error) {
	db := s.writer
	if mode == reading {
		db = s.readers
	}
	t, err := db.BeginTx(ctx, nil)
	return sqliteTx{t}, err
}

type sqliteTx struct{ tx *sql.Tx }

func (t sqliteTx) run(ctx context.Context, statements ...statement) error {
	return runEach(ctx, t.tx, statements)
}

func (t sqliteTx) script(ctx context.Context, sql string) error {
	_, err := t.tx.ExecContext(ctx, sql)
	return err
}

func (t sqliteTx) commit(ctx context.Context, last ...statement) error {
	if err := t.run(ctx, last...); err != nil {
		return err
	}
	return t.tx.Commit()
}

func (t sqliteTx) rollback() { _ = t.tx.Rollback() }

type querier interface {
	QueryContext(ctx context.Context, sql string, args ...any) (*sql.Rows, error)
}

func runEach(ctx context.Context, on querier, statements []statement) error {
	for _, s := range statements {
		err := runOne(ctx, on, s)
		if sqliteCode(err) == codes.SQLITE_CONSTRAINT_PRIMARYKEY {
			return fmt.Errorf("%w: %w", errConflict, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func runOne(ctx context.Context, on querier, s statement) error {
	args := make([]any, len(s.args))
	for i, arg := range s.args {
		args[i] = arg
		switch arg.(type) {
		case []string, []int64, [][]any:
			// SQLite has no arrays; the dialect reads them with json_each.
			list, err := json.Marshal(arg)
			if err != nil {
				return err
			}
			if args[i] = string(list); args[i] == "null" {
				args[i] = "[]"
			}
		}
	}
	result, err := on.QueryContext(ctx, s.sql, args...)
	if err != nil {
		return err
	}
	defer result.Close()
	return s.drain(result)
}

func sqliteCode(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code()
	}
	return codes.SQLITE_OK
}
