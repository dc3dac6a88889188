package tools

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// verb is one thing that act can do.
type verb struct {
	run     func(*step) error
	passive bool // it gives the page no input, so it withdraws no hold
	value   bool // it needs a value
}

var verbs = map[string]verb{
	"click": {run: (*step).click},
	"type":  {run: (*step).enter, value: true},
	"fill":  {run: (*step).enter, value: true},
}

// step is one act in progress.
type step struct {
	call
	toolspec.Step
	reader *reader.Reader
	page   *page.Page // as read just before
	healed bool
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
		if v, known := verbs[st.Action]; !known {
			return session.Plan{}, invalid("There is no action %q.", st.Action)
		} else if v.value && st.Value == nil && len(st.Values) == 0 {
			return session.Plan{}, invalid("%s needs a value.", st.Action)
		}
	}
	// An open dialog can be what the calls in the queue are waiting on.
	answersDialog := len(steps) == 1 && slices.Contains([]string{"accept_dialog", "dismiss_dialog"}, steps[0].Action)
	return plan(s, raw, session.Plan{Queued: !answersDialog, Acts: true, Page: true}, func(c call, _ struct{}) (result.Object, error) {
		return c.act(steps)
	})
}

// act runs steps until one is not ok, and reports what they changed.
func (c call) act(steps []toolspec.Step) (result.Object, error) {
	var (
		o     result.Object
		first time.Time
	)
	for i, spec := range steps {
		st := &step{call: c, Step: spec}
		err := st.run()
		if first.IsZero() {
			first = st.since
		}
		if st.healed {
			o = o.With("healed", true)
		}
		if err == nil {
			continue
		}
		if len(steps) > 1 {
			o = o.With("steps_done", i)
		}
		if !first.IsZero() && !c.Superseded() {
			o = o.Join(c.report(first))
		}
		return o, err
	}
	return result.New(events.StatusOK).Join(o).Join(c.report(first)), nil
}

func (st *step) run() (err error) {
	v := verbs[st.Action]
	if !v.passive {
		st.Supersede()
	}
	if st.reader, err = st.tab(); err != nil {
		return err
	}
	return v.run(st)
}

// find reads the page and resolves the step's target in it.
func (st *step) find() (t target, err error) {
	if st.page, err = st.reader.Read(st.Context(), false); err != nil {
		return t, err
	}
	t, err = st.resolve(st.reader, st.page, st.Element)
	st.healed = st.healed || t.healed
	return t, err
}
