package driver

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// Why a tab cannot run a command.
var (
	ErrDialog    = errors.New("a dialog is open")
	ErrFrozen    = errors.New("the tab is waiting for a held navigation")
	ErrLoading   = errors.New("the tab is waiting for a site to answer")
	ErrCrashed   = errors.New("the tab has crashed")
	ErrTabClosed = errors.New("the tab has closed")
	ErrHung      = errors.New("the tab is not responding")
)

// How long a tab may take over one command, and how long once it has failed to answer.
const (
	answerLimit     = 15 * time.Second
	hungAnswerLimit = time.Second
)

//go:embed js/standins.js
var standInScript string

//go:embed js/longtext.js
var longTextScript string

// Tab is one top-level page.
type Tab struct {
	Number  int // from 1, never reused in the context
	context *Context
	session devtools.Session
	id      string
	opener  *Tab

	// Guarded by context.browser.mu.
	frames      map[string]*frame
	requests    map[string]*inFlight
	parked      map[string]bool // the paused requests that nobody waits for
	sockets     map[string]*Socket
	toolAnswers map[string]*ToolAnswer // by invocation, since the latest call began
	dialog      *Dialog
	challenge   *Challenge
	loadError   string // Chromium's, for the latest document that did not load
	chooser     *Chooser
	drag        json.RawMessage
	frozen      int
	admitted    bool   // a request for its next document has been let through
	posting     bool   // that request is a form post
	posted      bool   // its document is the answer to one
	stray       string // the last foreign URL that was reported
	visit       int
	status      int
	popupDue    time.Time
	screenshots int  // that Chromium is taking
	resizeDue   bool // once they have ended
	activity    uint64
	crashed     bool
	closed      bool
	hung        bool
	usable      context.Context // ends when the tab stops running commands
	stall       context.CancelCauseFunc
}

// Dialog is an alert, confirm, prompt or beforeunload box.
type Dialog struct {
	Type, Message, URL string
	DefaultPrompt      string
}

// Chooser is a file chooser that the page tried to open.
type Chooser struct {
	Session devtools.Session
	Frame   string
	Node    int64 // the input's backend node id
}

// State is a tab at one moment.
type State struct {
	URL       string
	Document  string   // changes with each load
	Visit     int      // changes with each load and each change of URL
	Status    int      // of the document's HTTP response
	Loading   bool     // its document has been asked for, and is not parsed yet
	Chooser   *Chooser // that has not been taken
	Failed    bool     // the document is Chromium's error page
	Posted    bool     // the document is the answer to a form post
	Dialog    *Dialog
	Challenge *Challenge // that has not been answered
	LoadError string     // Chromium's, if Failed is set
	Activity  uint64     // grows with each request, navigation and dialog
	Stalled   error      // why it cannot run commands, if it cannot
	Hung      bool
	Unused    bool // a popup that has yet to load anything
}

func newTab(c *Context, session devtools.Session, id string, opener *Tab) *Tab {
	t := &Tab{Number: c.lastTab, context: c, session: session, id: id, opener: opener, frames: map[string]*frame{}, requests: map[string]*inFlight{}, parked: map[string]bool{}, sockets: map[string]*Socket{}}
	t.usable, t.stall = context.WithCancelCause(context.Background())
	main := t.frame(id, "", session)
	main.URL = "about:blank"
	if opener != nil {
		opener.popupDue = time.Time{}
		main.expect()
	}
	t.watch(session)
	if p := c.hooks.Preload; p.Source != "" {
		devtools.Send(session, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: p.Source, WorldName: p.World})
	}
	// Without it, a tab behind another gets no animation frames.
	devtools.Send(session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	session.Send("Inspector.enable", nil)
	if c.viewport != nil {
		devtools.Send(session, emulation.SetDeviceMetricsOverride, *c.viewport)
	}
	return t
}

// watch follows the events of the tab's own session, or of an out-of-process frame's.
func (t *Tab) watch(session devtools.Session) {
	t.context.browser.sessions[session.ID] = t
	session.Send("Page.enable", nil)
	devtools.Send(session, page.SetLifecycleEventsEnabled, page.SetLifecycleEventsEnabledParams{Enabled: true})
	devtools.Send(session, page.SetInterceptFileChooserDialog, page.SetInterceptFileChooserDialogParams{Enabled: true})
	session.Send(page.AddScriptToEvaluateOnNewDocument.Method, map[string]any{"source": standInScript + longTextScript, "runImmediately": true})
	session.Send("Network.enable", networkEvents)
	if t.context.hooks.PageTools {
		session.Send("WebMCP.enable", nil)
	}
	tellRegion(session, t.context.region)
	devtools.Send(session, target.SetAutoAttach, autoAttach)
}

func (t *Tab) lock() (unlock func()) {
	t.context.browser.mu.Lock()
	return t.context.browser.mu.Unlock
}

// Session is the session of the tab's top-level frame.
func (t *Tab) Session() devtools.Session { return t.session }

// SpansProcesses reports whether any of the tab's frames is in another process than its page.
func (t *Tab) SpansProcesses() bool {
	defer t.lock()()
	for _, f := range t.frames {
		if f.Session != t.session {
			return true
		}
	}
	return false
}

// State returns the tab's state now.
func (t *Tab) State() State {
	defer t.lock()()
	main := t.frames[t.id]
	return State{
		URL: main.URL, Document: main.Document, Visit: t.visit, Status: t.status, Failed: main.Failed, Posted: t.posted,
		Loading: main.loading == navigating || main.loading == parsing, Chooser: t.chooser,
		Dialog: t.dialog, Challenge: t.challenge, LoadError: t.loadError, Activity: t.activity, Stalled: t.stalled(), Hung: t.hung, Unused: t.unused(),
	}
}

func (t *Tab) unused() bool { return t.opener != nil && t.visit == 0 }

func (t *Tab) stalled() error {
	switch {
	case t.closed:
		return ErrTabClosed
	case t.crashed:
		return ErrCrashed
	case t.dialog != nil:
		return ErrDialog
	case t.frozen > 0:
		return ErrFrozen
	}
	return nil
}

// interrupt brings usable into line with the tab's state.
func (t *Tab) interrupt() {
	t.stall(t.stalled())
	t.usable, t.stall = context.WithCancelCause(context.Background())
	if why := t.stalled(); why != nil {
		t.stall(why)
	}
	t.context.hooks.Changed.Notify()
}

// Run calls do with a context that ends as soon as the page cannot answer: a
// dialog opens, a navigation is held, or it crashes, closes or hangs.
func (t *Tab) Run(ctx context.Context, do func(context.Context) error) error {
	unlock := t.lock()
	usable, limit, stalled := t.usable, answerLimit, t.stalled()
	if t.hung {
		limit = hungAnswerLimit
	}
	unlock()
	if stalled != nil {
		return stalled
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(usable, func() {
		if why := context.Cause(usable); !errors.Is(why, context.Canceled) {
			cancel(why)
		}
	})()
	defer time.AfterFunc(limit, func() {
		// Chromium keeps commands back while a tab waits for a new document.
		if t.Navigating() {
			cancel(ErrLoading)
		}
		cancel(ErrHung)
	}).Stop()
	err := do(ctx)
	defer t.lock()()
	if err == nil || errors.Is(err, ErrHung) {
		t.hung = err != nil
	} else if errors.Is(err, devtools.ErrDetached) && t.stalled() != nil {
		return t.stalled()
	}
	return err
}

// Responds reports whether a frame can run script now. It cannot during a synchronous request, nor while it waits for a document from another process.
func (t *Tab) Responds(ctx context.Context, frameID string) bool {
	session := t.session
	if f, ok := t.Frame(frameID); ok {
		session = f.Session
	}
	ctx, cancel := context.WithTimeout(ctx, hungAnswerLimit)
	defer cancel()
	return t.State().Stalled != nil || !errors.Is(session.Call(ctx, "Runtime.evaluate", map[string]string{"expression": "0"}, nil), context.DeadlineExceeded)
}

// Owner is the tab whose page answers for this one's traffic: its opener, until it has loaded a page of its own.
func (t *Tab) Owner() *Tab {
	defer t.lock()()
	if t.unused() {
		return t.opener
	}
	return t
}

// Freeze marks the tab as unable to run script, as it is while its navigation is paused, until thaw is called.
func (t *Tab) Freeze() (thaw func()) {
	add := func(n int) {
		defer t.lock()()
		t.frozen += n
		t.interrupt()
	}
	add(1)
	return func() { add(-1) }
}

// Navigate starts loading a URL. The reply comes when the load commits or fails.
func (t *Tab) Navigate(url string) *devtools.Reply {
	t.expectNavigation()
	return devtools.Send(t.session, page.Navigate, page.NavigateParams{URL: url})
}

// expectNavigation counts the tab as loading from now, before Chromium says so.
// The new load replaces any that is under way, so that one's end is not taken for its own.
func (t *Tab) expectNavigation() {
	defer t.lock()()
	t.frames[t.id].enter(expected)
}

// AnswerDialog closes the open dialog.
func (t *Tab) AnswerDialog(ctx context.Context, dialog *Dialog, accept bool, text string) error {
	if _, err := devtools.Call(ctx, t.session, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept, PromptText: text}); err != nil {
		return err
	}
	defer t.lock()()
	if t.dialog == dialog {
		t.dialog = nil
		t.interrupt()
	}
	if accept && dialog.Type == "beforeunload" {
		t.frames[t.id].expect()
	}
	return nil
}

// TakeChooser returns the file chooser that the page has opened since it was last called, if any.
func (t *Tab) TakeChooser() *Chooser {
	defer t.lock()()
	chooser := t.chooser
	t.chooser = nil
	return chooser
}

// AwaitChooser is TakeChooser that waits, for at most limit, for one to open.
func (t *Tab) AwaitChooser(ctx context.Context, limit time.Duration) (chooser *Chooser) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	_ = t.context.hooks.Changed.Until(ctx, func() bool { // at the limit there is none
		chooser = t.TakeChooser()
		return chooser != nil
	})
	return chooser
}

// InterceptDrags has Chromium report an HTML drag instead of handing it to the system, until stop is called.
func (t *Tab) InterceptDrags() (stop func()) {
	set := func(enabled bool) {
		defer t.lock()()
		t.drag = nil
		t.session.Send("Input.setInterceptDrags", map[string]bool{"enabled": enabled})
	}
	set(true)
	return func() { set(false) }
}

// Drag returns the data of the HTML drag that has been intercepted, if one has.
func (t *Tab) Drag() json.RawMessage {
	defer t.lock()()
	return t.drag
}

// HistoryEntry returns the id of the entry that is offset steps from the current one, or false if there is none.
func (t *Tab) HistoryEntry(ctx context.Context, offset int) (id int64, ok bool, err error) {
	history, err := devtools.Call(ctx, t.session, page.GetNavigationHistory, cdp.Empty{})
	i := int(history.CurrentIndex) + offset
	if err != nil || i < 0 || i >= len(history.Entries) || history.Entries[i].URL == "about:blank" {
		return 0, false, err
	}
	return history.Entries[i].ID, true, nil
}

// GoTo starts loading an entry of the tab's history.
func (t *Tab) GoTo(entry int64) {
	t.expectNavigation()
	devtools.Send(t.session, page.NavigateToHistoryEntry, page.NavigateToHistoryEntryParams{EntryID: entry})
}

// Reload starts loading the tab's document again.
func (t *Tab) Reload() {
	t.expectNavigation()
	t.session.Send(page.Reload.Method, nil)
}

// Close closes the tab without asking the page, and returns once it has gone.
func (t *Tab) Close(ctx context.Context) error {
	if _, err := devtools.Call(ctx, t.context.browser.root, target.CloseTarget, target.CloseTargetParams{TargetID: target.ID(t.id)}); err != nil {
		return err
	}
	return t.context.hooks.Changed.Until(ctx, func() bool { return errors.Is(t.State().Stalled, ErrTabClosed) })
}
