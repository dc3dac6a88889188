package legacy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/dragonhead/dragon-head/internal/termtext"
)

// ErrBrokenChain means that a patch has no snapshot before it, or does not apply.
var ErrBrokenChain = errors.New("the chain of states is broken")

// Report is 0.4's summary of an audit file.
type Report struct {
	TotalEvents        int      `json:"total_events"`
	HasRedactedContent bool     `json:"has_redacted_content"`
	StateChain         []object `json:"state_chain"`
	ToolCalls          []object `json:"tool_calls"`
	PolicyDecisions    []object `json:"policy_decisions"`
	HITLEvents         []object `json:"hitl_events"`

	state json.RawMessage
}

// NewReport returns the report of an empty file.
func NewReport() *Report {
	return &Report{StateChain: []object{}, ToolCalls: []object{}, PolicyDecisions: []object{}, HITLEvents: []object{}}
}

// Add takes the next line of a file.
func (r *Report) Add(text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	r.TotalEvents++
	var e struct {
		Type, Action, Decision string
		Timestamp              int64
		Payload, Patch, Args   json.RawMessage
		Hash                   string `json:"state_hash"`
		Tool                   string `json:"tool_name"`
		Rule                   string `json:"rule_id"`
		Event                  string `json:"event_type"`
	}
	if err := json.Unmarshal(text, &e); err != nil {
		return fmt.Errorf("event %d: expected one JSON object a line: %w", r.TotalEvents, err)
	} else if e.Type == "" {
		return fmt.Errorf("event %d has no type", r.TotalEvents)
	}
	redacted := func(text []byte) bool { return bytes.Contains(text, []byte("***")) }
	r.HasRedactedContent = r.HasRedactedContent || redacted(text)
	switch e.Type {
	case "STATE_SNAPSHOT":
		r.state, r.StateChain = e.Payload, append(r.StateChain, object{"state_hash": e.Hash, "timestamp": e.Timestamp, "kind": "snapshot"})
	case "STATE_PATCH":
		patch, err := jsonpatch.DecodePatch(e.Patch)
		if r.state == nil {
			err = errors.New("no snapshot comes before it")
		} else if err == nil {
			r.state, err = patch.Apply(r.state)
		}
		if err != nil {
			return fmt.Errorf("%w at event %d: %w", ErrBrokenChain, r.TotalEvents, err)
		}
		r.StateChain = append(r.StateChain, object{"state_hash": e.Hash, "timestamp": e.Timestamp, "kind": "patch"})
	case "TOOL_CALL":
		r.ToolCalls = append(r.ToolCalls, object{"tool_name": e.Tool, "timestamp": e.Timestamp, "has_redacted_args": redacted(e.Args)})
	case "POLICY_DECISION":
		r.PolicyDecisions = append(r.PolicyDecisions, object{"rule_id": e.Rule, "action": e.Action, "decision": e.Decision, "timestamp": e.Timestamp})
	case "HITL_EVENT":
		r.HITLEvents = append(r.HITLEvents, object{"event_type": e.Event, "timestamp": e.Timestamp})
	}
	return nil
}

// Markdown is the report for a person.
func (r *Report) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# Audit replay\n\n- Events: %d\n- Redacted content: %t\n", r.TotalEvents, r.HasRedactedContent)
	table := func(title string, rows []object, keys ...string) {
		fmt.Fprintf(&b, "\n## %s\n\n| %s |\n|%s\n", title, strings.Join(keys, " | "), strings.Repeat("---|", len(keys)))
		for _, row := range rows {
			for _, key := range keys {
				b.WriteString("| " + strings.NewReplacer("|", `\|`, "<", `\<`, "[", `\[`).Replace(termtext.Line(fmt.Sprint(row[key]), 200)) + " ")
			}
			b.WriteString("|\n")
		}
	}
	table("State chain", r.StateChain, "timestamp", "kind", "state_hash")
	table("Tool calls", r.ToolCalls, "timestamp", "tool_name", "has_redacted_args")
	table("Policy decisions", r.PolicyDecisions, "timestamp", "rule_id", "action", "decision")
	table("Approvals", r.HITLEvents, "timestamp", "event_type")
	return b.String()
}
