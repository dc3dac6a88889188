// Package changes rebuilds from the log what agents changed, how each change ended, and who allowed it.
//
// A [Fold] takes one log's events in order and does no I/O. The console, the terminal and the report all show its [Record]s.
package changes

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Record is one write, or one other effect that needed approval. Its text is masked, and may come from a page, an agent or a reviewer.
type Record struct {
	Time    time.Time `json:"time"` // when it was done or refused, or else when it was held
	Session string    `json:"session"`
	Caller  string    `json:"caller,omitempty"`
	Task    string    `json:"task,omitempty"`   // the agent's words; unverified
	Driver  string    `json:"driver,omitempty"` // the person who had taken the session over
	Site    string    `json:"site"`
	Page    string    `json:"page,omitempty"`

	Does   string        `json:"does"`              // in a sentence
	Fields []string      `json:"changed,omitempty"` // one line for each changed field
	Action string        `json:"action"`            // the request, or the input
	Path   string        `json:"-"`                 // the method and path of a request
	Class  events.Class  `json:"class,omitempty"`
	Amount *events.Money `json:"amount,omitempty"`

	Result
	Authority

	Effect string `json:"effect"`
	Seq    uint64 `json:"seq"` // of its decision

	// Change is false for what needed approval but changes nothing at a site, such as opening a page.
	Change bool `json:"-"`
	// Input is the approval of the click that sent it, if that needed one.
	Input string `json:"-"`
	// Open says that later events may still change the result.
	Open bool `json:"-"`

	kinds []events.Kind // of its events
}

// Outcome is what became of an effect.
type Outcome string

// The outcomes.
const (
	Sent    Outcome = "sent"
	NotSent Outcome = "not_sent"
	Unknown Outcome = "unknown"
	Done    Outcome = "done"    // of what is no write, such as a click that sent none
	Waiting Outcome = "waiting" // for a person, or for the browser to take it up
)

// Result is an outcome and what is known of it.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Status  int     `json:"status,omitempty"` // the site's HTTP status
	Reason  string  `json:"reason,omitempty"`
	// PageError says that the status was no error, but the body of the answer or the page then reported one.
	PageError bool `json:"page_error,omitempty"`
}

// ResultOf gives the result that an event tells of.
func ResultOf(e events.EffectEnded) Result {
	return Result{Outcome(e.Outcome), e.Status, e.Reason, e.PageError}
}

// Headline gives the outcome in a word or two, with the site's status.
func (r Result) Headline() string {
	words := strings.ReplaceAll(string(r.Outcome), "_", " ")
	if r.Status == 0 {
		return words
	}
	return strings.TrimSpace(words + ", " + strconv.Itoa(r.Status) + " " + http.StatusText(r.Status))
}

// Told gives the outcome with its reason.
func (r Result) Told() string { return strings.TrimSuffix(r.Headline()+": "+r.Reason, ": ") }

// Tone is "good" if it went through, "bad" if it did not or the site refused it, and otherwise "unsure".
func (r Result) Tone() string {
	switch {
	case r.Outcome == NotSent || r.Status >= http.StatusBadRequest:
		return "bad"
	case r.Outcome == Sent && !r.PageError || r.Outcome == Done:
		return "good"
	}
	return "unsure"
}

// Basis is what allowed or refused an effect.
type Basis string

// The bases.
const (
	ByRule       Basis = "rule"
	ByPerson     Basis = "person"     // who was asked about this step
	ByGrant      Basis = "grant"      // an approval of an earlier step
	ByDriver     Basis = "driver"     // it was their own input
	ByRemembered Basis = "remembered" // an earlier rejection
	ByNobody     Basis = "nobody"     // it waits, or ended with no answer
)

// The values of Authority.Decision, besides those of events.Outcome.
const (
	Allowed = "allowed"
	Blocked = "blocked"
	Mocked  = "mocked"
	Pending = "pending"
)

// Authority says who allowed or refused an effect.
type Authority struct {
	Decision string `json:"decision"`
	Basis    Basis  `json:"basis"`
	Rule     string `json:"rule,omitempty"`     // that allowed, blocked or held it
	Reviewer string `json:"reviewer,omitempty"` // with ByGrant and ByRemembered, who gave the earlier answer
	Channel  string `json:"channel,omitempty"`
	Note     string `json:"note,omitempty"`
	Approval string `json:"approval,omitempty"` // the request that a person was shown, for this step or an earlier one
	events.Choice
}

// Held reports whether a rule held it for a person.
func (a Authority) Held() bool { return a.action() == events.RequireApproval }

// Who says in words who allowed or refused it.
func (a Authority) Who() string {
	earlier := "request " + a.Approval
	if a.Reviewer != "" {
		earlier += " by " + a.Reviewer
	}
	switch a.Basis {
	case ByRule:
		if a.Rule == "" {
			return a.Decision + ", since no rule matched"
		}
		return a.Decision + " by rule " + a.Rule
	case ByGrant:
		return "under a grant: the approval of " + earlier
	case ByRemembered:
		return "rejected automatically, like " + earlier
	case ByDriver:
		return "approved by " + a.Reviewer + " as the driver"
	case ByPerson:
		return a.Decision + " by " + cmp.Or(a.Reviewer, "a reviewer") + a.reach()
	case ByNobody:
	}
	return "held by rule " + a.Rule
}

func (a Authority) reach() string {
	switch {
	case a.Times > 0:
		return fmt.Sprintf(", with the next %d", a.Times)
	case a.For == events.ForAlways:
		return ", for always"
	case a.For != "":
		return ", for the " + string(a.For)
	}
	return ""
}

// Sum is the amount, or "" if there is none or Does has it already.
func (r Record) Sum() string {
	if sum := plain.Money(r.Amount); !strings.Contains(r.Does, sum) {
		return sum
	}
	return ""
}

// Summary counts records by outcome, as in: 3 sent, 1 refused by the site, 1 not sent.
func Summary(records []Record) string {
	const refused, doubtful = "refused by the site", "sent but perhaps refused"
	counts := map[Outcome]int{}
	for _, r := range records {
		switch {
		case r.Status >= http.StatusBadRequest:
			counts[refused]++
		case r.PageError:
			counts[doubtful]++
		default:
			counts[r.Outcome]++
		}
	}
	var parts []string
	for _, outcome := range []Outcome{Sent, Done, doubtful, refused, NotSent, Unknown, Waiting} {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[outcome], Result{Outcome: outcome}.Headline()))
		}
	}
	return strings.Join(parts, ", ")
}

// Revocation is the end of an answer that also held for repeats.
type Revocation struct {
	Time     time.Time `json:"time"`
	Approval string    `json:"approval"`
	Reviewer string    `json:"reviewer"`
	Caller   string    `json:"caller,omitempty"`
	// Of the answer, if it is known:
	Answer events.Outcome `json:"answer,omitempty"`
	Does   string         `json:"does,omitempty"`
}

// Matters reports whether an effect is a write that belongs among the changes.
// Left out are sign-ins, searches, telemetry and a page's own traffic, unless a rule held them.
func Matters(d events.Decision, e events.Effect) bool {
	switch {
	case !IsWrite(d, e):
		return false
	case d.Action == events.RequireApproval:
		return true
	case d.Class == "": // in a log from before writes had classes
		return e.Request.Type != "ping"
	case d.Class != events.Harmless:
		return d.Action == events.Allow || !d.Has(events.SignTracker)
	case d.Has(events.SignTelemetry), d.Has(events.SignOwnTraffic), d.Has(events.SignQuery), e.Trigger == nil:
		return false
	}
	return e.Trigger.Approval != "" || d.Has(events.SignNoAuthority) && e.Request.Cause == events.CauseClick
}

// IsWrite reports whether an effect is traffic that may change something.
func IsWrite(d events.Decision, e events.Effect) bool {
	return e.Request != nil && (d.Class != "" || e.Is(events.EffectRequest))
}
