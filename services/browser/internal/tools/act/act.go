package act

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// Config is what the acting tools of one session may use.
type Config struct {
	UploadDirs []string
	Vault      *vault.Vault
	Artifacts  artifact.Store
}

// Tools is the acting tools of one session, and what they remember between calls.
type Tools struct {
	cfg     Config
	reads   *read.Tools
	driving driving
	typed   typedValues
	latest  atomic.Pointer[step] // that has touched a page
}

// New returns the acting tools of a session, which report through its reading tools.
func New(cfg Config, reads *read.Tools) *Tools { return &Tools{cfg: cfg, reads: reads} }

// verb is one thing that act can do.
type verb struct {
	run     func(*step) error
	passive bool // it withdraws no hold
}

var verbs = map[string]verb{
	"click":          {run: (*step).click},
	"double_click":   {run: (*step).click},
	"right_click":    {run: (*step).click},
	"select_text":    {run: (*step).selectText},
	"paste":          {run: (*step).paste},
	"resize":         {run: (*step).resize},
	"hover":          {run: (*step).hover, passive: true},
	"drag":           {run: (*step).drag},
	"scroll":         {run: (*step).scroll, passive: true},
	"type":           {run: (*step).enter},
	"fill":           {run: (*step).enter},
	"press":          {run: (*step).press},
	"select":         {run: (*step).choose},
	"check":          {run: (*step).tick},
	"uncheck":        {run: (*step).tick},
	"upload":         {run: (*step).upload},
	"wait":           {run: (*step).wait, passive: true},
	"accept_dialog":  {run: (*step).answerDialog, passive: true},
	"dismiss_dialog": {run: (*step).answerDialog, passive: true},
	"back":           {run: (*step).travel},
	"forward":        {run: (*step).travel},
	"reload":         {run: (*step).travel},
	"switch_tab":     {run: (*step).switchTab, passive: true},
	"close_tab":      {run: (*step).closeTab},
	"call_page_tool": {run: (*step).callPageTool},
}

// step is one act in progress.
type step struct {
	toolspec.Step
	tools  *Tools
	call   *runner.Call
	viewer read.Viewer

	reader     *reader.Reader
	page       *page.Page      // as read just before
	after      *page.Page      // as read once it had settled, if nothing was waited for since
	earlier    *page.Page      // as the step before found it, for one that answers a dialog and so reads none
	submits    bool            // its target submits a form
	extra      result.Object   // what it adds to the result
	toolResult any             // what a page's own tool answered, filtered
	found      *page.Control   // its target, if the outline lists that
	twins      []*page.Control // the others with its role and name
	// As they were when it touched the page:
	since     time.Time
	document  string
	activity  uint64
	newestTab int
}

func (t *Tools) newStep(call *runner.Call, spec toolspec.Step) *step {
	return &step{Step: spec, tools: t, call: call, viewer: t.reads.For(call)}
}

// Check refuses a step that no page could make work.
func Check(spec toolspec.Step) error {
	_, err := reader.ParseModifiers(spec.Modifiers)
	if err = cmp.Or(spec.Check(), err); err != nil {
		return result.Invalid("%s.", strings.Replace(err.Error(), "there", "There", 1))
	}
	return nil
}

// Step runs one checked step, and reports nothing.
func (t *Tools) Step(call *runner.Call, spec toolspec.Step) (Done, error) {
	st := t.newStep(call, spec)
	return Done{st}, st.run()
}

// Act runs checked steps until one is not ok, and reports what they changed.
func (t *Tools) Act(call *runner.Call, steps []toolspec.Step) (result.Object, error) {
	var (
		o     result.Object
		first time.Time
		last  *page.Page
	)
	for i, spec := range steps {
		st := t.newStep(call, spec)
		err := st.run()
		if first.IsZero() {
			first = st.since
		}
		if st.toolResult != nil && len(steps) > 1 {
			o = o.With(fmt.Sprint("tool_result_", i+1), st.toolResult).Untrusted()
		} else if st.toolResult != nil {
			o = o.With("tool_result", st.toolResult).Untrusted()
		}
		if o, last = o.Join(st.extra), st.after; err == nil {
			continue
		}
		if len(steps) > 1 {
			o = o.With("steps_done", i)
		}
		if !first.IsZero() && !call.Withdrawn() {
			o = o.Join(t.reads.For(call).Report(first, nil))
		}
		return o, err
	}
	if first.IsZero() {
		first = time.Now()
	}
	return result.New(events.StatusOK).Join(o).Join(t.reads.For(call).Report(first, last)), nil
}

func (st *step) run() (err error) {
	v := verbs[st.Action]
	if !v.passive {
		st.call.WithdrawHolds()
	}
	if st.reader, err = st.viewer.Tab(); err != nil {
		return err
	}
	if err = st.awaitView(st.tools.latest.Load()); err != nil {
		return err
	}
	if previous := st.tools.latest.Load(); previous != nil {
		st.earlier = previous.page
	}
	if err = v.run(st); err == nil && st.call.Driver == "" {
		done := st.recorded()
		st.noteOutcome(&done)
		st.call.LogStep(done)
		st.tools.latest.Store(st)
	}
	return err
}

// find reads the page and resolves the step's target in it.
func (st *step) find() (t read.Target, err error) {
	if st.page, err = st.reader.Read(st.call.Context(), false); err != nil {
		return t, err
	}
	t, err = st.viewer.Resolve(st.reader, st.page, st.Element)
	st.note(st.page, t)
	if t.Healed {
		st.extra = st.extra.With("healed", true)
	}
	return t, err
}

// finder is find for a step whose target is not named: it reads the page and takes the element that locate returns.
func (st *step) finder(locate func(context.Context) (reader.Element, error)) func() (read.Target, error) {
	return func() (t read.Target, err error) {
		if st.page, err = st.reader.Read(st.call.Context(), false); err != nil {
			return t, err
		}
		if t.Element, err = locate(st.call.Context()); err == nil {
			t.Control = st.page.ByRef(t.Element.Ref())
		}
		return t, err
	}
}

// values is the step's values, or its one value, with placeholders replaced.
func (st *step) values() (values []string, sources []mask.Source, err error) {
	given := st.Values
	if len(given) == 0 {
		given = []string{*st.Value}
	}
	if st.call.Driver != "" { // a person means what they type
		return given, nil, nil
	}
	if slices.ContainsFunc(given, meantAsReference.MatchString) {
		return nil, nil, result.Invalid("A secret goes only into a field, by fill or type.")
	}
	return st.expand(given)
}

func (st *step) expand(given []string) (values []string, sources []mask.Source, err error) {
	for _, value := range given {
		plain, used, err := st.call.Masker.Expand(value)
		if err != nil {
			return nil, nil, result.Invalid("The value cannot be used: %v.", err)
		}
		values, sources = append(values, plain), append(sources, used...)
	}
	return values, sources, nil
}
