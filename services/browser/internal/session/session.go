// Package session runs one browser session: it takes the session's events from
// the log, runs its calls in order, and puts its pages' own traffic through the gate.
package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/typed"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// closeLimit bounds each step of closing a session.
const closeLimit = 3 * time.Second

// Keeper saves what a session's pages store.
type Keeper interface {
	// Touched says that cookies or storage may have changed. It must not block.
	Touched()
	// Flush is called once as the session closes, while Chromium still has its context.
	Flush(context.Context)
}

// Config is what a session is made of.
type Config struct {
	Bus       *bus.Conn
	Browser   *driver.Browser
	Guard     *egress.Guard
	Key       *curve.Key // the worker's curve key
	Tools     Tools
	Keeper    Keeper            // optional
	Patterns  map[string]string // the operator's own kinds of personal data
	Detector  view.Detector
	PlainView bool // the agent sees personal data
	Artifacts artifact.Store
	// MaxDownload is the size of the largest download to keep, in bytes. With 0 all are denied.
	MaxDownload int64
	// PictureHeld logs a screenshot around each held action, and PictureAll after every action.
	PictureHeld, PictureAll bool
	Log                     *slog.Logger
}

// Session is one isolated browser context and all that is going on in it.
type Session struct {
	cfg          Config
	scope        events.Scope
	life         context.Context
	end          context.CancelCauseFunc
	done         chan struct{}
	gate         *gate.Gate
	masker       *mask.Masker
	proxy        *egress.Proxy
	tabs         *driver.Context
	changed      wake.Signal
	ids          page.IDs
	secretFields sync.Map
	pictures     []wantedPicture // guarded by mu
	picturing    sync.Mutex
	typed        typed.Record
	queue        queue
	deciding     atomic.Int32   // requests at the gate that are not held
	transfers    atomic.Int32   // downloads that have begun and not ended
	running      sync.WaitGroup // the goroutines that may still publish

	mu       sync.Mutex
	closing  bool
	readers  map[*driver.Tab]*reader.Reader
	calls    calls
	traffic  traffic
	ahead    captureAhead
	takeover takeover
}

// Open makes the session that request asks for. It takes no calls until Start.
func Open(ctx context.Context, cfg Config, request events.Event) (*Session, error) {
	masker, err := mask.New(cfg.Patterns)
	if err != nil {
		return nil, err
	}
	s := &Session{
		cfg: cfg, scope: events.Scope{Session: request.Session, Caller: request.Caller}, done: make(chan struct{}),
		masker: masker, readers: map[*driver.Tab]*reader.Reader{}, calls: newCalls(),
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	s.ahead.timer = time.AfterFunc(time.Hour, s.captureAhead)
	s.ahead.timer.Stop()
	s.takeover.backstop = time.AfterFunc(time.Hour, func() { s.handBack(events.TakeoverEnded{Outcome: events.TakeoverExpired}) })
	s.takeover.backstop.Stop()
	s.gate = gate.New(s.life, cfg.Bus, request.Caller, s.typed.Veil)
	if s.proxy, err = cfg.Guard.Listen(s.proxyHooks()); err != nil {
		s.end(err)
		return nil, fmt.Errorf("start the session's proxy: %w", err)
	}
	hooks := driver.Hooks{Paused: s.paused, Loaded: s.loaded, Strayed: s.strayed, Changed: &s.changed}
	if cfg.MaxDownload > 0 {
		hooks.Download, hooks.MaxDownload = s.download, cfg.MaxDownload
	}
	if s.tabs, err = cfg.Browser.NewContext(ctx, s.proxy.Addr(), hooks); err != nil {
		s.end(err)
		s.proxy.Close()
		return nil, err
	}
	return s, nil
}

// Start follows the session's events from after a sequence number. Nothing is
// acknowledged: a worker that dies takes its sessions with it. The bus drops
// copies of an event, and a call that is past its deadline never starts.
func (s *Session) Start(after uint64) error {
	selection := bus.Select(s.scope.Session, after,
		events.KindCallRequested, events.KindCallCancelled, events.KindSessionLost,
		events.KindPolicyDecided, events.KindApprovalRequested, events.KindApprovalResolved,
		events.KindSessionStopped, events.KindTakeoverStarted, events.KindTakeoverEnded,
	)
	selection.Filters = append(selection.Filters, events.KindPolicyLoaded.Filter(""))
	if err := rpc.ServeView(s.life, s.cfg.Bus, s.scope.Session, s.cfg.Key, s.answerLive); err != nil {
		return err
	}
	_, err := s.cfg.Bus.Follow(s.life, selection, s.handle)
	return err
}

func (s *Session) handle(ctx context.Context, e events.Event) {
	var err error
	switch e.Kind {
	case events.KindCallRequested:
		err = s.accept(ctx, e)
	case events.KindCallCancelled:
		s.cancel(e.Call)
	case events.KindPolicyLoaded:
		s.forgetHosts()
	case events.KindSessionLost:
		go s.Close(nil) //nolint:gosec // closing outlives the event
	case events.KindSessionStopped:
		s.stop()
	case events.KindTakeoverStarted:
		err = with(e, s.takeOver)
	case events.KindTakeoverEnded:
		err = with(e, s.handBack)
	default:
		err = s.gate.Deliver(e)
		if e.Kind == events.KindApprovalResolved {
			s.requeueResolved()
		}
	}
	if err != nil {
		s.cfg.Log.WarnContext(ctx, "ignoring an event", "session", s.scope.Session, "kind", e.Kind, "reason", err)
	}
}

func with[P events.Payload](e events.Event, apply func(P)) error {
	p, err := events.Decode[P](e)
	if err == nil {
		apply(p)
	}
	return err
}

// stop shuts the way out before any later event is handled, so that no approval behind it sends anything.
func (s *Session) stop() {
	s.proxy.Close()
	go s.Close(&events.SessionClosed{Reason: events.CloseStopped, Message: "A person stopped this session. Do not start the work again unless your user asks."})
}

// spawn runs work unless the session is closing, and has Close wait for it.
func (s *Session) spawn(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.running.Go(work)
	}
	return !s.closing
}

// Close ends the session, and publishes why unless that is nil. It returns when the session has gone.
func (s *Session) Close(why *events.SessionClosed) {
	s.mu.Lock()
	first := !s.closing
	s.closing = true
	s.takeover.backstop.Stop()
	s.mu.Unlock()
	if !first {
		<-s.done
		return
	}
	defer close(s.done)
	// Chromium sends what it has paused when it is let go of, so the way out is shut first.
	s.proxy.Close()
	if why != nil && why.Reason == events.CloseRequested {
		s.finishPictures()
	}
	if s.cfg.Keeper != nil {
		ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
		defer cancel()
		s.cfg.Keeper.Flush(ctx)
	}
	ended := result.Fail("session_lost", "The session has ended. Open a new one.")
	if why != nil && why.Message != "" {
		ended.Message = why.Message
	}
	s.end(ended)
	s.running.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	if why != nil {
		// While the worker lives, nobody else would end the session in the log.
		if err := s.cfg.Bus.PublishEventually(ctx, s.scope, *why); err != nil {
			s.cfg.Log.Warn("could not record the end of a session yet", "session", s.scope.Session, "error", err)
		}
	}
	ctx, cancel = context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	s.tabs.Close(ctx)
}

// Done is closed when the session has gone.
func (s *Session) Done() <-chan struct{} { return s.done }

func (s *Session) loaded(tab int, url, document string) {
	if url == "about:blank" {
		return
	}
	// The driver's lock is held here, and spawn takes ours.
	go s.spawn(func() {
		s.touched()
		ctx, scope := s.origin()
		if s.Driven() {
			url = s.typed.URL(url)
		}
		changed := events.PageChanged{Tab: tab, URL: s.masker.URL(url, ""), Document: document}
		if _, err := s.cfg.Bus.Publish(ctx, scope, changed); err != nil && !errors.Is(err, context.Canceled) {
			s.cfg.Log.WarnContext(ctx, "could not record a page change", "session", s.scope.Session, "error", err)
		}
	})
}

func (s *Session) touched() {
	if s.cfg.Keeper != nil {
		s.cfg.Keeper.Touched()
	}
}

// Tabs is the session's browser context.
func (s *Session) Tabs() *driver.Context { return s.tabs }

// Masker masks the session's text.
func (s *Session) Masker() *mask.Masker { return s.masker }

// Reader returns the reader of a tab.
func (s *Session) Reader(tab *driver.Tab) *reader.Reader {
	open := s.tabs.Tabs()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.readers[tab]
	if r == nil {
		r = reader.New(tab, &s.ids, func(value, url string) { s.masker.Secret(value, site.Of(url)) })
		kept := map[*driver.Tab]*reader.Reader{tab: r}
		for _, other := range open {
			if s.readers[other] != nil {
				kept[other] = s.readers[other]
			}
		}
		s.readers = kept
	}
	return r
}
