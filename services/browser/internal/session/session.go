// Package session is the lifetime of one browser session. It builds the session's parts, gives each of them its events from the log, and closes them in order.
package session

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/curve"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/screenshots"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/injection"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/tabs"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session/liveview"
	"github.com/dragonhead/dragon-head/services/browser/internal/session/profile"
	"github.com/dragonhead/dragon-head/services/browser/internal/session/video"
	"github.com/dragonhead/dragon-head/services/browser/internal/tasks"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// closeLimit bounds each step of closing a session.
const closeLimit = 3 * time.Second

// Config is what a session is made of.
type Config struct {
	Bus       *bus.Conn
	Browser   *driver.Browser
	Guard     *egress.Guard
	Key       *curve.Key        // the worker's
	Profile   *profile.Saver    // nil without a profile
	Patterns  map[string]string // the operator's own kinds of personal data
	Detector  *injection.Detector
	PlainView bool // the agent sees personal data
	// Limits is what the session may do, and Ceiling what the operator lets its caller ask for.
	Limits, Ceiling events.Limits
	Access          config.Access // who may watch and drive
	Elicitation     bool          // the MCP client's form may answer
	Region          config.Region
	// Read configures the reading tools. The acting tools share its vault and artifacts.
	Read       read.Config
	UploadDirs []string
	Downloads  traffic.Downloads
	// PictureHeld logs a screenshot around each held action, and PictureAll after every action.
	PictureHeld, PictureAll bool
	Log                     *slog.Logger
}

// Session is one isolated browser context and all that is going on in it.
type Session struct {
	cfg     Config
	scope   events.Scope
	life    context.Context
	end     context.CancelCauseFunc
	done    chan struct{}
	tasks   tasks.Group // the goroutines that may still publish
	changed wake.Signal

	gate        *gate.Gate
	tabs        *tabs.Set
	takeover    *takeover.State
	inputs      *inputs.Record
	traffic     *traffic.Monitor
	screenshots *screenshots.Logger
	video       *video.Recorder
	runner      *runner.Runner
	tools       *tools.Set
	view        *liveview.Server
	ahead       captureAhead
}

// Open makes the session that request asks for. It takes no calls until Start.
func Open(ctx context.Context, cfg Config, request events.Event) (*Session, error) {
	masker, err := mask.New(cfg.Patterns)
	if err != nil {
		return nil, err
	}
	s := &Session{cfg: cfg, scope: events.Scope{Session: request.Session, Caller: request.Caller}, done: make(chan struct{}), inputs: inputs.New(masker)}
	s.tabs = &tabs.Set{Masker: masker, DigestKey: cfg.Bus.Secret("value digests")}
	if cfg.Profile != nil {
		s.inputs.SignIn(inputs.ByProfile, cfg.Profile.Sites()...)
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	if err := s.build(); err != nil {
		s.end(err)
		return nil, err
	}
	hooks := s.traffic.Hooks()
	hooks.Loaded, hooks.Moved, hooks.PageTools, hooks.Preload = s.loaded, s.moved, cfg.Read.PageTools, reader.Preload()
	if s.tabs.Context, err = cfg.Browser.NewContext(ctx, s.traffic.Proxies(), cfg.Region, hooks); err != nil {
		s.end(err)
		s.traffic.Close()
		return nil, err
	}
	return s, nil
}

// build makes the parts, each from those before it.
func (s *Session) build() (err error) {
	cfg := s.cfg
	s.takeover = takeover.New(&s.changed, func() { s.endTakeover(events.TakeoverEnded{Outcome: events.TakeoverExpired}) })
	g := gate.New(s.life, cfg.Bus, events.SessionFacts{Caller: s.scope.Caller, Limits: cfg.Limits, Ceiling: cfg.Ceiling}, s.takeover.Typed.Redact)
	s.gate = g
	s.traffic, err = traffic.Listen(s.life, traffic.Config{
		Scope: s.scope, Gate: g, Guard: cfg.Guard, Tabs: s.tabs, Takeover: s.takeover, Inputs: s.inputs, Artifacts: cfg.Read.Artifacts, Downloads: cfg.Downloads,
		Tasks: &s.tasks, Changed: &s.changed,
		OnHeld:  func(h *traffic.Held) { s.runner.HoldRequest(h) },
		OnEnded: func(h *traffic.Held, err error) { s.runner.EndRequest(h, err) },
	})
	if err != nil {
		return err
	}
	s.screenshots = &screenshots.Logger{Bus: cfg.Bus, Tabs: s.tabs, Takeover: s.takeover, Tasks: &s.tasks, Log: cfg.Log, OfHolds: cfg.PictureHeld, OfAll: cfg.PictureAll}
	s.runner = runner.New(s.life, runner.Config{
		Scope: s.scope, Bus: cfg.Bus, Key: cfg.Key, Gate: g, Tabs: s.tabs, Traffic: s.traffic, Takeover: s.takeover, Screenshots: s.screenshots,
		Detector: cfg.Detector, PlainView: cfg.PlainView, Tasks: &s.tasks, Changed: &s.changed, Log: cfg.Log, OnFinish: s.callFinished,
	})
	cfg.Read.HasProfile = cfg.Profile != nil
	reads := read.New(cfg.Read)
	s.video = &video.Recorder{Scope: s.scope, Browser: cfg.Browser, Tabs: s.tabs, Takeover: s.takeover, Artifacts: cfg.Read.Artifacts}
	s.tools = &tools.Set{
		Runner: s.runner, Gate: g, Masker: s.tabs.Masker, Traffic: s.traffic, Takeover: s.takeover, Reads: reads, Skills: cfg.Read.Skills, Limits: cfg.Limits, Video: s.video,
		Acts:         act.New(act.Config{UploadDirs: cfg.UploadDirs, Vault: cfg.Read.Vault, Artifacts: cfg.Read.Artifacts}, reads),
		CloseSession: func() { go s.Close(&events.SessionClosed{Reason: events.CloseRequested}) },
	}
	if cfg.Profile != nil {
		s.tools.SaveProfile = cfg.Profile.Save
	}
	s.view = &liveview.Server{Tabs: s.tabs, Takeover: s.takeover, Gate: g, Traffic: s.traffic, Runner: s.runner, Acts: s.tools.Acts, Changed: &s.changed,
		Caller: s.scope.Caller, Access: cfg.Access, Elicitation: cfg.Elicitation}
	s.ahead.timer = time.AfterFunc(time.Hour, s.captureAhead)
	s.ahead.timer.Stop()
	return nil
}

// Start follows the session's events from after a sequence number. Nothing is
// acknowledged: a worker that dies takes its sessions with it. The bus drops
// copies of an event, and a call that is past its deadline never starts.
func (s *Session) Start(after uint64) error {
	selection := bus.Select(s.scope.Session, after,
		events.KindCallRequested, events.KindCallCancelled, events.KindSessionLost,
		events.KindPolicyDecided, events.KindApprovalRequested, events.KindApprovalResolved, events.KindGrantRevoked,
		events.KindSessionStopped, events.KindTakeoverStarted, events.KindTakeoverEnded,
	)
	// The revocation of an answer for always names no session.
	selection.Filters = append(selection.Filters, events.KindPolicyLoaded.Filter(""), events.KindGrantRevoked.Filter(""))
	selection.NoHistory = true
	if err := rpc.ServeView(s.life, s.cfg.Bus, s.scope.Session, s.cfg.Key, s.view.Answer); err != nil {
		return err
	}
	_, err := s.cfg.Bus.Follow(s.life, selection, s.handle)
	return err
}

// handle takes the session's events one at a time, in log order. It does not block.
func (s *Session) handle(ctx context.Context, e events.Event) {
	var err error
	switch e.Kind {
	case events.KindCallRequested:
		err = s.accept(ctx, e)
	case events.KindCallCancelled:
		s.runner.Cancel(e.Call, gate.ErrCancelled)
	case events.KindGrantRevoked:
		err = with(e, s.revoke)
	case events.KindPolicyLoaded:
		s.traffic.ForgetHosts()
	case events.KindSessionLost:
		go s.Close(nil)
	case events.KindSessionStopped:
		stopped, _ := events.Decode[events.SessionStopped](e) // it stops even if the note cannot be read
		s.stop(stopped.Note)
	case events.KindTakeoverStarted:
		err = with(e, s.startTakeover)
	case events.KindTakeoverEnded:
		err = with(e, s.endTakeover)
	default:
		err = s.runner.Deliver(e)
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

func (s *Session) accept(ctx context.Context, e events.Event) error {
	request, err := events.Decode[events.CallRequested](e)
	if err != nil {
		return err
	}
	args, err := s.cfg.Key.Open(request.Args, request.Key)
	if err != nil {
		return fmt.Errorf("decrypt the arguments: %w", err)
	}
	s.ahead.timer.Stop()
	s.runner.Accept(ctx, e, request, args, s.tools.Plan(request.Tool, args))
	return nil
}

func (s *Session) revoke(revoked events.GrantRevoked) {
	s.traffic.Revoke(revoked.Approval)
	s.runner.Revoke(revoked)
}

func (s *Session) startTakeover(started events.TakeoverStarted) {
	if s.takeover.Start(started) {
		s.runner.TakeOver()
		s.screenshots.Abandon()
		s.view.Begin()
	}
}

func (s *Session) endTakeover(ended events.TakeoverEnded) {
	if !s.takeover.End(ended) {
		return
	}
	s.runner.EndInputs() // before any later approval is handled
	s.tasks.Go(func() {
		s.view.End(s.life)
		s.touchProfile()
		s.runner.HandBack(ended.Outcome == events.TakeoverDone)
		s.takeover.HandBack(ended)
	})
}

// stop closes the proxy and ends the calls before any later event is handled, so that no approval behind it sends anything.
func (s *Session) stop(note string) {
	why := &events.SessionClosed{Reason: events.CloseStopped, Message: "A person stopped this session. Do not start the work again unless your user asks."}
	if note != "" {
		why.Message += " Their note: " + note
	}
	s.traffic.Close()
	s.runner.Close(failure(why))
	go s.Close(why)
}

// failure is what a call says of the session's end.
func failure(why *events.SessionClosed) *result.Failure {
	if why != nil && why.Message != "" {
		return result.Fail("session_lost", "%s", why.Message)
	}
	return result.Fail("session_lost", "The session has ended. Open a new one.")
}

// Close ends the session, and publishes why unless that is nil. It returns when the session has gone.
func (s *Session) Close(why *events.SessionClosed) {
	if !s.tasks.Close() {
		<-s.done
		return
	}
	defer close(s.done)
	// Chromium sends the requests that it has paused when their context is destroyed, so the proxy is closed first.
	s.traffic.Close()
	s.takeover.Close()
	s.runner.Close(failure(why))
	if why != nil && why.Reason == events.CloseRequested {
		s.screenshots.Wait()
	}
	if s.cfg.Profile != nil {
		withCloseLimit(s.cfg.Profile.Flush)
	}
	videos, videoErr := s.video.Finish(s.life)
	s.end(failure(why))
	s.tasks.Wait()
	if why != nil {
		closed := *why // which other sessions may share
		for _, file := range videos {
			closed.Videos = append(closed.Videos, events.Video{Name: file.Name, SHA256: file.SHA256})
		}
		if videoErr != nil {
			closed.VideoError = videoErr.Error()
		}
		withCloseLimit(func(ctx context.Context) {
			// While the worker lives, nobody else would end the session in the log.
			if err := s.cfg.Bus.PublishEventually(ctx, s.scope, closed); err != nil {
				s.cfg.Log.Warn("could not record the end of a session yet", "session", s.scope.Session, "error", err)
			}
		})
	}
	withCloseLimit(s.tabs.Close)
}

func withCloseLimit(step func(context.Context)) {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	step(ctx)
}

// Done is closed when the session has gone.
func (s *Session) Done() <-chan struct{} { return s.done }

// Tabs is the session's tabs.
func (s *Session) Tabs() *tabs.Set { return s.tabs }

// Withhold masks a secret of the vault wherever it appears, and follows it should the agent type it out.
func (s *Session) Withhold(secret vault.Secret) {
	s.tabs.Masker.Withhold(secret.Value)
	_, _ = s.traffic.Values().Secret(secret.Name, secret.Value, secret.Origins) // a new session has room for a full vault
}

// loaded logs a tab's new document. It must not block: the driver's lock is held.
func (s *Session) loaded(tab int, url, document string) {
	if url != "about:blank" {
		s.logPage(tab, url, document, 0)
	}
}

// moved logs a document's new URL, if that ends a grant. It must not block either.
func (s *Session) moved(tab int, url, document string, visit int) {
	if s.gate.EndsGrant(document) {
		s.logPage(tab, url, document, visit)
	}
}

func (s *Session) logPage(tab int, url, document string, visit int) {
	s.tasks.Go(func() {
		s.touchProfile()
		ctx, scope := s.traffic.Origin()
		if s.takeover.Active() {
			url = s.takeover.Typed.URL(url)
		}
		changed := events.PageChanged{Tab: tab, URL: s.tabs.Masker.URL(url, ""), Document: document, Visit: visit}
		if _, err := s.cfg.Bus.Publish(ctx, scope, changed); err != nil && !errors.Is(err, context.Canceled) {
			s.cfg.Log.WarnContext(ctx, "could not record a page change", "session", s.scope.Session, "error", err)
		}
	})
}

func (s *Session) touchProfile() {
	if s.cfg.Profile != nil {
		s.cfg.Profile.Touched()
	}
}
