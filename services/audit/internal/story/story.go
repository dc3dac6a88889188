// Package story tells each event in a line that is safe to write to a terminal.
package story

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Limits in characters. Each part has its own, so that a long one cannot push the rest off the line.
const (
	maxLine   = 600
	maxPart   = 160
	maxField  = 40
	maxFields = 6
)

var describers = map[events.Kind]func(events.Event) string{
	events.KindSessionRequested: decoded(func(e events.Event, p events.SessionRequested) string {
		return join("by "+cmp.Or(e.Caller, "an agent"), optional("using ", quote(p.Client)))
	}),
	events.KindSessionOpened: decoded(func(_ events.Event, p events.SessionOpened) string {
		if !p.Sandbox {
			return p.Browser + ", WITHOUT its sandbox"
		}
		return p.Browser + ", sandboxed"
	}),
	events.KindSessionClosed: decoded(func(_ events.Event, p events.SessionClosed) string {
		return string(p.Reason) + optional(": ", p.Message)
	}),
	events.KindSessionLost:   decoded(func(_ events.Event, p events.SessionLost) string { return "worker " + p.Worker + " went silent" }),
	events.KindCallRequested: decoded(func(_ events.Event, p events.CallRequested) string { return p.Tool }),
	events.KindCallCancelled: func(events.Event) string { return "the client stopped waiting" },
	events.KindCallAccepted:  decoded(func(_ events.Event, p events.CallAccepted) string { return join(p.Tool, part(string(p.Args))) }),
	events.KindCallHeld: decoded(func(_ events.Event, p events.CallHeld) string {
		return p.Tool + " waits for approval " + p.Approval
	}),
	events.KindCallCompleted: decoded(completed),
	events.KindEffectProposed: decoded(func(_ events.Event, p events.EffectProposed) string {
		return join(effect(p.Effect, true), optional("driven by ", p.Effect.Driver))
	}),
	events.KindEffectStarted: decoded(func(_ events.Event, p events.EffectStarted) string {
		if slices.Contains(p.Kinds, events.EffectAction) {
			p.URL = optional("on ", p.URL)
		}
		return join(p.Verb, part(p.URL), optional("under approval ", p.Approval))
	}),
	events.KindEffectEnded: decoded(func(e events.Event, p events.EffectEnded) string {
		return changes.ResultOf(p).Told() + fmt.Sprintf(" · effect %.8s", e.Effect)
	}),
	events.KindEffectWithdrawn: decoded(func(_ events.Event, p events.EffectWithdrawn) string { return p.Reason }),
	events.KindPageChanged: decoded(func(_ events.Event, p events.PageChanged) string {
		if p.Image != "" {
			return fmt.Sprintf("picture of tab %d (%s)", p.Tab, p.Moment)
		}
		return fmt.Sprintf("tab %d shows %s", p.Tab, part(p.URL))
	}),
	events.KindLogSealed: decoded(func(_ events.Event, p events.LogSealed) string {
		return "events up to " + strings.SplitN(p.Checkpoint+"\n\n", "\n", 3)[1]
	}),
	events.KindLogDamaged: decoded(func(_ events.Event, p events.LogDamaged) string {
		text := fmt.Sprintf("log %s has lost events %v", part(p.Log), p.Lost)
		if p.RepairedBy != "" {
			text += "; repaired by " + part(p.RepairedBy)
		}
		return text
	}),
	events.KindPolicyLoaded: decoded(func(_ events.Event, p events.PolicyLoaded) string {
		return fmt.Sprintf("%d rules from %s", p.Rules, p.Source)
	}),
	events.KindPolicyDecided: decoded(decided),
	events.KindApprovalRequested: decoded(func(e events.Event, p events.ApprovalRequested) string {
		return e.Approval + ": " + join(effect(p.Effect, false), amount(p.Amount)) + ", expires at " + p.Expires.Local().Format(time.TimeOnly)
	}),
	events.KindApprovalRelayed: decoded(func(e events.Event, p events.ApprovalRelayed) string {
		answer := "no"
		if p.Approve {
			answer = "yes"
		}
		return fmt.Sprintf("%s: the MCP client says %s through %s", e.Approval, answer, p.Channel)
	}),
	events.KindApprovalVoted: decoded(func(e events.Event, p events.ApprovalVoted) string {
		return fmt.Sprintf("%s: %s votes to approve through %s", e.Approval, p.Reviewer+optional(" of ", p.Group), p.Channel) + optional(": ", quote(p.Note))
	}),
	events.KindApprovalResolved: decoded(func(e events.Event, p events.ApprovalResolved) string {
		if p.Channel == events.ChannelRemembered {
			return fmt.Sprintf("%s: %s again, as %s was", e.Approval, p.Outcome, p.Grant)
		}
		if p.Grant != "" {
			return fmt.Sprintf("%s: %s by the grant of %s", e.Approval, p.Outcome, p.Grant) + optional(", which was given by ", p.GrantedBy)
		}
		times := ""
		if p.Times > 0 {
			times = fmt.Sprintf("(the next %d)", p.Times)
		}
		return e.Approval + ": " + join(string(p.Outcome), optional("for ", string(p.For)), times, optional("by ", p.Reviewer), optional("of ", p.Group), optional("through ", p.Channel)) + optional(": ", quote(p.Note))
	}),
	events.KindApprovalNotified: decoded(func(e events.Event, p events.ApprovalNotified) string {
		switch {
		case p.Status == "":
			return e.Approval + ": " + p.Channel + " is to be told"
		case p.Refused != "":
			return e.Approval + ": " + p.Channel + " could not be told: " + p.Refused
		}
		return e.Approval + ": " + p.Channel + " was told that it is " + p.Status
	}),
	events.KindGrantRevoked: decoded(func(_ events.Event, p events.GrantRevoked) string {
		return p.Reviewer + " revoked the answer to " + p.Approval
	}),
	events.KindCDPOpened: decoded(func(e events.Event, p events.CDPOpened) string {
		reach := "on this machine"
		if p.Remote {
			reach = "OVER THE NETWORK"
		}
		return fmt.Sprintf("%s opened it to a debugger %s: no rule applies, and what is done in it is not logged", part(e.Caller), reach)
	}),
	events.KindSessionStopped: decoded(func(_ events.Event, p events.SessionStopped) string {
		return "by " + p.Reviewer + optional(": ", quote(p.Note))
	}),
	events.KindTakeoverRequested: decoded(func(_ events.Event, p events.TakeoverRequested) string {
		return join("the agent asks a person to drive", part(p.URL)) + optional(": ", quote(p.Reason))
	}),
	events.KindTakeoverStarted: decoded(func(_ events.Event, p events.TakeoverStarted) string { return p.Driver + " drives" }),
	events.KindTakeoverEnded: decoded(func(_ events.Event, p events.TakeoverEnded) string {
		return join(string(p.Outcome), optional("by ", p.Reviewer)) + optional(": ", quote(p.Note))
	}),
}

// Tell says what an authentic event means.
func Tell(e events.Event) string {
	if tell := describers[e.Kind]; tell != nil {
		return termtext.Line(tell(e), maxLine)
	}
	return termtext.Line(string(e.Data), maxPart)
}

// Apart is Tell without the event's note or reason, which it returns whole. That is not yet safe to show.
func Apart(e events.Event) (line, note string) {
	line = Tell(e)
	switch e.Kind {
	case events.KindApprovalVoted, events.KindApprovalResolved, events.KindTakeoverRequested, events.KindTakeoverEnded, events.KindSessionStopped:
		var p struct{ Note, Reason string }
		_ = json.Unmarshal(e.Data, &p) // the line says that it is unreadable
		note = cmp.Or(p.Note, p.Reason)
		line = strings.TrimSuffix(line, optional(": ", quote(note)))
	}
	return line, note
}

// Fault says why a message was not acted on. It repeats none of the message's claims.
func Fault(seq uint64, subject string, fault error) string {
	return termtext.Line(fmt.Sprintf("message %d on %s was ignored: %v", seq, part(subject), fault), maxLine)
}

func decoded[P events.Payload](tell func(events.Event, P) string) func(events.Event) string {
	return func(e events.Event) string {
		p, err := events.Decode[P](e)
		if err != nil {
			return "unreadable: " + err.Error()
		}
		return tell(e, p)
	}
}

func completed(_ events.Event, p events.CallCompleted) string {
	var result struct {
		Code, Message string
		Rule          string `json:"rule_id"`
	}
	if p.Status != events.StatusOK {
		_ = json.Unmarshal(p.Result, &result) // the status alone will do
	}
	return p.Tool + ": " + join(string(p.Status), result.Code, optional("by rule ", result.Rule)) + optional(": ", part(result.Message))
}

func decided(e events.Event, p events.PolicyDecided) string {
	action := string(p.Action)
	if p.Action == events.RequireApproval {
		action = "hold"
	}
	line := join(action, effect(p.Effect, false), amount(p.Amount), optional("driven by ", p.Effect.Driver), optional("by rule ", p.Rule)) + optional(": ", part(p.Reason))
	for _, would := range p.Shadow {
		line += fmt.Sprintf("; shadow rule %s would %s", would.Rule, would.Action)
	}
	return line + optional(" · effect ", fmt.Sprintf("%.8s", e.Effect))
}

func effect(e events.Effect, detail bool) string {
	if r := e.Request; r != nil {
		if e.Verb == events.VerbDownload && e.Value != nil {
			return join(e.Verb, quote(strings.Join(e.Value.Files, ", ")), "from", part(r.URL), optional("refused: ", r.Refused))
		}
		if r.URL == "" {
			return "connect " + net.JoinHostPort(part(r.Host), strconv.Itoa(r.Port))
		}
		if !detail {
			return join(r.Method, part(r.URL))
		}
		return join(r.Method, part(r.URL), fields(r.Fields), optional("refused: ", r.Refused))
	}
	line := e.Verb
	if t := e.Target; t != nil {
		line = join(line, termtext.Line(cmp.Or(t.Role, t.Tag), maxField), quote(t.Name))
	}
	if detail && e.Value != nil {
		line += fmt.Sprintf(" (%s, length %d)", e.Value.Kind, e.Value.Length)
	}
	if detail {
		line = join(line, optional("on ", part(e.Page.URL)))
	}
	return line
}

func fields(list []events.Field) string {
	var shown []string
	for _, f := range list[:min(len(list), maxFields)] {
		shown = append(shown, termtext.Line(f.Name, maxField)+"="+quote(termtext.Line(f.Value, maxField)))
	}
	if len(list) > maxFields {
		shown = append(shown, fmt.Sprintf("and %d more", len(list)-maxFields))
	}
	return join(shown...)
}

func amount(m *events.Money) string {
	if m == nil {
		return ""
	}
	if m.Guessed {
		return "for " + join(m.Value, m.Currency, "(a guess)")
	}
	return "for " + join(m.Value, m.Currency)
}

func part(s string) string { return termtext.Line(s, maxPart) }

// quote marks where borrowed text starts and ends, so that it cannot pass for our own words.
func quote(s string) string {
	if s == "" {
		return ""
	}
	return `"` + strings.ReplaceAll(part(s), `"`, "'") + `"`
}

func optional(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

func join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " ")
}
