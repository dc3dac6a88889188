package act

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// lingerLimit is how much longer an action that changed nothing is watched before the result says so.
const lingerLimit = 250 * time.Millisecond

// How often, and for how long, an input is proposed again to a target that changes before it lands.
const (
	maxAttempts   = 20
	unstableLimit = 5 * time.Second
)

// input is one input to an element.
type input struct {
	verb    string
	reach   reader.Reach
	find    func() (read.Target, error)
	refine  func(subject, *events.Effect) // adds what is particular to the verb
	prepare func(subject) error           // refuses an input that cannot work; it must not touch the page
	do      func(context.Context, subject) error
	text    string // that it enters, or the options or files that it picks
	key     string // that it presses
	writes  bool   // do is step.write
	linger  bool   // if nothing changes, wait a little before saying so
}

var (
	errMoved = errors.New("the target changed while the rules were deciding")
	// errNeedless ends an input whose aim is already met.
	errNeedless = errors.New("nothing to do")
)

// operate takes an input through the gate, with its target's facts, and waits for the page to settle.
func (st *step) operate(in input) (subject, error) {
	for attempt, giveUp := 1, time.Now().Add(unstableLimit); ; attempt++ {
		s, err := st.propose(in)
		switch {
		case errors.Is(err, errNeedless):
			return s, nil
		case errors.Is(err, errMoved) && attempt < maxAttempts && (attempt < 4 || time.Now().Before(giveUp)):
		case errors.Is(err, errMoved):
			return s, result.Fail("unstable_target", "Nothing was done: the target keeps changing. Wait for the page to settle.")
		case err != nil:
			return s, err
		default:
			if err = st.settle(in.verb, s.Element.Ref().Document, in.linger); err != nil {
				return s, err
			}
			return s, st.refusedForm(s, in.verb)
		}
	}
}

func (st *step) propose(in input) (subject, error) {
	if in.find == nil {
		in.find = st.find
	}
	t, err := in.find()
	if err != nil {
		return subject{}, err
	}
	s, err := st.examine(st.call.Context(), st.page, t, in.reach)
	var entry leaving.Entry
	if err == nil {
		entry, err = st.entry(s, in)
	}
	if err == nil && in.prepare != nil {
		err = in.prepare(s)
	}
	if err != nil {
		return s, st.unreached(s, moved(err))
	}
	effect := st.effect(in.verb)
	effect.Target = st.describe(s)
	if url := s.Element.FrameURL(); page.Origin(url) != "" {
		effect.Page.FrameURL = st.call.Masker.URL(url, st.siteOf(s))
	}
	if in.refine != nil {
		in.refine(s, &effect)
	}
	st.submits = effect.Target.Form != nil && effect.Target.Form.Submits
	st.noteForeign(effect.Value, entry, st.siteOf(s))
	effect.Leaving = st.leavingByForm(s, effect)
	held := runner.WhileHeld{Real: st.addChanges(s, in, &effect), Obstacle: st.obstacle(s, in)}
	approved := false
	recheck := func(held bool) (err error) {
		approved = held
		s, err = st.recheck(s, in, held)
		return err
	}
	err = st.call.PassInput(effect, held, recheck, func(ctx context.Context) error {
		st.beginInput()
		if st.call.Driver == "" { // a driver's inputs are nobody's to know
			st.call.NoteInput(st.inputTo(s, in, effect))
		}
		st.call.Traffic.Values().Enter(entry, st.siteOf(s))
		if s.Control != nil {
			st.reader.Track(func(tracker *page.Tracker) { tracker.Touch(s.Control.ID) })
		}
		if st.followsWhole(s, in) {
			record := st.call.Traffic.Inputs()
			record.NoteWhole(effect.Page.Document, st.wholeText(ctx, s), nil)
			defer func() { record.NoteWhole(effect.Page.Document, nil, st.wholeText(ctx, s)) }()
		}
		err := in.do(ctx, s)
		// An element that was re-rendered just then got no input, so trying again is safe; but one approval is one try.
		if errors.Is(err, reader.ErrGone) && !approved {
			return errMoved
		} else if errors.Is(err, reader.ErrGone) {
			return result.Fail("stale_target", "Nothing was done: the target left the page just as the approved action began. Read the page; acting again asks again.")
		}
		return st.unreached(s, err)
	})
	return s, err
}

func moved(err error) error {
	if errors.Is(err, reader.ErrGone) || errors.Is(err, reader.ErrReplaced) {
		return errMoved
	}
	return err
}

func (st *step) effect(verb string) events.Effect {
	return events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: verb, Page: st.call.Tabs.PageFacts(st.reader.Tab, "")}
}

func (st *step) beginInput() {
	// The agent may have looked at another tab while this waited for a person.
	if st.Action != "switch_tab" && st.Action != "close_tab" {
		st.returnToTab()
	}
	st.after = nil
	st.reader.TakeRefusal() // an earlier input's
	if st.since.IsZero() {
		st.since = time.Now()
	}
	state := st.reader.Tab.State()
	st.activity, st.document = state.Activity, state.Document
	if newest := st.call.Tabs.Newest(); newest != nil {
		st.newestTab = newest.Number
	}
}

func (st *step) returnToTab() {
	if st.call.Tabs.Current() != st.reader.Tab {
		st.call.Tabs.Switch(st.reader.Tab)
		st.extra = st.extra.With("tab", st.reader.Tab.Number)
	}
}

// recheck confirms that the subject is still what was decided on, and returns it as it is now.
func (st *step) recheck(was subject, in input, held bool) (subject, error) {
	if !held {
		now := was
		var err error
		if now.facts, err = was.Element.Facts(st.call.Context(), in.reach); err == nil && st.difference(was, now, false) != "" {
			err = errMoved
		}
		return now, moved(err)
	}
	p, now, change, err := st.lookAgain(st.call.Context(), was, in, st.page.Document, true)
	if err != nil {
		change = "the page cannot be read, as " + err.Error()
	}
	if change != "" {
		return was, void(change)
	}
	st.page = p
	return now, nil
}

// lookAgain says how a held subject has changed, if it has. It changes nothing of the step's, so it may run while the call waits.
func (st *step) lookAgain(ctx context.Context, was subject, in input, document string, afresh bool) (p *page.Page, now subject, change string, err error) {
	const gone = "the target has gone"
	if p, err = st.reader.Read(ctx, afresh); err != nil {
		return nil, was, "", err
	}
	t := was.Target
	if t.Control != nil {
		t.Control = p.ByID(t.Control.ID)
		if t.Control != nil {
			t.Element, err = st.reader.Element(t.Control.Ref)
		}
	}
	if p.Document != document || t.Element.Ref().Document != was.Element.Ref().Document {
		return p, was, "the document has been replaced", nil
	}
	if err == nil {
		now, err = st.examine(ctx, p, t, in.reach)
	}
	if errors.Is(moved(err), errMoved) {
		return p, was, gone, nil
	} else if err != nil {
		return p, was, "", err
	}
	change = st.difference(was, now, true)
	if change == "" && was.Control != nil && t.Control == nil {
		change = gone
	}
	return p, now, change, nil
}

// obstacle returns the check of a held input. A page that cannot be read just now is no obstacle.
func (st *step) obstacle(was subject, in input) func(context.Context, bool) string {
	document := st.page.Document
	return func(ctx context.Context, afresh bool) string {
		if !slices.Contains(st.call.Tabs.Tabs(), st.reader.Tab) {
			return "its tab has closed"
		}
		if st.call.Driver != "" { // reading would capture what they type
			return ""
		}
		_, _, change, _ := st.lookAgain(ctx, was, in, document, afresh)
		return st.call.Masker.Text(change, "") // it goes into the log, even if the agent reads unmasked text
	}
}

func void(change string) error {
	return &result.Failure{Status: events.StatusVoid, Message: fmt.Sprintf("The approval is void and nothing was done: %s. Read the page; acting again asks again.", change)}
}

// unreached explains why input could not be given to an element.
func (st *step) unreached(s subject, err error) error {
	name := "The target"
	if s.Control != nil {
		name = view.Clip(view.Control(st.call.Filter, s.Control, view.Options{}), read.MaxShort/2)
	}
	covered, isCovered := errors.AsType[*reader.CoveredError](err)
	switch {
	case isCovered:
		f := result.Fail("covered", "Nothing was clicked: %s is covered by %v. Close that first.", name, view.Clip(st.call.Filter.Text(covered.Text), read.MaxShort/2))
		if covered.Known() {
			if lines, _ := st.page.Within(covered.By.Ref()); len(read.ControlsOf(lines)) > 0 {
				return f.With("blocker_controls", st.viewer.Candidates(st.page, read.ControlsOf(lines)))
			}
		}
		return f
	case errors.Is(err, reader.ErrSlipped):
		return result.Fail("unstable_target", "%s got no click: %v. See what changed before you try again.", name, err)
	case errors.Is(err, reader.ErrOutside):
		return result.Invalid("Nothing was done: %v. Scroll first, or name a target and count from its top left corner.", err)
	case errors.Is(err, errDisabled):
		return result.Fail("disabled", "%s is disabled. Something else on the page must be done first.", name)
	case errors.Is(err, reader.ErrUnreachable), errors.Is(err, reader.ErrNoFocus):
		return result.Fail("not_visible", "Nothing was done to %s: %v.", name, err)
	case errors.Is(err, reader.ErrBadValue):
		return result.Fail("invalid_value", "%s does not accept that value. Dates are YYYY-MM-DD, times HH:MM, colours #rrggbb; a slider has a range and a step.", name)
	}
	return err
}

// settle waits for the page to react, and follows a tab that the action opened.
func (st *step) settle(verb, document string, linger bool) error {
	defer st.call.Settled()
	if st.call.Driver != "" {
		return nil // they see for themselves
	}
	tab := st.reader.Tab
	before, activity := st.page, st.activity
	err := st.call.Settle(tab, document, st.since)
	if !st.call.Withdrawn() && tab.State().Stalled == nil {
		st.returnToTab()
	}
	if state := tab.State(); err == nil && linger && state.Activity == activity && state.Stalled == nil {
		now, readErr := st.reader.Read(st.call.Context(), false)
		switch {
		case readErr != nil:
		case !view.Compare(before, now).Empty() || before.Title != now.Title:
			if tab.State().Activity == activity {
				st.after = now
			}
		case st.call.Linger(tab, document, lingerLimit):
			err = st.call.Settle(tab, document, st.since)
		}
	}
	if newest := st.call.Tabs.Newest(); err == nil && newest != nil && newest.Number > st.newestTab {
		st.call.Tabs.Switch(newest)
	}
	// The tab may also have closed itself, as a login popup does, and its opener be reacting to that.
	for current := st.call.Tabs.Current(); err == nil && current != nil && current != tab; current = st.call.Tabs.Current() {
		tab = current
		err = st.call.Settle(tab, "", st.since)
	}
	if _, refused := errors.AsType[*result.Failure](err); refused || errors.Is(err, driver.ErrHung) {
		return runner.Explain(err).After(fmt.Sprintf("The %s itself happened.", verb))
	}
	return err
}
