package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
)

const (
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

// Listen takes presses until ctx ends: by Socket Mode if there is an app-level token, and otherwise at an address.
func (b *Bridge) Listen(ctx context.Context, conn *bus.Conn) error {
	if err := b.audit.check(); err != nil {
		return err
	}
	take := func(ctx context.Context, c callback) error { return b.take(ctx, conn, c) }
	if b.cfg.SlackAppToken == "" {
		return b.serve(ctx, take)
	}
	newSocket(b, take).run(ctx)
	return nil
}
