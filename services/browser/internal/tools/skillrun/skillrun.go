package skillrun

import (
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

const (
	maxExecutions = 1024 // of steps in one run, retries included
	// runLimit bounds a run. A wait for a person counts as one call.
	runLimit = 30 * time.Minute
)

// run is one run of a skill.
type run struct {
	call   *runner.Call
	viewer read.Viewer
	acts   *act.Tools

	skill   *skill.Skill
	values  skill.Values
	outputs result.Object
	trace   []result.Object
	spent   time.Duration
	acted   bool

	last     act.Done // the latest act
	began    time.Time
	judged   time.Time // the writes before this have been looked at
	document string    // that the present step found
	refused  bool      // the page has refused the present step's form
	// unmended is the failure of a write, if none has succeeded since.
	unmended *result.Failure
	// doubt is a message that may have refused a write, on the document doubtOn. A write from there takes the form up again.
	doubt, doubtOn string
}

// Run runs the skill that args name, which is nil if there is none.
func Run(call *runner.Call, viewer read.Viewer, acts *act.Tools, s *skill.Skill, args toolspec.SkillArgs) (result.Object, error) {
	if s == nil {
		return result.New(events.StatusNotFound).With("skill_name", args.Name), nil
	}
	params, err := s.Bind(args.Params)
	if err != nil {
		return nil, result.Invalid("The skill was not run: %v.", err)
	}
	r := &run{call: call, viewer: viewer, acts: acts, skill: s, values: skill.Values{Params: params, Extracted: map[string]any{}}, outputs: result.Object{}}
	r.began = time.Now()
	r.judged = r.began
	o := r.follow()
	if tab := call.Tabs.Current(); tab != nil && r.acted && !call.Withdrawn() {
		viewer.Forget()
		o = o.With("url", viewer.URL(tab.State().URL))
	}
	return o.With("outputs", r.outputs).With("security_flags", []string{}).With("trace", result.Clean{Value: r.trace}).Untrusted(), nil
}

// follow goes from step to step, and returns how the run ended.
func (r *run) follow() result.Object {
	retries := map[int]uint32{}
	last := 0
	for at, executions := 0, 0; at < len(r.skill.Steps); executions++ {
		if executions == maxExecutions || r.spent > runLimit {
			return result.Fail("skill_too_long", "The run was stopped after %d steps and %v; the limits are %d and %v. Does the skill loop?",
				executions, r.spent.Round(time.Second), maxExecutions, runLimit).Object()
		}
		spec := r.skill.Steps[at]
		attempt := r.execute(at)
		last = at
		if attempt.Failure != nil {
			r.noteFailure(spec, &attempt)
		}
		r.acted = r.acted || attempt.Started
		r.note(spec, attempt.Failure == nil)
		fallback, jumps := r.skill.Fallback(at)
		switch {
		case attempt.Failure == nil && spec.Type == skill.Handoff:
			return result.New(events.StatusHandoff).With("message", "handoff requested").With("reason", spec.Reason).
				With("next", result.Clean{Value: "A person has been asked to take the page over. Call ask_human to wait for them."})
		case attempt.Failure == nil:
			delete(retries, at)
			at = r.skill.Next(at)
		case !attempt.Final && !attempt.Started && retries[at] < spec.Control.MaxRetries:
			retries[at]++
		case !attempt.Final && jumps:
			at = fallback
		default:
			return stopped(attempt, at)
		}
	}
	if end := r.call.Attempt(func() error { return r.conclude(r.skill.Steps[last]) }); end.Failure != nil {
		return stopped(end, last)
	}
	return result.New(events.StatusCompleted).With("message", nil)
}

func stopped(attempt runner.Attempt, at int) result.Object {
	f := *attempt.Failure
	if !attempt.Final {
		f.Status = events.StatusFailed
	}
	return f.Object().With("step", at+1)
}

func (r *run) note(step skill.Step, succeeded bool) {
	var id any
	if step.ID != "" {
		id = step.ID
	}
	add := func(operation, outcome string) {
		r.trace = append(r.trace, result.Object{{Key: "step_id", Value: id}, {Key: "step_kind", Value: step.Type}, {Key: "operation", Value: operation}, {Key: "outcome", Value: outcome}})
	}
	framed := step.Type == skill.Act && r.skill.Version == 1 // as 0.4 reports an act
	if framed {
		add("policy_check", "success")
	}
	switch {
	case !succeeded:
		add(step.Type, "failure")
	case step.Type == skill.Handoff:
		add(step.Type, "handoff")
	default:
		add(step.Type, "success")
		if framed {
			add("post_check", "success")
		}
	}
}

// execute runs a step, and again while the page is merely not ready for it and the step's time lasts.
func (r *run) execute(at int) runner.Attempt {
	step, err := r.skill.Fill(at, r.values)
	if err != nil {
		return runner.Attempt{Failure: result.Fail("bad_template", "The step could not be filled in: %v.", err)}
	}
	r.document = r.currentDocument()
	var limit time.Duration
	if step.TimeoutMS != nil {
		limit = time.Duration(min(*step.TimeoutMS, uint64(runLimit.Milliseconds()))) * time.Millisecond
	} else if step.Type == skill.Wait || step.Type == skill.Act && step.Target.Ref == "" {
		limit = act.DefaultWait
	}
	for giveUp := r.spent + limit; ; {
		began := time.Now()
		attempt := r.call.Attempt(func() error { return r.do(step) })
		again := attempt.Failure != nil && !attempt.Started && !attempt.Final && r.spent < giveUp && slices.Contains(notReady, attempt.Failure.Code)
		if tab := r.call.Tabs.Current(); again && tab != nil {
			r.pause(tab, min(giveUp-r.spent, act.RecheckEvery))
		}
		r.spent += min(time.Since(began), toolspec.CallLimit)
		if again {
			continue
		}
		if attempt.Failure != nil || step.Type == skill.Handoff {
			return attempt
		}
		return r.check(at, began, attempt.Started)
	}
}

// check looks at the writes of a step that has run, with the time of another call.
func (r *run) check(at int, began time.Time, started bool) runner.Attempt {
	next, since := "", time.Now()
	if to := r.skill.Next(at); to < len(r.skill.Steps) {
		next = r.skill.Steps[to].Type
	}
	attempt := r.call.Attempt(func() error { return r.confirm(r.skill.Steps[at], began, next) })
	attempt.Started = started || attempt.Failure != nil // trying again would hide a write's failure
	r.spent += min(time.Since(since), toolspec.CallLimit)
	return attempt
}
