package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// admitted is false for traffic that the network guard has refused, whatever policy then says.
func admitted(e events.Effect) bool { return e.Request == nil || e.Request.Refused == "" }

// NoWayRound is what an agent is told of a rule that gives no reason.
const NoWayRound = "Only the operator can change that: do not look for a way round"

func blocked(d events.Decision, e events.Effect) *result.Failure {
	rule, message := d.Rule, fmt.Sprintf("Blocked by rule %q. %s", d.Rule, sentence(cmp.Or(d.Reason, NoWayRound)))
	if !admitted(e) {
		rule, message = events.NetworkRule, "Blocked: "+sentence(e.Request.Refused)
	}
	incidental := d.Has(events.SignTelemetry) || d.Has(events.SignTracker) || d.Rule == events.SitesRule && d.Has(events.SignOwnTraffic)
	return (&result.Failure{Status: events.StatusBlocked, Message: message, Incidental: incidental}).With("rule_id", result.Clean{Value: rule})
}

func sentence(s string) string {
	if last := s[len(s)-1]; last == '.' || last == '!' || last == '?' {
		return s
	}
	return s + "."
}

// refusal is how a hold that was not approved ends.
func (h *Hold) refusal() *result.Failure {
	f := &result.Failure{Status: events.StatusVoid, Message: "The held action was withdrawn and not done: " + cmp.Or(h.end.withdrawn, "its session ended") + "."}
	switch h.end.outcome {
	case events.Rejected:
		f = &result.Failure{Status: events.StatusRejected, Message: "A person rejected it, so it was not done. Do not try again unless your user asks."}
		if h.end.remembered {
			f.Message = "A person has already rejected this, so nobody was asked and it was not done. Only a reviewer can lift that."
		}
	case events.Expired:
		f = &result.Failure{Status: events.StatusExpired, Message: "Nobody decided in time, so it was not done. Trying again asks again."}
	}
	f = f.With("approval_id", result.Clean{Value: h.ID}).With("rule_id", result.Clean{Value: h.Decision.Rule})
	if h.end.note != "" {
		f = f.With("note", h.end.note)
	}
	return f
}

// failed is the end of a started effect that could not be carried out. A failure's message may hold unmasked text, so only its code is used.
func failed(err error) events.EffectEnded {
	f, known := errors.AsType[*result.Failure](err)
	switch {
	case !known:
		return events.EffectEnded{Outcome: events.DeliveryUnknown, Reason: "the browser failed while doing it"}
	case f.Status == events.StatusVoid:
		return events.EffectEnded{Outcome: events.DeliveryNotSent, Reason: "the page had given it up"}
	case slices.Contains([]string{"covered", "disabled", "not_visible", "stale_target"}, f.Code):
		return events.EffectEnded{Outcome: events.DeliveryNotSent, Reason: "its target could not be reached (" + f.Code + ")"}
	}
	return events.EffectEnded{Outcome: events.DeliveryUnknown, Reason: "it failed partway (" + cmp.Or(f.Code, string(f.Status)) + ")"}
}

// Terms describes the hold to the agent.
func (h *Hold) Terms() result.Object {
	o := result.Object{}.With("approval_id", result.Clean{Value: h.ID}).With("rule_id", result.Clean{Value: h.Decision.Rule})
	if terms := h.Decision.Terms; terms != nil {
		o = o.With("scope", result.Clean{Value: terms.Scope})
	}
	if h.Decision.Class != "" {
		o = o.With("class", result.Clean{Value: h.Decision.Class})
	}
	if h.Decision.Projection != nil {
		o = o.With("outcome_projection", result.Clean{Value: h.Decision.Projection})
	}
	return o
}

func (g *Gate) policyUnavailable() *result.Failure {
	return result.Fail("policy_unavailable", "Nothing was done: the policy service gave no decision within %v. Ask the operator to start it, then try again.", g.answerLimit)
}

// LogUnavailable is the failure of a call that the log would not record.
func LogUnavailable(err error) *result.Failure {
	return result.Fail("log_unavailable", "Nothing was done, because it could not be recorded: %v. Ask the operator to check NATS and its disk, then try again.", err)
}

// ErrCancelled is the failure of a call that its client has cancelled.
var ErrCancelled = result.Fail("cancelled", "The call was cancelled.")

// Cancelled is the failure of a call whose context ended before it did anything.
func Cancelled(ctx context.Context) *result.Failure {
	if f, ok := errors.AsType[*result.Failure](context.Cause(ctx)); ok {
		return f
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return result.Fail("timeout", "The call ran out of time. Read the page to see where it stands.")
	}
	return ErrCancelled
}
