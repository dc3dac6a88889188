// Package browser is the service that owns Chromium. It opens the sessions
// that are asked for, runs their calls, and lets nothing affect the world
// that has not passed the gate.
package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/telemetry"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chrome"
	"github.com/dragonhead/dragon-head/services/browser/internal/injection"
	"github.com/dragonhead/dragon-head/services/browser/internal/lens"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
	"github.com/dragonhead/dragon-head/services/browser/internal/supervisor"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools"
	"github.com/dragonhead/dragon-head/services/browser/internal/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// maxSessions is how many sessions one worker takes.
const maxSessions = 200

// Worker is one replica of the service, with one Chromium.
type Worker struct {
	id       string
	sandbox  bool
	settings *config.Config
	log      *slog.Logger
	chromium *supervisor.Supervisor
	template session.Config
	tools    tools.Config

	mu       sync.Mutex
	sessions map[string]bool
	ended    wake.Signal
	running  sync.WaitGroup
}

// New checks the settings and returns a worker that has started nothing. No page may reach the listeners, nor NATS.
func New(cfg *config.Config, log *slog.Logger, listeners ...string) (*Worker, error) {
	guard, err := newGuard(cfg, listeners)
	if err != nil {
		return nil, err
	}
	rules, err := lens.Load(cfg.Extract.Files)
	if err != nil {
		return nil, fmt.Errorf("extract.files: %w", err)
	}
	skills, err := loadSkills(cfg.Skills.Files, rules)
	if err != nil {
		return nil, fmt.Errorf("skills.files: %w", err)
	}
	key, err := nkeys.CreateCurveKeys()
	if err != nil {
		return nil, err
	}
	log = log.With("service", string(events.Browser))
	return &Worker{
		id: events.NewID(), sandbox: !cfg.Browser.NoSandbox, settings: cfg, log: log, sessions: map[string]bool{},
		chromium: supervisor.New(supervisor.Config{
			Path: cfg.ChromePath, Log: log,
			Options: chrome.Options{ShowWindow: cfg.Browser.ShowWindow, NoSandbox: cfg.Browser.NoSandbox, Log: log},
		}),
		template: session.Config{
			Guard: guard, Key: key, Patterns: cfg.Privacy.Patterns, PlainView: cfg.Privacy.AgentView == config.ViewPlain,
			PictureAll: cfg.Audit.Screenshots == config.ScreenshotsAll, PictureHeld: cfg.Audit.Screenshots != config.ScreenshotsOff,

			Detector: detector(cfg.PromptInjection), Log: log,
		},
		tools: tools.Config{UploadDirs: cfg.Files.UploadDirs, Rules: rules, Skills: skills},
	}, nil
}

func detector(cfg config.PromptInjection) view.Detector {
	if cfg.Mode == config.InjectionOff {
		return nil
	}
	return injection.New(cfg.AdditionalPhrases, cfg.Mode == config.InjectionRedact)
}

// Warm launches Chromium in the background, so that the first session need not wait for all of it.
func (w *Worker) Warm() {
	go func() {
		if _, err := w.chromium.Get(); err != nil && !errors.Is(err, context.Canceled) {
			w.log.Warn("Chromium did not start", "error", err)
		}
	}()
}

// Close ends Chromium. It may be called more than once.
func (w *Worker) Close() { w.chromium.Close() }

// Run serves sessions until ctx ends, and then closes them.
func (w *Worker) Run(ctx context.Context, conn *bus.Conn) error {
	ctx, cancel := context.WithCancel(ctx)
	defer w.running.Wait()
	defer cancel()
	w.running.Go(func() {
		beat := time.NewTicker(bus.HeartbeatInterval)
		defer beat.Stop()
		for ctx.Err() == nil {
			_ = conn.Heartbeat(w.id) // silence is the message when the bus is down
			select {
			case <-beat.C:
			case <-ctx.Done():
			}
		}
	})
	return conn.WorkWhen(ctx, bus.SessionQueue, w.awaitRoom, func(ctx context.Context, e events.Event) error { return w.open(ctx, conn, e) })
}

func (w *Worker) awaitRoom(ctx context.Context) error {
	for {
		ended := w.ended.Next()
		w.mu.Lock()
		full := len(w.sessions) >= maxSessions
		w.mu.Unlock()
		if !full {
			return nil
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// open handles session.requested, which is acknowledged once the log has its
// answer. If it is delivered twice, only the first session.opened is stored,
// and the other context is thrown away unused.
func (w *Worker) open(ctx context.Context, conn *bus.Conn, e events.Event) error {
	request, err := events.Decode[events.SessionRequested](e)
	w.mu.Lock()
	known := w.sessions[e.Session]
	w.mu.Unlock()
	if err != nil || known || time.Now().After(request.Deadline) {
		return nil //nolint:nilerr // another delivery would be no better
	}
	var s *session.Session
	instance, err := w.chromium.Get()
	if err == nil {
		opening, cancel := context.WithDeadline(ctx, request.Deadline)
		defer cancel()
		s, err = w.newSession(opening, conn, instance.Browser, e, request.Profile)
	}
	if err != nil {
		_, err = conn.PublishKeyed(ctx, e.ID, e.Next(), unopened(err))
		return err
	}
	key, err := w.template.Key.PublicKey()
	if err == nil {
		_, err = conn.PublishOnce(ctx, e.Next(), events.SessionOpened{Worker: w.id, Key: key, Browser: instance.Product, Sandbox: w.sandbox})
	}
	if err != nil {
		if s.Close(nil); errors.Is(err, bus.ErrConflict) {
			return nil
		}
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sessions[e.Session] = true
	w.running.Go(func() { w.keep(ctx, s, instance, e) })
	return nil
}

// keep sees a session to its end.
func (w *Worker) keep(ctx context.Context, s *session.Session, instance *supervisor.Instance, request events.Event) {
	telemetry.Sessions(ctx, 1)
	defer telemetry.Sessions(context.WithoutCancel(ctx), -1)
	if err := s.Start(request.Seq); err != nil {
		s.Close(&events.SessionClosed{Reason: events.CloseUnavailable, Message: "The session could not start: " + err.Error()})
	}
	select {
	case <-s.Done():
	case <-ctx.Done():
		s.Close(&events.SessionClosed{Reason: events.CloseShutdown, Message: "The browser service has stopped, and the session's pages, cookies and pending approvals are lost."})
	case <-instance.Crashed():
		restart, message := instance.Aftermath()
		s.Close(&events.SessionClosed{Reason: events.CloseCrashed, Restarts: restart, Message: message})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.sessions, request.Session)
	w.ended.Notify()
}
