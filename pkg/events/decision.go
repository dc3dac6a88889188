package events

import (
	"slices"
	"time"
)

// Action is what a rule decides.
type Action string

// The decisions.
const (
	Allow           Action = "allow"
	Block           Action = "block"
	RequireApproval Action = "require_human_approval"
	Mock            Action = "mock" // the request is answered in the site's place, and not sent
)

// Response is a mock's answer.
type Response struct {
	Status      int    `json:"status"`
	ContentType string `json:"content_type"`
	Body        string `json:"body,omitempty"`
}

// NetworkRule is the rule id of a block by the network guard (Request.Refused).
const NetworkRule = "navigation-network-policy"

// The rule ids of decisions by a session's limits.
const (
	ReadOnlyRule = "session-read-only"
	SitesRule    = "session-sites"
	WideningRule = "session-widening"
)

// PolicyLoaded records the rule set in force from here on.
type PolicyLoaded struct {
	Digest string `json:"digest"`
	Source string `json:"source"` // a file's path, or "defaults"
	Rules  int    `json:"rules"`
	// Guards judge after the rules, in this order. Digest covers them too.
	Guards []Guard `json:"guards,omitempty"`
}

// Guard is a pack's rules, or a plugin, that can make decisions stricter.
type Guard struct {
	Name    string `json:"name"` // "pack:" and its name, or "plugin:" and its id
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// PolicyDecided allows, blocks or holds a proposed effect. It repeats the facts, so that its signature covers them.
type PolicyDecided struct {
	Decision
	Effect Effect `json:"effect"`
}

// Decision is what the rules make of an effect.
type Decision struct {
	Action  Action `json:"action"`
	Rule    string `json:"rule,omitempty"` // empty if no rule matched
	Reason  string `json:"reason,omitempty"`
	RuleSet string `json:"rule_set"`        // PolicyLoaded.Digest
	Class   Class  `json:"class,omitempty"` // of a write
	Signs   []Sign `json:"signs,omitempty"` // why it has that class; for a held action, what its target says that it does
	Amount  *Money `json:"amount,omitempty"`
	// AmountShown says that Amount is what the page showed, and is not in the request. All that one click sends may have it.
	AmountShown bool             `json:"amount_shown,omitempty"`
	Projection  *Projection      `json:"projection,omitempty"`
	Terms       *ApprovalTerms   `json:"terms,omitempty"` // with RequireApproval
	Shadow      []ShadowDecision `json:"shadow,omitempty"`
	Plugins     []PluginVerdict  `json:"plugins,omitempty"` // of each that was asked
	// Response is set with Mock, and with a hold for a consent that a mock lies behind. The request is then never sent.
	Response *Response `json:"response,omitempty"`
	// MocksReads says of a connection that a mock may answer the host's plain GETs, so that each must be proposed.
	MocksReads bool `json:"mocks_reads,omitempty"`
}

// Has reports whether the decision has a sign.
func (d Decision) Has(name SignName) bool {
	return slices.ContainsFunc(d.Signs, func(s Sign) bool { return s.Name == name })
}

// Class is how much harm a write can do.
type Class string

// The classes of write.
const (
	Harmless Class = "harmless"
	Change   Class = "change"
	Grave    Class = "grave"
)

// Sign is one reason for a write's class.
type Sign struct {
	Name SignName `json:"name"`
	Text string   `json:"text,omitempty"` // what was seen, in words; it may quote the page
	// OfClick says that it was seen in the click or its dialog, and not in the request. All that the click sends has it.
	OfClick bool `json:"of_click,omitempty"`
	// OfEdits says that it was seen in what the agent entered or changed. All that carries those edits has it.
	OfEdits bool `json:"of_edits,omitempty"`
}

// SignName is what a sign says that a write does.
type SignName string

// The signs of a grave write.
const (
	SignPays      SignName = "pays"
	SignDeletes   SignName = "deletes"
	SignAccess    SignName = "changes_access"
	SignRuns      SignName = "runs_code"
	SignInstalls  SignName = "installs"
	SignMessages  SignName = "sends_message"
	SignConfirmed SignName = "confirmed"
	SignLeaves    SignName = "leaves_site"
	SignTracker   SignName = "tracker" // only beside SignLeaves
)

// The signs of a change.
const (
	SignUnknown  SignName = "not_known_harmless"
	SignUnread   SignName = "unread"
	SignPersonal SignName = "personal_data"
	SignGet      SignName = "changing_get"
)

// The signs of a harmless write.
const (
	SignOwnTraffic  SignName = "own_traffic"
	SignSignIn      SignName = "sign_in"
	SignQuery       SignName = "query"
	SignTelemetry   SignName = "telemetry"
	SignNoAuthority SignName = "no_authority"
)

// PluginVerdict is what a before_act plugin made of an effect.
type PluginVerdict struct {
	Plugin string `json:"plugin"`
	Action Action `json:"action"`
	Reason string `json:"reason,omitempty"`
	Failed bool   `json:"failed,omitempty"` // the block is for a fault, which Reason names
}

// ShadowDecision is what a rule in shadow mode would have decided.
type ShadowDecision struct {
	Rule   string `json:"rule"`
	Action Action `json:"action"`
}

// Money is an exact amount.
type Money struct {
	Value    string `json:"value"`              // a decimal such as "1234.5"
	Currency string `json:"currency,omitempty"` // ISO 4217, if known
	// Guessed says that it was read from the text near a button, and is in neither the request, the form nor the button.
	Guessed bool `json:"guessed,omitempty"`
}

// Projection is the result of a rule's outcome_projector.
type Projection struct {
	Amount *float64 `json:"projected_amount"`
	Risk   string   `json:"risk_level"` // "low", "medium", "high" or "critical"
}

// ApprovalTerms say how long a request waits and how far its approval reaches.
type ApprovalTerms struct {
	Scope     ApprovalScope `json:"scope"`
	ScopeMS   int64         `json:"scope_ms,omitempty"` // with Timeboxed
	ExpiresMS int64         `json:"expires_ms"`
	Approvers []string      `json:"approvers,omitempty"` // who may answer; none means any reviewer
	Quorum    int           `json:"quorum,omitempty"`    // how many must approve, if more than one
}

// Restricted reports whether the terms ask for more than any one reviewer.
func (t *ApprovalTerms) Restricted() bool { return t != nil && (len(t.Approvers) > 0 || t.Quorum > 1) }

// Admits reports whether a reviewer may answer.
func (t *ApprovalTerms) Admits(reviewer string, aliases ...string) bool {
	return t == nil || len(t.Approvers) == 0 || Lists(t.Approvers, reviewer, aliases...)
}

// Counted reports whether each of the approvers is one person, so that no more than they can vote.
func (t *ApprovalTerms) Counted() bool {
	return len(t.Approvers) > 0 && !slices.ContainsFunc(t.Approvers, IsGroup)
}

// ApprovalScope says whether an approval also covers repeats of the same action.
type ApprovalScope string

// The scopes.
const (
	ActionOnly      ApprovalScope = "action_only"      // one use
	UntilNavigation ApprovalScope = "until_navigation" // until the page's URL changes
	Timeboxed       ApprovalScope = "timeboxed"        // for ScopeMS, in the same document
	ReviewerChooses ApprovalScope = "reviewer_chooses" // as far as ApprovalResolved.For says
)

// Reach is how far a reviewer lets an approval reach.
type Reach string

// The reviewer's choices.
const (
	ForOnce    Reach = "once"    // this write
	ForSession Reach = "session" // its shape, in this session
	ForAlways  Reach = "always"  // its shape, for this caller, until revoked
	ForSite    Reach = "site"    // every change on its origin, for this caller, until revoked
)

// Choice is how far a reviewer lets an approval reach. The zero value is once.
type Choice struct {
	For   Reach `json:"for,omitempty"`
	Times int   `json:"times,omitempty"` // with ForSession: how many later writes it covers; 0 is any number
}

// ApprovalRequested puts a held effect before the reviewers.
type ApprovalRequested struct {
	Decision
	Effect  Effect    `json:"effect"`
	Expires time.Time `json:"expires"`
}

// ApprovalRelayed passes on an answer given in the MCP client. It counts only if hitl's own settings allow that channel.
type ApprovalRelayed struct {
	Approve bool   `json:"approve"`
	Channel string `json:"channel"` // ChannelAskHuman or ChannelElicitation
	Choice
}

// ApprovalVoted is one reviewer's approval of a request that needs several.
type ApprovalVoted struct {
	Reviewer string `json:"reviewer"`
	Account  string `json:"account,omitempty"` // at the identity provider; it has one vote, whatever its address becomes
	Group    string `json:"group,omitempty"`   // as in ApprovalResolved
	Channel  string `json:"channel"`
	Note     string `json:"note,omitempty"`
}

// ApprovalResolved is the one outcome of an approval. When an earlier answer
// already covers the effect, it comes with Grant set and no ApprovalRequested. Nor is a driver asked about their own input.
type ApprovalResolved struct {
	Outcome  Outcome `json:"outcome"`
	Reviewer string  `json:"reviewer,omitempty"`
	Channel  string  `json:"channel,omitempty"`
	Note     string  `json:"note,omitempty"`
	Grant    string  `json:"grant,omitempty"` // the earlier approval
	// GrantedBy is who gave that, if it was for always or for a site, and so may be in another log.
	GrantedBy string `json:"granted_by,omitempty"`
	// Group is the entry, such as "group:finance", by which the reviewer may answer. With a quorum, each vote has its own.
	Group string `json:"group,omitempty"`
	Choice
}

// The channels that an answer can come through.
const (
	ChannelCLI         = "cli"
	ChannelConsole     = "console"
	ChannelSlack       = "slack"
	ChannelAskHuman    = "ask_human"
	ChannelElicitation = "elicitation"
	ChannelTakeover    = "takeover"   // the driver's own input
	ChannelGrant       = "grant"      // an earlier approval
	ChannelRemembered  = "remembered" // an earlier rejection
)

// GrantRevoked ends a remembered approval or rejection.
type GrantRevoked struct {
	Approval string `json:"approval"`
	Reviewer string `json:"reviewer"`
}

// Outcome is how an approval ended.
type Outcome string

// The outcomes of an approval.
const (
	Approved  Outcome = "approved"
	Rejected  Outcome = "rejected"
	Expired   Outcome = "expired"
	Withdrawn Outcome = "withdrawn" // the effect was withdrawn or its session ended
	Deferred  Outcome = "deferred"  // the effect was Quiet and no earlier answer covers it; nobody was asked, and it may be proposed again
)

// Kind implements Payload.
func (PolicyLoaded) Kind() Kind { return KindPolicyLoaded }

// Kind implements Payload.
func (PolicyDecided) Kind() Kind { return KindPolicyDecided }

// Kind implements Payload.
func (ApprovalRequested) Kind() Kind { return KindApprovalRequested }

// Kind implements Payload.
func (ApprovalRelayed) Kind() Kind { return KindApprovalRelayed }

// Kind implements Payload.
func (ApprovalResolved) Kind() Kind { return KindApprovalResolved }

// Kind implements Payload.
func (ApprovalVoted) Kind() Kind { return KindApprovalVoted }

// Kind implements Payload.
func (GrantRevoked) Kind() Kind { return KindGrantRevoked }
