// Package legacy writes and replays the audit format of Dragon Head 0.4.
package legacy

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

type object = map[string]any

// Lines gives the 0.4 events that an event stands for, each ending in a line break.
// They depend on nothing else, so that a writer can make the same bytes again after a crash.
func Lines(e events.Event) []byte {
	var out []byte
	for _, o := range translate(e) {
		o["timestamp"] = e.Time.UnixMilli()
		text, _ := json.Marshal(o) // decoded JSON and strings
		out = append(append(out, text...), '\n')
	}
	return out
}

func translate(e events.Event) []object {
	switch e.Kind {
	case events.KindSessionOpened: // so that any patch has a snapshot before it
		return []object{snapshot(e, "", []any{})}
	case events.KindCallAccepted:
		p, _ := events.Decode[events.CallAccepted](e)
		return toolCalls(p)
	case events.KindCallCompleted:
		p, _ := events.Decode[events.CallCompleted](e)
		return append(transforms(p.Plugins), states(e, p.Reply)...)
	case events.KindPolicyDecided:
		p, _ := events.Decode[events.PolicyDecided](e)
		o := object{"type": "POLICY_DECISION", "rule_id": cmp.Or(p.Rule, "unnamed-policy-rule"), "action": p.Effect.Verb, "decision": p.Action}
		if p.Effect.Is(events.EffectNavigation) && p.Effect.Request != nil {
			o["destination_fingerprint"] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(p.Effect.Request.URL)))
		} else if p.Effect.Is(events.EffectConnection) && p.Action == events.Allow {
			return nil
		}
		return append([]object{o}, verdicts(p)...)
	case events.KindApprovalRequested:
		p, _ := events.Decode[events.ApprovalRequested](e)
		return []object{{"type": "HITL_EVENT", "event_type": "request", "reason": "rule " + p.Rule, "user_id": nil}}
	case events.KindApprovalResolved:
		p, _ := events.Decode[events.ApprovalResolved](e)
		if p.Outcome == events.Deferred {
			return nil // nobody was asked, and nobody refused
		}
		o := object{"type": "HITL_EVENT", "event_type": "rejected", "reason": fmt.Sprintf("%s through %s", p.Outcome, cmp.Or(p.Channel, "no channel")), "user_id": nil}
		if p.Outcome == events.Approved {
			o["event_type"] = "approved"
		}
		if p.Reviewer != "" {
			o["user_id"] = p.Reviewer
		}
		return []object{o}
	case events.KindSessionClosed:
		if p, _ := events.Decode[events.SessionClosed](e); p.Reason == events.CloseCrashed {
			return []object{{"type": "BROWSER_RESTART", "reason": string(p.Reason), "restart_count": p.Restarts}}
		}
	}
	return nil
}

type step struct {
	Action string
	ID     *int64  `json:"target_id"`
	Key    *string `json:"target_stable_key"`
}

func toolCalls(p events.CallAccepted) (calls []object) {
	var args struct {
		step
		Steps  []step
		URL    string
		Skill  string `json:"skill_name"`
		Params object
	}
	_ = json.Unmarshal(p.Args, &args) // what does not fit is left out
	call := func(name string, args object) {
		calls = append(calls, object{"type": "TOOL_CALL", "tool_name": name, "args": args})
	}
	switch p.Tool {
	case "navigate":
		destination := args.URL[:strings.IndexAny(args.URL+"?", "?#")] // without its query and fragment
		call("navigate", object{"destination": destination})
	case "run_skill":
		call("run_skill", object{"skill_name": args.Skill, "params": args.Params})
	case "verify":
		call("verify_text", object{"target_id": args.ID, "stable_key": args.Key, "expected_text": "***"})
	case "act":
		if len(args.Steps) == 0 {
			args.Steps = []step{args.step}
		}
		for _, s := range args.Steps {
			call("act", object{"target_id": s.ID, "stable_key": s.Key, "action": s.Action, "value": "***"})
		}
	}
	return calls
}

func snapshot(e events.Event, title string, children []any) object {
	return object{"type": "STATE_SNAPSHOT", "state_hash": fmt.Sprintf("%x", sha256.Sum256(e.Data)), "page_instance_id": e.ID,
		"payload": object{"role": "#document", "label": title, "children": children}}
}

// states records what the agent was shown: a page as a snapshot, and changes as a patch that appends them.
func states(e events.Event, reply events.Reply) []object {
	var r struct {
		Title, Page, Changes string
		Replayed             bool
		Marks                []any
		Elements             []any `json:"interactive_elements"`
	}
	_ = json.Unmarshal(reply.Result, &r) // what does not fit is left out
	switch {
	case r.Replayed:
	case reply.Image != "":
		return []object{{"type": "VISUAL_CAPTURE", "trigger": "get_visual", "marks_count": len(r.Marks)}}
	case r.Elements != nil:
		return []object{snapshot(e, r.Title, r.Elements)}
	case r.Page != "":
		return []object{snapshot(e, r.Title, []any{object{"role": "text", "label": r.Page}})}
	case r.Changes != "":
		return []object{{"type": "STATE_PATCH", "state_hash": fmt.Sprintf("%x", sha256.Sum256(e.Data)), "page_instance_id": e.ID,
			"patch": []object{{"op": "add", "path": "/children/-", "value": object{"role": "text", "label": r.Changes}}}}}
	}
	return nil
}
