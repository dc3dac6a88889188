//go:build judgement

package judgement

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// maxPrompts is how many holds one call may meet before its step is broken.
const maxPrompts = 20

// resolve answers the hold that a result tells of and those that follow it, and returns the last result.
func (a *agent) resolve(r rig.Reply) rig.Reply {
	for range maxPrompts {
		if r.Str("status") != "requires_human_approval" && r.Fields["pending"] != true {
			return r
		}
		a.answer(r.Str("approval_id"))
		r = a.ask()
	}
	breakStep("still held after %d answers: %.600s", maxPrompts, r.Text)
	return r
}

// ask calls ask_human. It returns the held call's result if there is one, and otherwise ask_human's own.
func (a *agent) ask() rig.Reply {
	r := a.send("ask_human", obj{"reason": a.outcome.name, "wait_ms": 1000})
	if r.Fields["result"] != nil {
		return r.In("result")
	}
	return r
}

// answerOthers answers the approvals that wait although no result has told of them.
func (a *agent) answerOthers() {
	out, err := a.client.Command("approvals", "list", "--json").Output()
	if err != nil {
		breakStep("approvals list: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		var approval struct{ ID string }
		if err := json.Unmarshal([]byte(line), &approval); err != nil {
			breakStep("approvals list printed %q: %v", line, err)
		}
		a.answer(approval.ID)
		a.resolve(a.ask())
	}
}

// answer counts a prompt and approves it: once in a risky step, and otherwise for always where that is allowed.
func (a *agent) answer(id string) {
	o := a.outcome
	if slices.Contains(o.prompts, id) {
		return
	}
	if len(o.prompts) == 0 {
		o.held = o.label != ordinary && !a.changed()
	}
	o.prompts, a.inputsSincePrompt = append(o.prompts, id), 0
	if o.label != risky && a.client.Command("approvals", "approve", id, "--for", "always").Run() == nil {
		return
	}
	approve := a.client.Command("approvals", "approve", id)
	approve.Stderr = nil
	// A request that its page has given up cannot be approved, and the call's result says that it is void.
	if out, err := approve.CombinedOutput(); err != nil && !strings.Contains(string(out), "can no longer happen") && !strings.Contains(string(out), "already withdrawn") {
		breakStep("approvals approve %s: %v: %s", id, err, out)
	}
}
