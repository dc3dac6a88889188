// Package slack asks for approvals in a Slack channel, and takes the presses of its buttons.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/internal/retry"
	"github.com/dragonhead/dragon-head/internal/sockerr"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const (
	bindInterval   = 500 * time.Millisecond
	requestTimeout = 15 * time.Second
	stopTimeout    = 2 * time.Second
)

// Bridge is the Slack app's side here.
type Bridge struct {
	Access config.Access // only for the words of a refusal: the service enforces it

	cfg     config.HITLBridge
	console string
	others  review.Logs
	log     *slog.Logger
	audit   auditFile

	explanations *rate.Limiter
	warnings     rate.Sometimes // anyone can send a forgery, and must not fill the log

	mu         sync.Mutex
	unrecorded map[string]press // decisions that the audit file lacks, by approval
}

// New returns a bridge. If others is not nil, it also takes the presses that are meant for those servers.
func New(cfg config.HITLBridge, console string, others review.Logs, log *slog.Logger) *Bridge {
	return &Bridge{
		cfg: cfg, console: console, others: others, log: log.With("channel", events.ChannelSlack),
		audit:        auditFile(cfg.AuditLog),
		explanations: rate.NewLimiter(1, 5), warnings: rate.Sometimes{Interval: time.Minute}, unrecorded: map[string]press{},
	}
}

// Channel posts a message for each request, and keeps it up to date.
func (b *Bridge) Channel() notify.Channel {
	// Slack allows one post a second and fifty updates a minute, with short bursts.
	return notify.Channel{Name: events.ChannelSlack, Votes: true, Pace: rate.NewLimiter(rate.Every(1200*time.Millisecond), 5), Send: b.send}
}

// send names a message by its channel's id and its ts, since an update takes no channel name.
func (b *Bridge) send(ctx context.Context, n notice.Notice, ref string) (string, error) {
	// The press does this too, unless its process dies first.
	if err := b.audit.record(ctx, n.Approval); err != nil {
		return "", err
	}
	body := message(n, b.console)
	if channel, ts, posted := strings.Cut(ref, "/"); posted {
		body["channel"], body["ts"] = channel, ts
		_, err := b.call(ctx, "chat.update", body)
		return ref, err
	}
	if !n.Pending() {
		return "", fmt.Errorf("%w: the request was never posted", notify.ErrRefused)
	}
	body["channel"], body["unfurl_links"] = b.cfg.SlackChannel, false
	reply, err := b.call(ctx, "chat.postMessage", body)
	if err == nil && reply.TS == "" {
		err = errors.New("chat.postMessage: the answer names no message")
	}
	return cmp.Or(reply.Channel, b.cfg.SlackChannel) + "/" + reply.TS, err
}

// Listen takes presses until ctx ends. While another process has the address, it waits for its turn.
func (b *Bridge) Listen(ctx context.Context, conn *bus.Conn) error {
	if err := b.audit.check(); err != nil {
		return err
	}
	listener, err := b.bind(ctx)
	if err != nil {
		return err
	}
	b.log.Info("taking answers", "address", listener.Addr())
	routes := http.NewServeMux()
	routes.HandleFunc("POST /slack/interactions", func(w http.ResponseWriter, r *http.Request) { b.interact(w, r, conn) })
	server := &http.Server{
		Handler: routes, ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(b.log.Handler(), slog.LevelDebug),
	}
	if err := httpserve.Until(ctx, server, listener, stopTimeout); err != nil {
		return fmt.Errorf("take Slack's answers: %w", err)
	}
	return nil
}

// bind listens on the bridge's address, waiting for it while another process has it.
func (b *Bridge) bind(ctx context.Context) (listener net.Listener, err error) {
	warn := sync.OnceFunc(func() {
		b.log.Warn("hitl_bridge.bind_addr is in use; until it is free, Slack's buttons work only if a server with the same state directory or bus has it", "address", b.cfg.BindAddr)
	})
	err = retry.Every(bindInterval).Do(ctx, func() (err error) {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", b.cfg.BindAddr)
		if !errors.Is(err, sockerr.InUse) {
			return retry.Permanent(err)
		}
		warn()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("take Slack's answers: %w; change hitl_bridge.bind_addr", err)
	}
	return listener, nil
}
