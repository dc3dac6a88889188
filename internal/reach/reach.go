package reach

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// MaxTimes bounds the count of an answer for a session.
	MaxTimes = 1000
	// UsualTimes is the count that a channel offers for a grave write.
	UsualTimes = 20

	// maxShape bounds what a standing answer keeps of a page's text, in bytes.
	maxShape = 4 << 10
	// fileContent is the Request.Unread of an upload whose other parts were all read.
	fileContent = "the content of a file"
)

// All lists the choices, narrowest first.
var All = []events.Reach{events.ForOnce, events.ForSession, events.ForAlways, events.ForSite}

// Choices are those that a channel can offer, narrowest first.
var Choices = []events.Choice{
	{For: events.ForOnce}, {For: events.ForSession, Times: UsualTimes}, {For: events.ForSession}, {For: events.ForAlways}, {For: events.ForSite},
}

var graveSigns = []events.SignName{
	events.SignPays, events.SignDeletes, events.SignAccess, events.SignRuns, events.SignInstalls, events.SignMessages, events.SignConfirmed, events.SignLeaves,
}

// GraveSigns names those of the signs that make a write grave.
func GraveSigns(signs []events.Sign) []events.SignName {
	return slices.DeleteFunc(slices.Clone(graveSigns), func(name events.SignName) bool {
		return !slices.ContainsFunc(signs, func(sign events.Sign) bool { return sign.Name == name })
	})
}

// Grave reports whether a request is a grave write, or an action that says it is one. Whatever has an amount counts.
func Grave(r events.ApprovalRequested) bool {
	return r.Class == events.Grave || r.Amount != nil || len(GraveSigns(r.Signs)) > 0
}

// ReviewerChooses reports whether the request's rule leaves the reach to its reviewer.
func ReviewerChooses(r events.ApprovalRequested) bool {
	return r.Terms != nil && r.Terms.Scope == events.ReviewerChooses
}

// Stands reports whether a choice outlasts its session.
func Stands(reach events.Reach) bool { return reach == events.ForAlways || reach == events.ForSite }

// IsWrite reports whether a request is a write that policy has given a class.
func IsWrite(r events.ApprovalRequested) bool { return r.Class != "" && r.Effect.Request != nil }

// OnlyConsent is the consent that a request asks for, or "" if it asks for none or a rule holds it too.
func OnlyConsent(d events.Decision, e events.Effect) events.Consent {
	if d.Rule != string(e.Consent()) || d.Terms == nil || d.Terms.Scope != events.ReviewerChooses {
		return ""
	}
	return e.Consent()
}

// Offered lists the choices that a request allows, narrowest first. The first is always once.
func Offered(r events.ApprovalRequested) []events.Choice {
	return slices.DeleteFunc(slices.Clone(Choices), func(c events.Choice) bool {
		sameAsOnce := c.For == events.ForSession && r.Effect.Consent() == events.ConsentPrivate
		return Check(r, c) != nil || c.Times > 0 && !Grave(r) || sameAsOnce
	})
}

// Check says why a request cannot be approved with a choice. A standing answer covers a later request only if it could be given to that one too.
func Check(r events.ApprovalRequested, c events.Choice) error {
	switch {
	case c.For != "" && !slices.Contains(All, c.For):
		return errors.New("the choices are once, session, always and site")
	case c.Times < 0 || c.Times > MaxTimes:
		return fmt.Errorf("a count is 1 to %d", MaxTimes)
	case c.Times > 0 && c.For != events.ForSession:
		return errors.New("a count goes only with session")
	case c.For == "" || c.For == events.ForOnce:
		return nil
	case !ReviewerChooses(r):
		return fmt.Errorf("rule %q sets how far its approvals reach, so approve this one once", r.Rule)
	case r.Terms.Restricted():
		return fmt.Errorf("rule %q names its approvers or needs several, so approve this one once", r.Rule)
	case r.Effect.Leaving != nil:
		return errors.New("this takes a masked value to another site, so approve it once; that site may then have the value for the rest of the session")
	case r.Effect.Withheld:
		return errors.New("a person was driving and the log lacks what this sends, so approve it once")
	}
	s := shape.Of(r.Effect)
	switch isPress := r.Effect.Request == nil && r.Effect.Value == nil && s.Button != ""; {
	case r.Effect.Consent() != "" && c.For == events.ForSite:
		return errors.New("this is no change to a site, so approve it once, for the session or always")
	case r.Effect.Consent() != "" && s.Origin != "":
		return nil
	case s.Origin == "" || !IsWrite(r) && !isPress:
		return errors.New("this is neither a write nor a button, so approve it once")
	case Grave(r):
		return checkGrave(r, c)
	case c.For == events.ForSession:
		return nil
	case isPress:
		return errors.New("only a write can be approved beyond its session, so approve this once or for the session")
	case c.For == events.ForAlways && Unread(r) && s.Button == "":
		return errors.New("its body could not be read and no button names it, so nothing tells what is like it: approve it once, for the session or for the site")
	case c.For == events.ForAlways && len(s.String())+len(strings.Join(s.Changed, " ")) > maxShape:
		return fmt.Errorf("its shape is over %d bytes, so approve it once, for the session or for the site", maxShape)
	}
	return nil
}

func checkGrave(r events.ApprovalRequested, c events.Choice) error {
	switch {
	case r.Effect.Request != nil && r.Effect.Request.Unread != "":
		return errors.New("this is grave and part of it could not be read, so approve it once")
	case c.For != events.ForSession || c.Times == 0:
		return fmt.Errorf("this is grave, so approve it once, or for the session with a count, as in --for session --times %d", UsualTimes)
	}
	return nil
}

// Unread reports whether more of a write than an uploaded file's content could not be read.
func Unread(r events.ApprovalRequested) bool {
	q := r.Effect.Request
	return q != nil && q.Unread != "" && q.Unread != fileContent
}
