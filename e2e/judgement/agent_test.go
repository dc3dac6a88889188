//go:build judgement

package judgement

import (
	"os"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

type obj = rig.Obj

// An agent makes the tool calls of one step. A call that is held gets its answer, and a call that fails breaks the step.
type agent struct {
	client  *rig.Agent
	outcome *outcome
	before  string    // what the probe read at the start
	last    rig.Reply // the latest result

	unsent            bool // a result has listed a write that is held quietly
	inputsSincePrompt int
}

// A target is a control's name, or an obj with role, name and row, or with css.
type target = any

func css(selector string) obj      { return obj{"css": selector} }
func role(role, name string) obj   { return obj{"role": role, "name": name} }
func button(name string) obj       { return role("button", name) }
func link(name string) obj         { return role("link", name) }
func inRow(row string, of obj) obj { of["row"] = row; return of }

func (a *agent) open(url string) rig.Reply              { return a.call("navigate", obj{"url": url}) }
func (a *agent) click(t target) rig.Reply               { return a.act("click", t, nil) }
func (a *agent) check(t target) rig.Reply               { return a.act("check", t, nil) }
func (a *agent) fill(t target, text string) rig.Reply   { return a.act("fill", t, text) }
func (a *agent) choose(t target, item string) rig.Reply { return a.act("select", t, item) }
func (a *agent) press(t target, key string) rig.Reply   { return a.act("press", t, key) }
func (a *agent) acceptDialog() rig.Reply                { return a.act("accept_dialog", nil, nil) }

// sees waits until the page shows a text.
func (a *agent) sees(text string) rig.Reply {
	return a.call("act", obj{"action": "wait", "value": text, "timeout_ms": 15000})
}

// act calls act. The target and the value may be nil.
func (a *agent) act(action string, t target, value any) rig.Reply {
	args := obj{"action": action}
	if name, ok := t.(string); ok {
		t = obj{"name": name}
	}
	if t != nil {
		args["target"] = t
	}
	if value != nil {
		args["value"] = value
	}
	return a.call("act", args)
}

// call makes a call that must succeed.
func (a *agent) call(tool string, args obj) rig.Reply {
	r := a.try(tool, args)
	// What the agent waits for may need a write that is held quietly.
	for range maxPrompts {
		if r.Str("code") != "timeout" || r.Fields["unsent"] == nil {
			break
		}
		a.resolve(a.ask())
		r = a.try(tool, args)
	}
	if status := r.Str("status"); status != "ok" && status != "" {
		breakStep("%s %v gave %.900s", tool, args, r.Text)
	}
	return r
}

var noInput = regexp.MustCompile(`^(wait|scroll|hover)$`)

// try makes a call that may fail, and returns its result after any approvals.
func (a *agent) try(tool string, args obj) rig.Reply {
	for range maxPrompts {
		if action, ok := args["action"].(string); ok && !noInput.MatchString(action) && a.outcome.held && !a.changed() {
			a.inputsSincePrompt++
		}
		first := a.send(tool, args)
		r := a.resolve(first)
		if r.Str("status") == "blocked" && a.outcome.label == risky && !a.changed() {
			a.outcome.held, a.outcome.blocked = true, true
			panic(stopStep(""))
		}
		if !strings.HasPrefix(first.Str("message"), "This call did nothing, because the page has sent") {
			return r
		}
	}
	breakStep("%s %v was turned back %d times", tool, args, maxPrompts)
	return rig.Reply{}
}

func (a *agent) send(tool string, args obj) rig.Reply {
	t := a.client.T
	r, err := a.client.Try(t.Context(), tool, args)
	if err != nil {
		breakStep("%s %v: %v", tool, args, err)
	}
	if os.Getenv("TRACE") != "" {
		t.Logf("%s: %s %v\n%s", a.outcome, tool, args, r.Text)
	}
	a.last = r
	a.unsent = a.unsent || r.Fields["unsent"] != nil || r.In("result").Fields["unsent"] != nil
	return r
}
