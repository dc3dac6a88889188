// Package tools is what each tool does in a session.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/onstate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// Config is what the operator has set for the tools.
type Config struct {
	UploadDirs []string
	Rules      extract.Library
	Skills     map[string]*skill.Skill
	// SensitiveDiagnostics lets inspect show the values of cookies and storage.
	SensitiveDiagnostics bool

	// Of one session:
	Vault       *vault.Vault
	Caller      string
	OnState     onstate.Chain
	SaveProfile func(context.Context) error // nil without a profile
}

// Set is the tools of one session, and what they remember between calls.
type Set struct {
	cfg Config

	mu       sync.Mutex
	shown    *page.Page // the last page that the agent has seen, or seen the changes of
	seen     *page.Page // shown, as plugins presented it
	listings listings
	extracts extractions
	held     heldState

	driving driving
	typed   typedValues
}

// New returns the tools for a new session.
func New(cfg Config) *Set { return &Set{cfg: cfg, shown: &page.Page{}, seen: &page.Page{}} }

// call is one call of a tool.
type call struct {
	*session.Call
	set *Set
}

// Plan implements session.Tools.
func (s *Set) Plan(tool string, args json.RawMessage) (session.Plan, error) {
	switch tool {
	case toolspec.Navigate:
		return plan(s, args, session.Plan{Queued: true, Acts: true, Page: true}, call.navigate)
	case toolspec.Act:
		return planAct(s, args)
	case toolspec.GetState:
		return plan(s, args, session.Plan{Page: true}, call.getState)
	case toolspec.Verify:
		return plan(s, args, session.Plan{Page: true}, call.verify)
	case toolspec.GetVisual:
		return plan(s, args, session.Plan{Page: true}, call.getVisual)
	case toolspec.Extract:
		return plan(s, args, session.Plan{Page: true}, call.extract)
	case toolspec.RunSkill:
		return plan(s, args, session.Plan{Queued: true, Acts: true, Page: true, Long: true}, call.runSkill)
	case toolspec.Inspect:
		return plan(s, args, session.Plan{}, call.inspect)
	case toolspec.Session:
		return plan(s, args, session.Plan{}, call.sessionOp)
	}
	return session.Plan{}, result.Fail("unknown_tool", "This browser service has no tool %q. Run the same version of every service.", tool)
}

// plan decodes a tool's arguments, and has its result carry whatever else the agent should hear.
func plan[A any](s *Set, raw json.RawMessage, p session.Plan, run func(call, A) (result.Object, error)) (session.Plan, error) {
	var args A
	if err := json.Unmarshal(raw, &args); err != nil {
		return p, invalid("The arguments do not fit the tool's schema.")
	}
	p.Run = func(sc *session.Call) (result.Object, error) {
		c := call{sc, s}
		o, err := run(c, args)
		if p.Acts {
			o = c.saveProfile(o)
		}
		return c.announce(o), err
	}
	return p, nil
}

func invalid(format string, args ...any) *result.Failure {
	return result.Fail("invalid_arguments", format, args...)
}

// tab returns the reader of the current tab, and opens a tab if all have closed.
func (c call) tab() (*reader.Reader, error) {
	tab := c.Tabs().Current()
	if tab == nil {
		var err error
		if tab, err = c.Tabs().NewTab(c.Context()); err != nil {
			return nil, err
		}
	}
	c.Filter.Site = site.Of(tab.State().URL)
	return c.Reader(tab), nil
}

// look reads the current tab. If a dialog or a held navigation has stopped it, the page is its last capture and frozen is set.
func (c call) look(fresh bool) (r *reader.Reader, p *page.Page, frozen bool, err error) {
	return c.lookWith(func(r *reader.Reader) (*page.Page, error) { return r.Read(c.Context(), fresh) })
}

func (c call) lookWith(read func(*reader.Reader) (*page.Page, error)) (r *reader.Reader, p *page.Page, frozen bool, err error) {
	if r, err = c.tab(); err != nil {
		return nil, nil, false, err
	}
	p, err = read(r)
	if errors.Is(err, driver.ErrFrozen) || errors.Is(err, driver.ErrDialog) {
		return r, r.Last(), true, nil
	}
	return r, p, false, err
}

func (c call) sessionOp(args toolspec.SessionArgs) (result.Object, error) {
	if args.Op == "close" {
		c.CloseAfter()
		return c.saveProfile(result.New("ok")), nil
	}
	if c.Driven() {
		return session.Running(), nil
	}
	tabs := []result.Object{}
	for _, tab := range c.Tabs().Tabs() {
		tabs = append(tabs, c.describeTab(tab))
	}
	return result.Object{}.With("tabs", tabs).Untrusted(), nil
}

func (c call) describeTab(tab *driver.Tab) result.Object {
	state := tab.State()
	o := result.Object{}.With("tab", tab.Number).With("url", c.url(state.URL)).With("title", c.short(c.PageFacts(tab, "").Title))
	if tab == c.Tabs().Current() {
		o = o.With("current", true)
	}
	if state.Stalled != nil || state.Hung {
		o = o.With("state", fmt.Sprint(cmp.Or(state.Stalled, driver.ErrHung)))
	}
	return o
}

// Bytes of a URL, and of a title or a message, that a result repeats.
const (
	maxURL   = 2000
	maxShort = 500
)

func (c call) url(u string) result.Clean {
	return result.Clean{Value: view.Clip(c.Filter.URL(u), maxURL)}
}

// short filters text before it cuts it, so that no secret is cut out of recognition.
func (c call) short(text string) result.Clean {
	return result.Clean{Value: view.Clip(c.Filter.Aside(text), maxShort)}
}
