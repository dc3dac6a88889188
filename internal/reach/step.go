package reach

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Whatever its reviewer chooses, an approval covers the rest of its step. Each Covers function says
// whether a request's approval covers a part, for the reviewer's card, and each Is function whether a later request is that part.

const (
	// MaxFollowUps is how many further writes of one step an approved write covers.
	MaxFollowUps = 20
	// ConfirmWithin is how long an approved deletion covers its confirmation.
	ConfirmWithin = 5 * time.Minute
)

// CoversSent reports whether approving an action also approves the request that it sends. Approving some typing approves no write.
func CoversSent(r events.ApprovalRequested) bool {
	e := r.Effect
	return e.Is(events.EffectAction) && e.Request == nil && e.Verb != "fill" && e.Verb != "type"
}

// IsSent reports whether a request that an approved action caused does no more than its reviewer was shown.
func IsSent(action, later events.ApprovalRequested) bool {
	e, request := action.Effect, later.Effect.Request
	form := cmp.Or(cmp.Or(e.Target, &events.Target{}).Form, &events.Form{})
	// The amount may be less than the form had.
	fields := slices.DeleteFunc(slices.Clone(form.Fields), func(f events.Field) bool { return later.Amount != nil && isAmount(f.Value, action.Amount) })
	to := site.OfHost(request.Host)
	ownSite := to == site.Of(cmp.Or(e.Page.FrameURL, e.Page.URL))
	shown := GraveSigns(action.Signs)
	if action.Amount != nil {
		shown = append(shown, events.SignPays)
	}
	switch {
	// The values that the action was shown to send have been allowed with it, so these are others.
	case later.Effect.Leaving != nil:
		return false
	case !withinShown(later.Amount, action.Amount), form.Action != "" && shape.Contradicts(request.Fields, fields):
		return false
	case form.Submits && shape.Submits(request, form):
		return shape.AddsNothing(request, form) || NoGraver(ownSigns(later), shown)
	case !NoGraver(ownSigns(later), shown):
		return false
	case !form.Submits:
		return ownSite
	}
	return (ownSite || to == site.Of(form.Action)) && !later.Effect.Is(events.EffectNavigation) && shape.Carries(request.Fields, fields)
}

// CoversFollowUps reports whether approving a write also approves the minor writes of the same input.
func CoversFollowUps(r events.ApprovalRequested) bool {
	return IsWrite(r) && !r.Effect.Withheld && r.Effect.Consent() == "" && r.Effect.Trigger != nil && r.Effect.Trigger.Effect != ""
}

// Minor reports whether all that is grave about a write comes from the click, its dialog or its page, and its rule leaves the reach to the reviewer.
func Minor(r events.ApprovalRequested) bool {
	if !IsWrite(r) || r.Effect.Withheld || !ReviewerChooses(r) || len(GraveSigns(ownSigns(r))) > 0 {
		return false
	}
	return r.Amount == nil || r.Has(events.SignPays) && !slices.ContainsFunc(r.Effect.Request.Fields, func(f events.Field) bool { return isAmount(f.Value, r.Amount) })
}

// CoversDeletions reports whether a write is a deletion that the page asked about in a dialog, whose text the reviewer sees.
// One yes to "Delete 3 files?" often sends a request for each.
func CoversDeletions(r events.ApprovalRequested) bool {
	trigger := r.Effect.Trigger
	return CoversFollowUps(r) && r.Has(events.SignDeletes) && r.Amount == nil && r.Effect.Request.Cause == events.CauseClick &&
		(trigger.Dialog != "" || r.Has(events.SignConfirmed) && trigger.Target != nil && trigger.Target.Tag == "dialog")
}

// IsFollowUp reports whether a later write of an approved write's input adds nothing grave to what its reviewer was shown.
func IsFollowUp(first, later events.ApprovalRequested) bool {
	deletes := CoversDeletions(first) && CoversDeletions(later) && ReviewerChooses(later) && NoGraver(ownSigns(later), []events.SignName{events.SignDeletes})
	// A page may check a form by script as it sends it, and both requests then carry the same edits.
	beside := later
	if later.Effect.Request.Edits != nil && later.Effect.Request.TopLevel != first.Effect.Request.TopLevel {
		beside.Signs = slices.DeleteFunc(slices.Clone(later.Signs), func(sign events.Sign) bool { return sign.OfEdits })
	}
	if !Minor(beside) && !deletes || later.Effect.Request.Cause != first.Effect.Request.Cause {
		return false
	}
	a, b := shape.Of(first.Effect), shape.Of(later.Effect)
	return a.Origin == b.Origin && Subset(b.Changed, a.Changed) && NoGraver(later.Signs, GraveSigns(first.Signs)) && withinShown(later.Amount, first.Amount)
}

// CoversConfirmation reports whether approving a request also approves its confirmation, should the site ask for one on the next page.
func CoversConfirmation(r events.ApprovalRequested) bool {
	return loadsPage(r) && r.Has(events.SignDeletes)
}

// IsConfirmation reports whether a later request confirms an approved deletion, from the page that the site gave as its answer.
func IsConfirmation(first, later events.ApprovalRequested) bool {
	a, b := first.Effect, later.Effect
	if !loadsPage(later) || b.Leaving != nil || b.Request.Method != http.MethodPost || !ReviewerChooses(later) || len(b.Request.Edits) > 0 || !NoGraver(later.Signs, append(GraveSigns(first.Signs), events.SignConfirmed)) {
		return false
	}
	// A redirect counts as a navigation too. A site that redirects has usually done the deletion.
	nextPage := b.Session.Navigations == a.Session.Navigations+1 && b.Page.Document != a.Page.Document
	confirms := shape.Confirms
	if a.Request.Method == http.MethodGet {
		confirms = shape.ConfirmsLink
	}
	return nextPage && site.WithoutFragment(b.Page.URL) == site.WithoutFragment(a.Request.URL) && confirms(a.Request, b.Request)
}

// loadsPage reports whether a request is a form or a link that was clicked, is read whole and has no amount.
func loadsPage(r events.ApprovalRequested) bool {
	q := r.Effect.Request
	return CoversFollowUps(r) && q.TopLevel && !q.Redirect && q.Cause == events.CauseClick && q.Unread == "" &&
		r.Amount == nil && !r.Has(events.SignPays)
}

// Brief is what the Is functions need of an approved request. It leaves out the page's text.
func Brief(r events.ApprovalRequested) events.ApprovalRequested {
	e := r.Effect
	brief := events.ApprovalRequested{
		Decision: events.Decision{Signs: r.Signs, Amount: r.Amount, Terms: r.Terms},
		Effect: events.Effect{
			Page: events.Page{URL: e.Page.URL, FrameURL: e.Page.FrameURL, Document: e.Page.Document}, Session: events.SessionFacts{Navigations: e.Session.Navigations},
		},
	}
	if e.Target != nil {
		brief.Effect.Target = &events.Target{Form: e.Target.Form}
	}
	if CoversDeletions(r) {
		brief.Class, brief.Effect.Kinds, brief.Effect.Trigger = r.Class, e.Kinds, &events.Trigger{Effect: e.Trigger.Effect, Dialog: cmp.Or(e.Trigger.Dialog, "a confirm box")}
	}
	if e.Request != nil {
		brief.Effect.Request = new(*e.Request)
		if !CoversConfirmation(r) {
			brief.Effect.Request.Fields = nil
		}
	}
	return brief
}

// NoGraver reports whether each grave sign is one of those shown.
func NoGraver(signs []events.Sign, shown []events.SignName) bool {
	return Subset(GraveSigns(signs), shown)
}

// ownSigns are those that were seen in the request, and not in the click that sent it.
func ownSigns(r events.ApprovalRequested) []events.Sign {
	return slices.DeleteFunc(slices.Clone(r.Signs), func(sign events.Sign) bool { return sign.OfClick })
}

// Subset reports whether all has each of some.
func Subset[T comparable](some, all []T) bool {
	return !slices.ContainsFunc(some, func(one T) bool { return !slices.Contains(all, one) })
}
