package tools

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// verb is one thing that act can do.
type verb struct {
	run     func(*step) error
	passive bool // it withdraws no hold
}

var verbs = map[string]verb{
	"click":          {run: (*step).click},
	"double_click":   {run: (*step).click},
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
}

// step is one act in progress.
type step struct {
	call
	toolspec.Step
	reader *reader.Reader
	page   *page.Page      // as read just before
	after  *page.Page      // as read once it had settled, if nothing was waited for since
	extra  result.Object   // what it adds to the result
	found  *page.Control   // its target, if the outline lists that
	twins  []*page.Control // the others with its role and name
	// As they were when it touched the page:
	since     time.Time
	activity  uint64
	newestTab int
}

func planAct(s *Set, raw json.RawMessage) (session.Plan, error) {
	var args toolspec.ActArgs
	if err := json.Unmarshal(raw, &args); err != nil {
		return session.Plan{}, invalid("The arguments do not fit the tool's schema.")
	}
	steps := args.Steps
	if (args.Action == "") == (len(steps) == 0) {
		return session.Plan{}, invalid("Give either action or steps.")
	} else if args.Action != "" {
		steps = []toolspec.Step{args.Step}
	}
	for _, st := range steps {
		if err := checkStep(st); err != nil {
			return session.Plan{}, err
		}
	}
	// An open dialog can be what the calls in the queue are waiting on.
	answersDialog := len(steps) == 1 && slices.Contains([]string{"accept_dialog", "dismiss_dialog"}, steps[0].Action)
	return plan(s, raw, session.Plan{Queued: !answersDialog, Acts: true, Page: true}, func(c call, _ struct{}) (result.Object, error) {
		return c.act(steps)
	})
}

func checkStep(st toolspec.Step) error {
	if err := st.Check(); err != nil {
		return invalid("%s.", strings.Replace(err.Error(), "there", "There", 1))
	}
	return nil
}

// act runs steps until one is not ok, and reports what they changed.
func (c call) act(steps []toolspec.Step) (result.Object, error) {
	var (
		o     result.Object
		first time.Time
		last  *page.Page
	)
	for i, spec := range steps {
		st := &step{call: c, Step: spec}
		err := st.run()
		if first.IsZero() {
			first = st.since
		}
		if o, last = o.Join(st.extra), st.after; err == nil {
			continue
		}
		if len(steps) > 1 {
			o = o.With("steps_done", i)
		}
		if !first.IsZero() && !c.Superseded() {
			o = o.Join(c.report(first, nil))
		}
		return o, err
	}
	if first.IsZero() {
		first = time.Now()
	}
	return result.New(events.StatusOK).Join(o).Join(c.report(first, last)), nil
}

func (st *step) run() (err error) {
	v := verbs[st.Action]
	if !v.passive {
		st.Supersede()
	}
	if st.reader, err = st.tab(); err != nil {
		return err
	}
	if err = v.run(st); err == nil && st.Driver() == "" {
		st.Did(st.retold())
	}
	return err
}

// find reads the page and resolves the step's target in it.
func (st *step) find() (t target, err error) {
	if st.page, err = st.reader.Read(st.Context(), false); err != nil {
		return t, err
	}
	t, err = st.resolve(st.reader, st.page, st.Element)
	if st.note(st.page, t); t.healed {
		st.extra = st.extra.With("healed", true)
	}
	return t, err
}

// values is the step's values, or its one value, with placeholders replaced.
func (st *step) values() (values []string, sources []mask.Source, err error) {
	given := st.Values
	if len(given) == 0 {
		given = []string{*st.Value}
	}
	if slices.ContainsFunc(given, meantAsReference.MatchString) {
		return nil, nil, invalid("A secret goes only into a field, by fill or type.")
	}
	return st.expand(given)
}

func (st *step) expand(given []string) (values []string, sources []mask.Source, err error) {
	for _, value := range given {
		plain, used, err := st.Masker().Expand(value)
		if err != nil {
			return nil, nil, invalid("The value cannot be used: %v.", err)
		}
		values, sources = append(values, plain), append(sources, used...)
	}
	return values, sources, nil
}
