package read

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/document"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/onstate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/skills"
)

// Config is what the reading tools of one session may use.
type Config struct {
	PageTools bool // the agent may list and call a page's own tools
	Rules     extract.Library
	Skills    skills.Library
	Vault     *vault.Vault
	Artifacts artifact.Store
	Documents document.Reader
	OnState   onstate.Chain
	// SensitiveDiagnostics lets inspect show the values of cookies and storage, unless HasProfile says that they are a profile's.
	SensitiveDiagnostics, HasProfile bool
}

// Tools is the reading tools of one session, and what they remember between calls.
type Tools struct {
	cfg      Config
	listings kept[listing]
	extracts kept[extraction]
	files    kept[file]

	mu    sync.Mutex
	shown *page.Page // the last page that the agent has seen, or seen the changes of
	seen  *page.Page // shown, as plugins presented it
	held  heldState
	known view.Known // of the last page that was sent as an outline

	shownBefore *page.Page // shown, as it was when the call began
}

// New returns the reading tools of a new session.
func New(cfg Config) *Tools { return &Tools{cfg: cfg, shown: &page.Page{}, seen: &page.Page{}} }

// Viewer reads pages for one call.
type Viewer struct {
	tools *Tools
	call  *runner.Call

	countsBytes bool // its budgets are not in tokens
}

// For returns the viewer of a call.
func (t *Tools) For(call *runner.Call) Viewer { return Viewer{tools: t, call: call} }

// Tab returns the reader of the current tab, and opens a tab if all have closed.
func (v Viewer) Tab() (*reader.Reader, error) {
	tab := v.call.Tabs.Current()
	if tab == nil {
		var err error
		if tab, err = v.call.Tabs.NewTab(v.call.Context()); err != nil {
			return nil, err
		}
	}
	v.call.Filter.Site = site.Of(tab.State().URL)
	return v.call.Tabs.Reader(tab), nil
}

// Look reads the current tab. If a dialog or a held navigation has stopped it, the page is its last capture and frozen is set.
func (v Viewer) Look(fresh bool) (r *reader.Reader, p *page.Page, frozen bool, err error) {
	return v.lookWith(func(r *reader.Reader) (*page.Page, error) { return r.Read(v.call.Context(), fresh) })
}

func (v Viewer) lookWith(read func(*reader.Reader) (*page.Page, error)) (r *reader.Reader, p *page.Page, frozen bool, err error) {
	if r, err = v.Tab(); err != nil {
		return nil, nil, false, err
	}
	p, err = read(r)
	if isFrozen(err) {
		return r, r.Last(), true, nil
	}
	return r, p, false, err
}

func isFrozen(err error) bool {
	return errors.Is(err, driver.ErrFrozen) || errors.Is(err, driver.ErrDialog)
}

// ListTabs lists the session's tabs.
func (v Viewer) ListTabs() result.Object {
	list := []result.Object{}
	for _, tab := range v.call.Tabs.Tabs() {
		list = append(list, v.describeTab(tab))
	}
	return result.Object{}.With("tabs", list).Untrusted()
}

func (v Viewer) describeTab(tab *driver.Tab) result.Object {
	state := tab.State()
	o := result.Object{}.With("tab", tab.Number).With("url", v.URL(state.URL)).With("title", v.Short(v.call.Tabs.PageFacts(tab, "").Title))
	if tab == v.call.Tabs.Current() {
		o = o.With("current", true)
	}
	if state.Stalled != nil || state.Hung {
		o = o.With("state", fmt.Sprint(cmp.Or(state.Stalled, driver.ErrHung)))
	}
	return o
}

// Bytes of a URL, and of a title or a message, that a result repeats.
const (
	MaxURL   = 2000
	MaxShort = 500
)

// URL filters and cuts an address for a result.
func (v Viewer) URL(u string) result.Clean {
	return result.Clean{Value: view.Clip(v.call.Filter.URL(u), MaxURL)}
}

// Short filters text before it cuts it, so that no secret is cut out of recognition.
func (v Viewer) Short(text string) result.Clean {
	return result.Clean{Value: view.Clip(v.call.Filter.Aside(text), MaxShort)}
}
