package hitl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/internal/items"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
	"github.com/dragonhead/dragon-head/services/hitl/internal/console"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// ConsoleConfig is what the web console needs.
type ConsoleConfig struct {
	config.Console
	Key      []byte      // signs cookies; the same in every replica
	Owner    string      // if set, one-time links sign in under this name
	Logs     review.Logs // visits every log
	IdleLogs review.Logs // visits those that no server has; nil with an external NATS server
	Answers  answers.Access
	Admit    func(*http.Request) error // says why the sender of a request may not sign in
	Access   config.Access
	SignOuts items.Store // shared by the replicas; nil if Key lasts no longer than this process
	Log      *slog.Logger
}

// OpenSignOuts returns where the replicas of a console keep sign-outs: on conn if the settings name a NATS server, and otherwise in the state directory.
func OpenSignOuts(cfg *config.Config, conn *bus.Conn) items.Store {
	if cfg.NATSURL != "" {
		return items.Stream{Conn: conn, Name: bus.AnswerStream, Prefix: bus.AnswerPrefix, Title: "the sign-outs"}
	}
	return items.Folder{Dir: filepath.Join(cfg.Home, "console"), Extension: ".json"}
}

// Console is the web console, listening but not yet answering.
type Console struct {
	listener net.Listener
	url      string
	auth     *signin.Auth
	pages    *console.Console
	log      *slog.Logger
}

// ListenConsole takes the console's address. Serve gives it back.
func ListenConsole(cfg ConsoleConfig) (*Console, error) {
	host, _, _ := net.SplitHostPort(cfg.Addr) // the configuration has checked it
	if cfg.URL == "" && (host == "" || net.ParseIP(host).IsUnspecified()) {
		return nil, fmt.Errorf("console.addr %s is not an address that people can open: set console.url too", cfg.Addr)
	}
	if err := cfg.Access.CheckGroups(cfg.OIDCReviewers); err != nil && cfg.OIDCIssuer != "" {
		return nil, err
	}
	listener, err := net.Listen("tcp", cfg.Addr)
	if err != nil {
		return nil, fmt.Errorf("the console cannot listen: %w; if none is running already, change console.addr", err)
	}
	cfg.Addr = net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	auth, err := signin.New(signin.Config{
		URL: cfg.Link(), Key: cfg.Key, Owner: cfg.Owner, Tokens: cfg.Tokens, Admit: cfg.Admit, SignOuts: cfg.SignOuts, Log: cfg.Log,
		OIDC: signin.OIDC{Issuer: cfg.OIDCIssuer, ClientID: cfg.OIDCClientID, ClientSecret: cfg.OIDCClientSecret, Reviewers: cfg.OIDCReviewers, GroupsClaim: cfg.OIDCGroupsClaim},
	})
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return &Console{listener, cfg.Link(), auth, console.New(cfg.Logs, cfg.IdleLogs, cfg.Answers, cfg.Access, cfg.Log), cfg.Log}, nil
}

// Link makes a link that signs the owner in once.
func (c *Console) Link() string { return c.auth.Link() }

// Attach shows a running log until ctx ends.
func (c *Console) Attach(ctx context.Context, conn *bus.Conn) error { return c.pages.Attach(ctx, conn) }

// Serve answers until ctx ends, and runs attach meanwhile. If either fails, both stop.
func (c *Console) Serve(ctx context.Context, attach func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := &http.Server{
		Handler: c.pages.Handler(c.auth), BaseContext: func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 1 << 20, // more than all the cookies that other servers of the host could set
		ErrorLog:       slog.NewLogLogger(c.log.Handler(), slog.LevelDebug),
	}
	served := make(chan error, 1)
	go func() {
		defer cancel()
		served <- httpserve.Until(ctx, server, c.listener, 0)
	}()
	c.log.Info("serving the console", "url", c.url)
	err := attach(ctx)
	cancel()
	return cmp.Or(<-served, err)
}
