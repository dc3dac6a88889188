package events

import (
	"slices"
	"time"
)

// EffectKind is a way of affecting the world.
type EffectKind string

// The kinds of effect.
const (
	EffectAction     EffectKind = "action"     // an input to the page
	EffectNavigation EffectKind = "navigation" // a document load in any frame, or one redirect hop
	EffectRequest    EffectKind = "request"    // any request but GET, HEAD and OPTIONS
	EffectConnection EffectKind = "connection" // the first contact with a host and port
	EffectFetch      EffectKind = "fetch"      // a GET that a script sent after a click, has Leaving or may be mocked; only mocks see it, unless it is a write
	EffectWidening   EffectKind = "widening"   // the use of a session that is wider than an earlier one; no rule sees it
)

// VerbDownload is the verb of the action that keeps a file which a page has sent.
const VerbDownload = "download"

// VerbWiden is the verb of a widening.
const VerbWiden = "widen"

// Effect is all that policy and a reviewer know of something about to happen. Its text is masked.
type Effect struct {
	Kinds   []EffectKind `json:"kinds"` // a form post is a navigation and a request
	Verb    string       `json:"verb"`  // the act verb, or "navigate", "request", "connect" or "download"
	Page    Page         `json:"page"`
	Target  *Target      `json:"target,omitempty"`  // of an action on an element or a dialog
	Value   *Value       `json:"value,omitempty"`   // of an action that enters something
	Request *Request     `json:"request,omitempty"` // of a download, and of every kind but an action
	Trigger *Trigger     `json:"trigger,omitempty"` // of traffic sent before an action settled
	Driver  string       `json:"driver,omitempty"`  // the person whose own input this is, or follows, during a takeover
	Session SessionFacts `json:"session"`
	Widens  Limits       `json:"widens,omitzero"` // of a widening: the earlier limits
	// Leaving lists the entered values that the request, or the form that the action submits, takes to a site where they do not belong.
	Leaving []Leaving `json:"leaving,omitempty"`
	// Changed is what the agent has changed on the page and this effect may save, for a write or a click. MoreChanged counts those past MaxChanges.
	Changed     []ChangedField `json:"changed,omitempty"`
	MoreChanged int            `json:"more_changed,omitempty"`
	// Withheld is set during a takeover. The rules see all the facts, but the log holds none that could tell what was typed.
	Withheld bool `json:"withheld,omitempty"`
	// Quiet says that the request can wait unsent. If its rule's scope is ReviewerChooses, nobody is asked: it is Deferred.
	Quiet bool `json:"quiet,omitempty"`
}

// Is reports whether e is of kind k.
func (e Effect) Is(k EffectKind) bool { return slices.Contains(e.Kinds, k) }

// Leaving is a masked value that the agent has entered, on its way to another site.
type Leaving struct {
	Value string   `json:"value"` // its placeholder, or {{secret.NAME}}
	Kind  string   `json:"kind"`  // "email", "card", "secret", ...
	From  []string `json:"from"`  // the sites that it belongs to
	To    string   `json:"to"`
}

// Page is the document that an effect happens in or leaves.
type Page struct {
	URL      string `json:"url"`
	FrameURL string `json:"frame_url,omitempty"` // set when the effect is in a child frame
	Title    string `json:"title,omitempty"`
	Text     string `json:"text,omitempty"`     // the opening of the open dialog or the main content
	Document string `json:"document,omitempty"` // changes with each load
	Visit    int    `json:"visit,omitempty"`    // changes with each load and each change of URL
	Prices   string `json:"prices,omitempty"`   // of a click: the page's last lines that have a price, each with the line before
}

// Target is the element that an action would operate.
type Target struct {
	Tag     string `json:"tag"`
	Type    string `json:"type,omitempty"` // of an input, or of a browser's dialog: "confirm", "prompt", ...
	Role    string `json:"role,omitempty"` // ARIA role
	Name    string `json:"name,omitempty"` // accessible name
	Key     string `json:"key,omitempty"`  // stable key
	Row     string `json:"row,omitempty"`  // the row or card that it is in
	Href    string `json:"href,omitempty"`
	Text    string `json:"text,omitempty"`    // what text_regex searches, before lower-casing
	Context string `json:"context,omitempty"` // what context_regex searches, before lower-casing
	Nearby  string `json:"nearby,omitempty"`  // the visible lines around it
	Form    *Form  `json:"form,omitempty"`
	// Digest is as Field.Digest, of the personal data that is masked in Name, Row and Nearby.
	Digest string `json:"digest,omitempty"`
}

// TagPageTool is the tag of the target that stands for one of a page's own tools. Its Form has the arguments.
const TagPageTool = "page_tool"

// Form is the form that a target belongs to. With no Action, it is the fields around a target that is in none.
type Form struct {
	Method  string  `json:"method"`
	Action  string  `json:"action"`
	Submits bool    `json:"submits,omitempty"` // the action would submit it
	Search  bool    `json:"search,omitempty"`  // its role is search
	Fields  []Field `json:"fields,omitempty"`
}

// Field is one value in a form, a query or a body. Nested JSON names are joined with dots.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Digest is a keyed digest of the real value, the same in every session. It is set if Value is masked or cut short, except for a secret.
	Digest string `json:"digest,omitempty"`
	// Entered says that the value holds text that the agent entered.
	Entered bool `json:"entered,omitempty"`
	// Statement is what the whole value does, as one keyword, if it is SQL and Value is cut short.
	Statement string `json:"statement,omitempty"`
}

// FilePrefix stands before a file's name in the value of a request's field that uploads it.
const FilePrefix = "file: "

// Edit is a field of the page that the agent has changed and that no allowed change has carried yet.
type Edit struct {
	Name         string `json:"name"`            // the field's name, or else its label
	Label        string `json:"label,omitempty"` // its accessible name
	Type         string `json:"type,omitempty"`  // an input's type, or else its role; "password" for any secret
	Autocomplete string `json:"autocomplete,omitempty"`
	Choice       string `json:"choice,omitempty"`   // the option that was picked
	Length       int    `json:"length,omitempty"`   // of its text, in characters
	Emptied      bool   `json:"emptied,omitempty"`  // it had text, and has none now
	Copied       bool   `json:"copied,omitempty"`   // the dialog or the form around it shows the same text, as when a name is typed to confirm
	Personal     bool   `json:"personal,omitempty"` // masking hides some of its text
}

// Cause is what made a page send a request.
type Cause string

// The causes of a request.
const (
	CauseLoad     Cause = "load"     // the agent has given its document no input
	CauseNavigate Cause = "navigate" // the agent asked for its URL
	CauseClick    Cause = "click"    // a click, a key, a choice or any other input but text
	CauseTyping   Cause = "typing"   // text that was entered, a hover or a scroll
	CauseTimer    Cause = "timer"    // none of these: no action was settling
)

// MethodMessage is the method of a request that is one WebSocket message.
const MethodMessage = "MESSAGE"

// Value describes what an action enters, never its text.
type Value struct {
	Kind    string   `json:"kind"` // "text", "password", "key", "option", "file", or a placeholder's kind such as "email" or "secret"
	Length  int      `json:"length"`
	Sites   []string `json:"sites,omitempty"`   // for a placeholder: the sites that its value was seen on
	Files   []string `json:"files,omitempty"`   // for an upload or a download: the names; Length is then in bytes
	Secrets []string `json:"secrets,omitempty"` // the names of the vault's secrets in it
	Digest  string   `json:"digest,omitempty"`  // as Field.Digest, of the personal data that is masked in it
}

// DialogSignIn is the type of the dialog that stands for a site's demand for HTTP authentication.
const DialogSignIn = "sign_in"

// Request is the traffic that an effect would send. A connection has only Host and Port.
type Request struct {
	Method   string  `json:"method,omitempty"`
	URL      string  `json:"url,omitempty"`
	Host     string  `json:"host"`
	Port     int     `json:"port"`
	Path     string  `json:"path,omitempty"` // still percent-encoded
	Type     string  `json:"type,omitempty"` // "document", "fetch", "xhr", "ping", ...
	TopLevel bool    `json:"top_level,omitempty"`
	Redirect bool    `json:"redirect,omitempty"`
	Fields   []Field `json:"fields,omitempty"`
	Unread   string  `json:"unread,omitempty"`  // what part of the body could not be read, if any
	Refused  string  `json:"refused,omitempty"` // why the network guard has already refused it; policy records a block

	ContentType string `json:"content_type,omitempty"` // without its parameters
	PathDigest  string `json:"path_digest,omitempty"`  // as Field.Digest, if Path is masked
	Cause       Cause  `json:"cause,omitempty"`        // empty in logs from before writes had classes, which lack all of these facts
	Edits       []Edit `json:"edits,omitempty"`
	// Pressed names the latest controls and keys that were pressed in its document since a grave write, oldest first. A page may act on them only when it saves.
	Pressed []string `json:"pressed,omitempty"`
	// Fresh says that its document has had no input since it signed the session in, as when an application starts with no new load.
	Fresh bool `json:"fresh,omitempty"`
	// Routine says that a page of the session has sent the like by itself, before it had any input.
	Routine bool `json:"routine,omitempty"`
	// SignedIn says how the session has signed in to the destination's site or the page's: "password", "profile", "takeover", "http" or "link".
	SignedIn string `json:"signed_in,omitempty"`
	// SignedInThere says that it has to the destination's.
	SignedInThere bool `json:"signed_in_there,omitempty"`
	// Tokens says that a form or a write of the destination's origin has had an anti-forgery token in this session.
	Tokens bool `json:"tokens,omitempty"`
	// Public says that the destination has only public addresses.
	Public bool `json:"public,omitempty"`
	// Consent is set if the settings admit the request only when a person does. Addresses are then a private host's.
	Consent   Consent  `json:"consent,omitempty"`
	Addresses []string `json:"addresses,omitempty"`
}

// Consent is what a person may allow although no setting does. It is also the rule id of the hold.
type Consent string

// The kinds of consent.
const (
	ConsentPrivate  Consent = "private-address"
	ConsentDownload Consent = "download"
)

// Consent is that of the effect's request, or "".
func (e Effect) Consent() Consent {
	if e.Request == nil {
		return ""
	}
	return e.Request.Consent
}

// Trigger is the action that was still settling when the page sent something.
type Trigger struct {
	Effect   string  `json:"effect"`
	Verb     string  `json:"verb"`
	Target   *Target `json:"target,omitempty"`   // without Context
	Approval string  `json:"approval,omitempty"` // set if the action had to be approved
	Key      string  `json:"key,omitempty"`      // that was pressed, unless it types a character
	Opener   string  `json:"opener,omitempty"`   // the name of the control whose click brought up the target
	Dialog   string  `json:"dialog,omitempty"`   // the text that came up with the target
}

// SessionFacts is what the session has done so far.
type SessionFacts struct {
	Caller       string            `json:"caller,omitempty"`
	Task         string            `json:"task,omitempty"`          // the agent's words; unverified
	Limits       Limits            `json:"limits,omitzero"`         // its mode and sites, which are within Ceiling
	Ceiling      Limits            `json:"ceiling,omitzero"`        // the operator's, for its caller and its connection
	Flags        []string          `json:"flags,omitempty"`         // security flags seen on any page
	FlaggedSites []string          `json:"flagged_sites,omitempty"` // the sites of those pages
	Actions      int               `json:"actions,omitempty"`
	Navigations  int               `json:"navigations,omitempty"`
	Requests     int               `json:"requests,omitempty"`
	Spent        map[string]string `json:"spent,omitempty"` // decimal sums by currency; "" is an unknown currency
}

// EffectProposed asks policy for a decision.
type EffectProposed struct {
	Effect   Effect    `json:"effect"`
	Deadline time.Time `json:"deadline"` // the browser stops waiting for a decision then
}

// EffectStarted is written, and acknowledged, before the effect happens.
type EffectStarted struct {
	Kinds    []EffectKind `json:"kinds"`
	Verb     string       `json:"verb"`
	URL      string       `json:"url,omitempty"` // of the request, else of the page
	Approval string       `json:"approval,omitempty"`
}

// EffectEnded says whether a started write was sent, and the site's status. Harmless traffic that no rule held has none.
// Any other approved effect has one only if it failed.
type EffectEnded struct {
	Outcome Delivery `json:"outcome"`
	Status  int      `json:"status,omitempty"` // the site's HTTP status; a WebSocket message has none
	Reason  string   `json:"reason,omitempty"` // in the browser's own words
	// PageError says that the status was no error, but the body of the answer or the page then reported one. It comes in a second event, which replaces the first.
	PageError bool `json:"page_error,omitempty"`
}

// Delivery is whether an effect reached its site.
type Delivery string

// The outcomes of a started effect.
const (
	DeliverySent    Delivery = "sent"
	DeliveryNotSent Delivery = "not_sent"
	DeliveryUnknown Delivery = "unknown"
)

// EffectWithdrawn says that the browser gave up an effect that was neither blocked nor refused by a
// person: it is void, superseded or cancelled, or a service did not answer. It will never start.
type EffectWithdrawn struct {
	Reason string `json:"reason"`
}

// Kind implements Payload.
func (EffectProposed) Kind() Kind { return KindEffectProposed }

// Kind implements Payload.
func (EffectStarted) Kind() Kind { return KindEffectStarted }

// Kind implements Payload.
func (EffectEnded) Kind() Kind { return KindEffectEnded }

// Kind implements Payload.
func (EffectWithdrawn) Kind() Kind { return KindEffectWithdrawn }
