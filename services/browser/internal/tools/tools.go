// Package tools says how each tool's call is run: its kind, and the function in act, read or skillrun that does its work.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/takeover"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/skillrun"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/skills"
)

// saveLimit bounds saving a profile after a call.
const saveLimit = 5 * time.Second

// Recorder makes a session's video. Until it is started, its methods do nothing.
type Recorder interface {
	Start(context.Context) error
	Capture(context.Context)
	Finish(context.Context) ([]artifact.Info, error)
}

// Set is the tools of one session.
type Set struct {
	Runner   *runner.Runner
	Gate     *gate.Gate
	Masker   *mask.Masker
	Traffic  *traffic.Monitor
	Takeover *takeover.State
	Reads    *read.Tools
	Acts     *act.Tools
	Limits   events.Limits
	Skills   skills.Library
	// SaveProfile is nil for a session without a profile.
	SaveProfile func(ctx context.Context, withLarge bool) error
	Video       Recorder
	// CloseSession must not block.
	CloseSession func()
}

// Plan decodes a call. It does not block. The plan for a call that cannot be run fails when it is.
func (s *Set) Plan(tool string, args json.RawMessage) runner.Plan {
	plan, err := s.plan(tool, args)
	if err == nil && plan.Kind.Acts() {
		plan.Fingerprint, plan.CallID, err = calls.Fingerprint(tool, args)
	}
	if err != nil {
		return runner.Plan{Run: func(*runner.Call) (result.Object, error) { return nil, err }}
	}
	return s.fitting(plan, args)
}

// fitting keeps a plan's result within what clients take, unless the call says how much it wants.
func (s *Set) fitting(plan runner.Plan, args json.RawMessage) runner.Plan {
	var wants struct {
		Budget int
		Whole  bool
	}
	_ = json.Unmarshal(args, &wants) // the plan has decoded them
	if wants.Budget > 0 || wants.Whole {
		return plan
	}
	run := plan.Run
	plan.Run = func(c *runner.Call) (result.Object, error) {
		o, err := run(c)
		return s.Reads.For(c).Fit(o), err
	}
	return plan
}

func (s *Set) plan(tool string, args json.RawMessage) (runner.Plan, error) {
	switch tool {
	case toolspec.Navigate:
		return decoded(args, s.planNavigate)
	case toolspec.Act:
		return decoded(args, s.planAct)
	case toolspec.RunSkill:
		return decoded(args, s.planSkill)
	case toolspec.GetState:
		return reading(s, calls.Read, args, read.Viewer.GetState)
	case toolspec.Verify:
		return reading(s, calls.Read, args, verify)
	case toolspec.GetVisual:
		return reading(s, calls.Read, args, read.Viewer.GetVisual)
	case toolspec.Extract:
		return reading(s, calls.Read, args, read.Viewer.Extract)
	case toolspec.Inspect:
		return reading(s, calls.Inspect, args, read.Viewer.Inspect)
	case toolspec.AskHuman:
		return decoded(args, s.planAsk)
	case toolspec.Session:
		return decoded(args, s.planSession)
	}
	return runner.Plan{}, result.Fail("unknown_tool", "This browser service has no tool %q. Run the same version of every service.", tool)
}

func decoded[A any](raw json.RawMessage, plan func(A) (runner.Plan, error)) (runner.Plan, error) {
	var args A
	if err := json.Unmarshal(raw, &args); err != nil {
		return runner.Plan{}, result.Invalid("The arguments do not fit the tool's schema.")
	}
	return plan(args)
}

func reading[A any](s *Set, kind calls.Kind, raw json.RawMessage, run func(read.Viewer, A) (result.Object, error)) (runner.Plan, error) {
	return decoded(raw, func(args A) (runner.Plan, error) {
		return s.announcing(kind, func(c *runner.Call) (result.Object, error) { return run(s.Reads.For(c), args) }), nil
	})
}

// announcing plans a call whose result also carries whatever else the agent should hear.
func (s *Set) announcing(kind calls.Kind, run func(*runner.Call) (result.Object, error)) runner.Plan {
	return runner.Plan{Request: calls.Request{Kind: kind}, Run: func(c *runner.Call) (result.Object, error) {
		if kind.Acts() {
			s.Video.Capture(c.Context())
		}
		o, err := run(c)
		if kind.Acts() {
			o = s.saveProfile(c, o, false)
			s.Video.Capture(c.Context())
		}
		return s.Reads.For(c).Announce(o), err
	}}
}

func (s *Set) planNavigate(args toolspec.NavigateArgs) (runner.Plan, error) {
	plan := s.announcing(calls.Act, func(c *runner.Call) (result.Object, error) {
		o, err := s.Acts.Navigate(c, args.URL)
		if err != nil {
			return nil, err
		}
		shown, err := s.Reads.For(c).Page(args.Budget)
		return o.Join(shown), err
	})
	plan.Navigates = true
	return plan, nil
}

func verify(v read.Viewer, args toolspec.VerifyArgs) (result.Object, error) {
	var skipped []string
	args.Expected, skipped = args.Expected.WithoutPadding()
	o, err := v.Verify(args)
	if err == nil && skipped != nil && args.Given() {
		o = o.With("not_checked", result.Clean{Value: skipped})
	}
	return o, err
}

func (s *Set) planAct(args toolspec.ActArgs) (runner.Plan, error) {
	args = args.WithoutPadding()
	steps := args.Steps
	if (args.Action == "") == (len(steps) == 0) {
		return runner.Plan{}, result.Invalid("Give either action or steps.")
	} else if args.Action != "" {
		steps = []toolspec.Step{args.Step}
	} else if err := args.Unused(); err != nil {
		return runner.Plan{}, result.Invalid("With steps, each argument goes in its own step.")
	}
	for _, step := range steps {
		if err := act.Check(step); err != nil {
			return runner.Plan{}, err
		}
		if err := step.Unused(); err != nil {
			return runner.Plan{}, result.Invalid("Nothing was done: %v.", err)
		}
	}
	kind := calls.Act
	if len(steps) == 1 && slices.Contains([]string{"accept_dialog", "dismiss_dialog"}, steps[0].Action) {
		kind = calls.Dialog
	}
	return s.announcing(kind, func(c *runner.Call) (result.Object, error) { return s.Acts.Act(c, steps) }), nil
}

func (s *Set) planSkill(args toolspec.SkillArgs) (runner.Plan, error) {
	return s.announcing(calls.Skill, func(c *runner.Call) (result.Object, error) {
		all, problems := s.Skills.Current()
		o, err := skillrun.Run(c, s.Reads.For(c), s.Acts, all[args.Name], args)
		if all[args.Name] == nil && problems != nil {
			o = o.With("message", s.Reads.For(c).Short(fmt.Sprintf("It may be in a file of the skills folder that cannot be used; tell your user. %v", problems)))
		}
		return o, err
	}), nil
}

func (s *Set) planSession(args toolspec.SessionArgs) (runner.Plan, error) {
	switch args.Op {
	case "open":
		// Now, so that the reviewer of a widening sees it.
		task := prose.Mask(s.Masker, args.Task)
		s.Gate.SetTask(func() string { return s.Masker.Text(task, "") })
		return runner.Plan{Run: func(c *runner.Call) (result.Object, error) { return s.opened(c, args.Record) }}, nil
	case "list":
		return s.announcing(calls.Inspect, func(c *runner.Call) (result.Object, error) {
			return s.Reads.For(c).ListTabs().WithText("task", s.Gate.Task()), nil
		}), nil
	}
	plan := s.announcing(calls.Manage, s.closing)
	plan.Then = s.CloseSession
	return plan, nil
}

// opened is the result of open. The agent gets it from ask_human, if the call was held as a widening.
func (s *Set) opened(c *runner.Call, record bool) (result.Object, error) {
	shown := limits.Shown(s.Limits)
	o := result.New(events.StatusOK).With("session", result.Clean{Value: c.Scope().Session}).WithText("mode", string(shown.Mode))
	if shown.Sites != nil {
		o = o.With("sites", result.Clean{Value: shown.Sites})
	}
	if !record {
		return o, nil
	}
	if err := s.Video.Start(c.Context()); err != nil {
		return o, result.Fail("recording_failed", "The session is open, but is not being recorded: %v. Close it and try again, or go on without a video.", err)
	}
	return o, nil
}

// closing is the result of close.
func (s *Set) closing(c *runner.Call) (result.Object, error) {
	o := s.saveProfile(c, result.New(events.StatusOK), true)
	videos, err := s.Video.Finish(c.Context())
	var files []result.Object
	for _, file := range videos {
		files = append(files, read.DescribeArtifact(file))
	}
	if files != nil {
		o = o.With("videos", files)
	}
	if err != nil {
		o = o.With("video_incomplete", err.Error())
	}
	return o, nil
}

// saveProfile comes before a result, so that a login which the agent has heard of survives a kill.
// Only closing waits for large IndexedDB databases.
func (s *Set) saveProfile(c *runner.Call, o result.Object, withLarge bool) result.Object {
	if s.SaveProfile == nil || c.Context().Err() != nil {
		return o
	}
	ctx, cancel := context.WithTimeout(c.Context(), saveLimit)
	defer cancel()
	if err := s.SaveProfile(ctx, withLarge); err != nil {
		return o.With("profile_not_saved", err.Error())
	}
	return o
}
