package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/bridge"
	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

const (
	cdpLaunchLimit = time.Minute
	cdpRecordLimit = 3 * time.Second // for the event that ends the session
	// maxExplained bounds the refused hosts that are named on stderr.
	maxExplained = 100
)

// CDP is one session for an operator's debugger, on a Chromium of its own. No rule applies to it, and the network guard does.
type CDP struct {
	Listen, Advertise string
	AllowRemote       bool
	Caller            string
	// Opened is given the discovery URL, once the log has recorded the session. An error ends the session.
	Opened func(session, url string) error
}

// Check reports a mistake in Listen, Advertise or AllowRemote.
func (c CDP) Check() error {
	_, err := bridge.ParseAddress(c.Listen, c.Advertise, c.AllowRemote)
	return err
}

// Run serves the session until ctx ends or a debugger closes the browser, when it returns nil. It never relaunches
// Chromium, so a URL belongs to one browser. No page may reach the listeners, NATS or the bridge.
func (c CDP) Run(ctx context.Context, conn *bus.Conn, cfg *config.Config, log *slog.Logger, listeners ...string) error {
	addr, err := bridge.ParseAddress(c.Listen, c.Advertise, c.AllowRemote)
	if err != nil {
		return err
	}
	s := &cdpSession{
		conn: conn, worker: events.NewID(), scope: events.Scope{Session: events.NewID(), Caller: c.Caller},
		log: log.With("service", string(events.Browser)), explained: map[string]bool{},
	}
	if s.bridge, err = bridge.Listen(addr, bridge.DefaultTimes, s.log); err != nil {
		return err
	}
	defer s.bridge.Close()
	guard, err := newGuard(cfg, append(s.bridge.Addrs(), listeners...))
	if err != nil {
		return err
	}
	if s.proxy, err = guard.Listen(egress.Hooks{Refused: s.explain}); err != nil {
		return err
	}
	defer s.proxy.Close()
	if err := s.launch(ctx, cfg, guard.Trust()); err != nil {
		return err
	}
	defer s.chromium.Close()

	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBeating()
	go s.heartbeat(beating)
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	opened, err := conn.Publish(context.WithoutCancel(ctx), s.scope, events.SessionOpened{Worker: s.worker, Browser: s.chromium.Product(), Sandbox: !cfg.Browser.NoSandbox})
	if err != nil {
		return fmt.Errorf(unrecorded, err)
	}
	if _, err = conn.Publish(context.WithoutCancel(ctx), opened.Next(), events.CDPOpened{Remote: addr.Remote()}); err != nil {
		err = fmt.Errorf(unrecorded, err)
	}
	if err == nil {
		_, err = conn.Follow(ctx, bus.Select(s.scope.Session, opened.Seq, events.KindSessionLost), func(context.Context, events.Event) { end(errLost) })
	}
	if err == nil {
		err = c.Opened(s.scope.Session, s.bridge.URL())
	}
	if err != nil {
		return errors.Join(err, s.close(events.SessionClosed{Reason: events.CloseUnavailable, Message: "No URL was handed out."}))
	}
	return s.serve(ctx)
}

const unrecorded = "the session could not be recorded, so it gets no URL: %w"

var errLost = errors.New("the log has declared the session lost, so its URL is dead; check the connection to NATS, and run `dragon-head cdp` again")

type cdpSession struct {
	conn     *bus.Conn
	worker   string
	scope    events.Scope
	log      *slog.Logger
	bridge   *bridge.Bridge
	proxy    *egress.Proxy
	chromium *launch.Process
	mux      *pipemux.Mux

	mu        sync.Mutex
	explained map[string]bool
}

// launch starts Chromium behind the proxy, with one blank tab.
func (s *cdpSession) launch(ctx context.Context, cfg *config.Config, certificates *trust.Store) (err error) {
	ctx, cancel := context.WithTimeout(ctx, cdpLaunchLimit)
	defer cancel()
	opts := launch.Options{Path: cfg.ChromePath, ShowWindow: cfg.Browser.ShowWindow, NoSandbox: cfg.Browser.NoSandbox, Proxy: s.proxy.Addr(), Region: cfg.Browser.Region, Log: s.log}
	if certificates.Any() {
		opts.TrustedKey = certificates.Pin()
	}
	s.chromium, err = launch.Launch(ctx, opts)
	if err != nil {
		return err
	}
	if s.mux, err = pipemux.Open(ctx, s.chromium.Pipe(), s.proxy.Addr()); err == nil {
		err = s.mux.Call(ctx, "Target.createTarget", map[string]string{"url": "about:blank"}, nil)
	}
	if err != nil {
		s.chromium.Close()
	}
	return err
}

// heartbeat keeps the session from being declared lost, until ctx ends.
func (s *cdpSession) heartbeat(ctx context.Context) {
	for beat := time.Tick(live.HeartbeatInterval); ctx.Err() == nil; <-beat {
		_ = rpc.SendHeartbeat(s.conn, live.Heartbeat{Worker: s.worker}) // ignore the error: audit detects missed heartbeats
	}
}

func (s *cdpSession) serve(ctx context.Context) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { s.bridge.Serve(serving, s.mux) })
	why, failure := events.SessionClosed{Reason: events.CloseShutdown}, error(nil)
	select {
	case <-ctx.Done():
	case <-s.mux.Quit():
		why.Reason = events.CloseRequested
	case <-s.mux.Gone():
		why.Reason, failure = events.CloseCrashed, errors.New("the browser has exited, so its URL is dead; run `dragon-head cdp` again for a new one")
		running.Wait() // the bridge tells its debuggers that this was no orderly end
	}
	s.proxy.Close() // Chromium sends what a debugger has paused when the debugger goes
	stop()
	running.Wait()
	if errors.Is(context.Cause(ctx), errLost) {
		return errLost
	}
	return errors.Join(failure, s.close(why))
}

// close ends Chromium, and only then says so in the log.
func (s *cdpSession) close(why events.SessionClosed) error {
	s.chromium.Close()
	ctx, cancel := context.WithTimeout(context.Background(), cdpRecordLimit)
	defer cancel()
	if _, err := s.conn.Publish(ctx, s.scope, why); err != nil {
		return fmt.Errorf("the end of the session could not be recorded: %w", err)
	}
	return nil
}

// explain tells the operator why a host was refused, once. Chromium shows only that the proxy failed.
func (s *cdpSession) explain(host string, _ int, r *egress.Refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if key := r.Code + " " + host; !s.explained[key] && len(s.explained) < maxExplained {
		s.explained[key] = true
		s.log.Warn("the network guard refused a connection", "reason", r.Reason)
	}
}
