package plain

import (
	"fmt"
	"time"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Choice names a way of approving, as a button or a list does. It has no borrowed text.
func Choice(c events.Choice) string {
	switch {
	case c.For == events.ForSession && c.Times > 0:
		return fmt.Sprintf("approve this and the next %d", c.Times)
	case c.For == events.ForSession:
		return "approve for this session"
	case c.For == events.ForAlways:
		return "approve always"
	case c.For == events.ForSite:
		return "approve for this site"
	}
	return "approve"
}

// Covers ends the sentence "Approval covers", for a request that is approved with a choice.
func Covers(r events.ApprovalRequested, c events.Choice) string {
	text := repeats(r, c)
	followUps := fmt.Sprintf("up to %d other writes of the same step to the same site, unless they are grave by themselves", reach.MaxFollowUps)
	switch {
	case reach.CoversSent(r):
		text += "; also the request that it sends, if that does no more than is shown here, and " + followUps
	case reach.CoversFollowUps(r) && c.For != events.ForSite:
		text += "; also " + followUps
		if c.For == events.ForSession || c.For == events.ForAlways {
			text += ", and later writes like those"
		}
	}
	if r.Effect.Leaving != nil {
		text += "; and sending these values to that site again in this session"
	}
	if reach.CoversDeletions(r) {
		text += fmt.Sprintf("; and up to %d more deletions that the same yes to its dialog sends", reach.MaxFollowUps)
	}
	if reach.CoversConfirmation(r) {
		text += "; and, if the next page asks to confirm this same deletion, that confirmation"
	}
	return text
}

// Consented says what a consent is for, beyond the one request.
func Consented(e events.Effect) string {
	place := termtext.Line(shape.Of(e).Origin, maxURL)
	if e.Consent() == events.ConsentDownload {
		return "the agent's downloads from " + place
	}
	return "browsing " + place
}

func consentCovers(r events.ApprovalRequested, c events.Choice) string {
	until := " until this session ends"
	switch {
	case c.For == events.ForAlways:
		until = " in every session that this caller opens until you revoke it"
	case c.Times > 0 && r.Effect.Consent() == events.ConsentDownload:
		until = fmt.Sprintf(", %d more times in this session", c.Times)
	case c.For != events.ForSession && r.Effect.Consent() == events.ConsentDownload:
		return "this file"
	}
	if r.Effect.Consent() == events.ConsentPrivate {
		until += "; the rules still judge all that is done there"
	}
	return Consented(r.Effect) + until
}

func samePayment(r events.ApprovalRequested) string {
	if r.Amount == nil {
		return ""
	}
	return ", each for at most " + Money(r.Amount) + " and to the same payee"
}

func repeats(r events.ApprovalRequested, c events.Choice) string {
	like := "with the same route, button and fields"
	if reach.Unread(r) {
		like = "with the same route and button, whatever its unread part holds,"
	}
	switch {
	case r.Effect.Is(events.EffectWidening):
		return "the use of this one session until it ends; the rules still judge all that it does"
	case reach.OnlyConsent(r.Decision, r.Effect) != "":
		return consentCovers(r, c)
	case r.Effect.Consent() == events.ConsentPrivate:
		return "this action, once, and " + consentCovers(r, c)
	case r.Terms != nil && r.Terms.Scope == events.UntilNavigation:
		return "this action and its repeats" + samePayment(r) + ", until the page's URL changes"
	case r.Terms != nil && r.Terms.Scope == events.Timeboxed:
		return fmt.Sprintf("this action and its repeats on this page for %v", time.Duration(r.Terms.ScopeMS)*time.Millisecond) + samePayment(r)
	case c.For == events.ForSession && reach.OnlyDeletes(r):
		return fmt.Sprintf("this and the next %d deletions like it in this session, of any record", c.Times)
	case c.For == events.ForSession && r.Amount != nil:
		return fmt.Sprintf("this and the next %d like it in this session, each for at most %s and to the same payee", c.Times, termtext.Line(Money(r.Amount), maxName))
	case c.For == events.ForSession && reach.Grave(r):
		return fmt.Sprintf("this and the next %d in this session that have the same values", c.Times)
	case c.For == events.ForSession && c.Times > 0:
		return fmt.Sprintf("this and the next %d changes %s in this session, but never a grave one", c.Times, like)
	case c.For == events.ForSession:
		return "this and every change " + like + " in this session, but never a grave one"
	case c.For == events.ForAlways:
		return "this and every change " + like + " by this caller until you revoke it, but never a grave one"
	case c.For == events.ForSite:
		return "every change by this caller that this rule holds on " + termtext.Line(shape.Of(r.Effect).Origin, maxName) + ", readable or not, until you revoke it, but never a grave one"
	}
	return "this action, once"
}
