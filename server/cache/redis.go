package cache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"
)

// redis is a connection that is switched off by its first failure, so that
// requests do not each wait out a timeout, and on again by revive. A nil *redis
// is always off.
type redis struct {
	options rueidis.ClientOption
	prefix  string
	timeout time.Duration // the longest that a request waits
	log     *slog.Logger

	client rueidis.Client // written only while off
	on     atomic.Bool
	warned bool
}

func newRedis(address, prefix string, log *slog.Logger) (*redis, error) {
	if !strings.HasPrefix(address, "redis://") && !strings.HasPrefix(address, "rediss://") {
		return nil, errors.New("the address of Redis must start with redis:// or rediss://")
	}
	options, err := rueidis.ParseURL(address)
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // the rest repeats the URL, password and all
	}
	if err != nil {
		return nil, fmt.Errorf("the address of Redis: %w", err)
	}
	options.DisableCache = true
	options.DisableRetry = true
	options.AlwaysPipelining = true
	options.PipelineMultiplex = -1                 // one connection a node batches best
	options.MaxFlushDelay = 250 * time.Microsecond // only while other commands are under way
	options.Dialer.Timeout = time.Second
	options.ConnWriteTimeout = 2 * time.Second
	options.ClusterOption.ShardsRefreshInterval = 2 * time.Second
	return &redis{options: options, prefix: prefix, timeout: 150 * time.Millisecond, log: log}, nil
}

func (r *redis) current() rueidis.Client {
	if r == nil || !r.on.Load() {
		return nil
	}
	return r.client
}

// try runs call unless Redis is off, and reports whether it succeeded. A missing
// key is a success.
func (r *redis) try(call func(context.Context, rueidis.Client) error) bool {
	client := r.current()
	if client == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.timeout)
	defer cancel()
	err := call(ctx, client)
	if err == nil || rueidis.IsRedisNil(err) {
		return true
	}
	if r.on.Swap(false) {
		r.log.Warn("going on without Redis", "error", err)
	}
	return false
}

func (r *redis) revive(ctx context.Context) {
	if r == nil || r.on.Load() {
		return
	}
	if err := r.probe(ctx); err != nil {
		if !r.warned {
			r.log.Warn("cannot use Redis yet", "error", err)
		}
		r.warned = true
		return
	}
	r.warned = false
	r.on.Store(true)
	r.log.Info("using Redis", "mode", r.client.Mode())
}

// probe writes to enough slots to reach every primary of a cluster.
func (r *redis) probe(ctx context.Context) error {
	if r.client == nil {
		// NewClient learns from the node whether it is part of a cluster.
		client, err := rueidis.NewClient(r.options)
		if err != nil {
			return err
		}
		r.client = client
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	var writes rueidis.Commands
	for i := range 32 {
		writes = append(writes, r.client.B().Set().Key(r.prefix+"probe:"+strconv.Itoa(i)).Value("").Px(time.Second).Build())
	}
	return firstError(r.client.DoMulti(ctx, writes...))
}

func firstError(results []rueidis.RedisResult) error {
	for _, result := range results {
		if err := result.Error(); err != nil {
			return err
		}
	}
	return nil
}

func (r *redis) close() {
	if r != nil && r.client != nil {
		r.on.Store(false)
		r.client.Close()
	}
}
