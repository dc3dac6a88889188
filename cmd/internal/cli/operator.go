package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/user"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/cmd/internal/supervisor"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/clients"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/store"
)

// pollInterval is how soon a following command notices a server that has started.
const pollInterval = 200 * time.Millisecond

// operator reaches every log: the one at NATS_URL, or else each store in the state directory.
type operator struct {
	cfg *config.Config
	log *slog.Logger
}

// source is one log, open for reading.
type source struct {
	store   int // 0 for an external server
	conn    *bus.Conn
	running bool // false for a store that no server has
}

// visitor reads a source. If its server stops meanwhile, it is called again for the same store.
type visitor func(context.Context, source) error

func operate(run func(ctx context.Context, o operator, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, log, err := loadConfig()
		if err != nil {
			return err
		}
		return run(cmd.Context(), operator{cfg, log}, args)
	}
}

// with runs a command on what open gives, such as the vault: the one at NATS_URL, or else the state directory's.
func with[T any](open func(*config.Config, *bus.Conn) T, run func(context.Context, T, []string) error) func(*cobra.Command, []string) error {
	return operate(func(ctx context.Context, o operator, args []string) error {
		if o.cfg.NATSURL == "" {
			return run(ctx, open(o.cfg, nil), args)
		}
		return o.external(ctx, func(ctx context.Context, s source) error { return run(ctx, open(o.cfg, s.conn), args) })
	})
}

// as runs use with a connection to NATS_URL in a role.
func (o operator) as(role bus.Role, use func(*bus.Conn) error) error {
	conn, err := supervisor.Connect(o.cfg, role, o.log)
	if err != nil {
		return err
	}
	defer conn.Close()
	return use(conn)
}

func (o operator) external(ctx context.Context, visit visitor) error {
	return o.as(bus.Operator, func(conn *bus.Conn) error { return visit(ctx, source{conn: conn, running: true}) })
}

// each visits every log in turn. One that fails does not hide the others.
func (o operator) each(ctx context.Context, visit visitor) error {
	return o.some(ctx, visit, func(ref store.Ref) error { return o.visit(ctx, ref, visit) })
}

// once is each for a visitor that reads all of a log, and cannot start over.
func (o operator) once(ctx context.Context, visit visitor) error {
	return o.some(ctx, visit, func(ref store.Ref) error {
		err := ref.VisitChecked(ctx, o.log, o.reader(ref, visit))
		if errors.Is(err, store.ErrStopped) {
			err = fmt.Errorf("%w; run the command again", err)
		}
		return err
	})
}

// eachRunning is each, without opening any idle store.
func (o operator) eachRunning(ctx context.Context, visit visitor) error {
	return o.some(ctx, visit, func(ref store.Ref) error {
		err := ref.Join(ctx, o.log, o.reader(ref, visit))
		if errors.Is(err, store.ErrIdle) || errors.Is(err, store.ErrStopped) {
			return nil
		}
		return err
	})
}

// only visits one log.
func (o operator) only(ctx context.Context, number int, visit visitor) error {
	return o.some(ctx, visit, func(ref store.Ref) error {
		if ref.Number != number {
			return nil
		}
		return o.visit(ctx, ref, visit)
	})
}

func (o operator) some(ctx context.Context, external visitor, local func(store.Ref) error) error {
	if o.cfg.NATSURL != "" {
		return o.external(ctx, external)
	}
	refs, err := store.List(o.cfg.Home)
	errs := []error{err}
	for _, ref := range refs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := local(ref); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", ref.Dir, err))
		}
	}
	return errors.Join(errs...)
}

func (o operator) visit(ctx context.Context, ref store.Ref, visit visitor) error {
	for {
		if err := ref.Visit(ctx, o.log, o.reader(ref, visit)); !errors.Is(err, store.ErrStopped) || ctx.Err() != nil {
			return err
		}
	}
}

func (o operator) reader(ref store.Ref, visit visitor) store.Reader {
	return func(ctx context.Context, conn *bus.Conn, running bool) error {
		conn.UseArchives(o.cfg.ArchiveDir())
		return visit(ctx, source{ref.Number, conn, running})
	}
}

// follow visits all logs at once, and each again whenever a server takes it, until ctx ends or a visit fails.
// The visitor stays in a running store until its context ends, and leaves an idle one promptly.
func (o operator) follow(ctx context.Context, visit visitor) error {
	var err error
	if o.cfg.NATSURL != "" {
		err = o.external(ctx, visit)
	} else {
		err = o.followStores(ctx, visit)
	}
	if ctx.Err() != nil {
		return nil // an interrupt is how following ends
	}
	return err
}

func (o operator) followStores(ctx context.Context, visit visitor) error {
	var visits sync.WaitGroup
	defer visits.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var busy sync.Map
	visited := map[int]time.Time{}
	for {
		refs, err := store.List(o.cfg.Home)
		if err != nil {
			return err
		}
		for _, ref := range refs {
			if started, ok := visited[ref.Number]; ok && started.Equal(ref.Started) {
				continue
			}
			if _, already := busy.LoadOrStore(ref.Number, true); already {
				continue
			}
			visited[ref.Number] = ref.Started
			visits.Go(func() {
				defer busy.Delete(ref.Number)
				if err := o.visit(ctx, ref, visit); err != nil {
					cancel(fmt.Errorf("%s: %w", ref.Dir, err))
				}
			})
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// checkPerson refuses a process that comes from an MCP client, where no server's socket is there to do so.
// It does not ask this process's settings, which the agent chooses: a server that allows its client does not record it.
func (o operator) checkPerson() error { return clients.Open(o.cfg.Home).CheckSelf() }

// osUser names whoever runs this process.
func osUser() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return "uid " + strconv.Itoa(syscall.Getuid())
}
