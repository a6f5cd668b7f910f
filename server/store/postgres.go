package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var postgresDialect = dialect{
	name:       "postgres",
	now:        `(date_part('epoch', clock_timestamp()) * 1000000)::bigint`,
	forUpdate:  ` FOR UPDATE`,
	forShare:   ` FOR SHARE`,
	skipLocked: ` FOR UPDATE SKIP LOCKED`,
	in:         ` = ANY($1)`,
	insert: func(table, columns string, values ...any) statement {
		arrays := make([]string, len(values))
		for i, value := range values {
			element := "text"
			if _, ok := value.([]int64); ok {
				element = "bigint"
			}
			arrays[i] = fmt.Sprintf("$%d::%s[]", i+1, element)
		}
		return query(`INSERT INTO `+table+` (`+columns+`) SELECT * FROM unnest(`+strings.Join(arrays, ", ")+`)`, values...)
	},
	statementStart: `(date_part('epoch', statement_timestamp()) * 1000000)::bigint`,
	installed:      `SELECT to_regclass('dibs_settings') IS NOT NULL`,
	prepare: `
		SELECT pg_advisory_xact_lock(x'64696273'::bigint); -- "dibs"
		DO $$ BEGIN
			IF current_setting('server_encoding') NOT IN ('UTF8', 'SQL_ASCII') THEN
				RAISE 'the database''s encoding is %, and dibs needs UTF8', current_setting('server_encoding');
			END IF;
		END $$;`,
	watchdog: []statement{query(`SELECT set_config('idle_in_transaction_session_timeout', '10s', true)`)},
}

type postgres struct{ pool *pgxpool.Pool }

func openPostgres(url string) (*postgres, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultConns
	}
	if config.MaxConns <= reservedConns {
		return nil, fmt.Errorf("pool_max_conns must be at least %d", reservedConns+1)
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "dibs"
	}
	if err := tune(config); err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	return &postgres{pool}, err
}

// tune connects once, to learn whether sessions are our own or a pooler's.
func tune(config *pgxpool.Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*config.ConnConfig.ConnectTimeout)
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return oneLine(err)
	}
	defer conn.Close(ctx)
	var pid uint32
	if err := conn.QueryRow(ctx, `SELECT pg_backend_pid()`, pgx.QueryExecModeSimpleProtocol).Scan(&pid); err != nil {
		return err
	}

	if pid != conn.PgConn().PID() {
		// A pooler invents the process id that it announces. Its next transaction
		// may get another session, without our prepared statements.
		if !strings.Contains(config.ConnString(), "default_query_exec_mode=") {
			config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
		}
		return nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		// A plan that was cached while a table was tiny would go on scanning all of
		// it as a launch fills it, until the next automatic ANALYZE.
		_, err := conn.Exec(ctx, `SET enable_seqscan = off; SET jit = off`)
		return err
	}
	return nil
}

// oneLine keeps the first of the failed attempts that pgx lists line by line.
func oneLine(err error) error {
	lines := strings.SplitN(err.Error(), "\n", 3)
	if len(lines) == 1 {
		return err
	}
	return errors.New(lines[0] + " " + strings.TrimSpace(lines[1]))
}

func (p *postgres) dialect() dialect { return postgresDialect }
func (p *postgres) conns() int       { return int(p.pool.Stat().MaxConns()) }
func (p *postgres) close()           { p.pool.Close() }

func (p *postgres) run(ctx context.Context, statements ...statement) error {
	return pipeline(ctx, p.pool, statements)
}

func (p *postgres) begin(ctx context.Context, mode txMode) (tx, error) {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	begin := `BEGIN ISOLATION LEVEL READ COMMITTED`
	if mode == reading {
		begin = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`
	}
	return &postgresTx{conn: conn, unsent: []statement{query(begin)}}, nil
}

// postgresTx sends BEGIN and COMMIT along with its first and last statements.
type postgresTx struct {
	conn   *pgxpool.Conn
	unsent []statement
}

func (t *postgresTx) run(ctx context.Context, statements ...statement) error {
	statements, t.unsent = append(t.unsent, statements...), nil
	return pipeline(ctx, t.conn, statements)
}

func (t *postgresTx) script(ctx context.Context, sql string) error {
	if err := t.run(ctx); err != nil {
		return err
	}
	return t.conn.Conn().PgConn().Exec(ctx, sql).Close()
}

func (t *postgresTx) commit(ctx context.Context, last ...statement) error {
	return t.run(ctx, append(last[:len(last):len(last)], query(`COMMIT`))...)
}

func (t *postgresTx) rollback() {
	if t.conn == nil {
		return
	}
	if t.conn.Conn().PgConn().TxStatus() != 'I' {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = t.conn.Exec(ctx, `ROLLBACK`) // if this fails, Release closes the connection
	}
	t.conn.Release()
	t.conn = nil
}

type batchSender interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

func pipeline(ctx context.Context, to batchSender, statements []statement) error {
	if len(statements) == 0 {
		return nil
	}
	var batch pgx.Batch
	for _, s := range statements {
		batch.Queue(s.sql, s.args...).Query(func(result pgx.Rows) error { return s.drain(result) })
	}
	return postgresError(to.SendBatch(ctx, &batch).Close())
}

func postgresError(err error) error {
	const uniqueViolation, deadlock, internal = "23505", "40P01", "XX000"
	e, ok := errors.AsType[*pgconn.PgError](err)
	// When Citus copies rows to a shard, it passes on a violation's text but not its
	// code. The text may be in any language, but it names the shard's key.
	if ok && (e.Code == uniqueViolation || e.Code == deadlock || e.Code == internal && strings.Contains(e.Message, "_pkey_")) {
		return fmt.Errorf("%w: %w", errConflict, err)
	}
	return err
}
