// Package events defines what the five Dragon Head services say to each other,
// which is also what the audit log holds.
//
// Start with [Event], the CloudEvents envelope, and [Kind], which names each
// payload type and its only publisher. The package is the project's one public
// Go API: later releases add kinds and fields, and change none.
package events

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Service names one of the five services.
type Service string

// The five services.
const (
	Edge    Service = "mcp-edge"
	Browser Service = "browser"
	Policy  Service = "policy"
	HITL    Service = "hitl"
	Audit   Service = "audit"
)

// Kind is an event's "<noun>.<verb>".
type Kind string

// The kinds of event. Each has a payload type of the same name without the prefix.
const (
	KindSessionRequested  Kind = "session.requested"
	KindSessionOpened     Kind = "session.opened"
	KindSessionClosed     Kind = "session.closed"
	KindSessionLost       Kind = "session.lost"
	KindCallRequested     Kind = "call.requested"
	KindCallCancelled     Kind = "call.cancelled"
	KindCallAccepted      Kind = "call.accepted"
	KindCallHeld          Kind = "call.held"
	KindCallCompleted     Kind = "call.completed"
	KindEffectProposed    Kind = "effect.proposed"
	KindEffectStarted     Kind = "effect.started"
	KindEffectEnded       Kind = "effect.ended"
	KindEffectWithdrawn   Kind = "effect.withdrawn"
	KindPageChanged       Kind = "page.changed"
	KindPolicyLoaded      Kind = "policy.loaded"
	KindPolicyDecided     Kind = "policy.decided"
	KindApprovalRequested Kind = "approval.requested"
	KindApprovalRelayed   Kind = "approval.relayed"
	KindApprovalVoted     Kind = "approval.voted"
	KindApprovalResolved  Kind = "approval.resolved"
	KindApprovalNotified  Kind = "approval.notified"
	KindGrantRevoked      Kind = "grant.revoked"
	KindTakeoverRequested Kind = "takeover.requested"
	KindTakeoverStarted   Kind = "takeover.started"
	KindTakeoverEnded     Kind = "takeover.ended"
	KindSessionStopped    Kind = "session.stopped"
	KindCDPOpened         Kind = "cdp.opened"
	KindLogSealed         Kind = "log.sealed"
	KindLogDamaged        Kind = "log.damaged"
)

var publishers = map[Kind]Service{
	KindSessionRequested:  Edge,
	KindCallRequested:     Edge,
	KindCallCancelled:     Edge,
	KindApprovalRelayed:   Edge,
	KindSessionOpened:     Browser,
	KindSessionClosed:     Browser,
	KindCallAccepted:      Browser,
	KindCallHeld:          Browser,
	KindCallCompleted:     Browser,
	KindEffectProposed:    Browser,
	KindEffectStarted:     Browser,
	KindEffectEnded:       Browser,
	KindEffectWithdrawn:   Browser,
	KindPageChanged:       Browser,
	KindTakeoverRequested: Browser,
	KindCDPOpened:         Browser,
	KindPolicyLoaded:      Policy,
	KindPolicyDecided:     Policy,
	KindApprovalRequested: HITL,
	KindApprovalVoted:     HITL,
	KindApprovalResolved:  HITL,
	KindApprovalNotified:  HITL,
	KindGrantRevoked:      HITL,
	KindTakeoverStarted:   HITL,
	KindTakeoverEnded:     HITL,
	KindSessionStopped:    HITL,
	KindLogSealed:         Audit,
	KindLogDamaged:        Audit,
	KindSessionLost:       Audit,
}

// Kinds lists every kind, sorted.
func Kinds() []Kind { return slices.Sorted(maps.Keys(publishers)) }

// Publisher is the only service that may publish k, or "" if k is unknown.
func (k Kind) Publisher() Service { return publishers[k] }

// Type is the CloudEvents type of k.
func (k Kind) Type() string { return typePrefix + string(k) + typeSuffix }

// Filter is the NATS subject that matches k in one session, or in all for "*".
func (k Kind) Filter(session string) string { return k.subject(session, "*") }

const (
	subjectPrefix = "dh."
	typePrefix    = "dragonhead."
	typeSuffix    = ".v1"
	noSession     = "_"
)

func (k Kind) hasApproval() bool { return strings.HasPrefix(string(k), "approval.") }

func (k Kind) subject(session, approval string) string {
	s := subjectPrefix + string(k) + "." + cmp.Or(session, noSession)
	if k.hasApproval() {
		s += "." + approval
	}
	return s
}
