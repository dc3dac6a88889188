package reach

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	payeeName = regexp.MustCompile(`(^| )(payee|recipients?|beneficiary|creditor|merchant|vendor|destination|iban|account|wallet|to)( |$)`)
	noteName  = regexp.MustCompile(`(^| )(memo|note|notes|reference|description|comment|purpose|invoice|idempotency key)$`)
	idName    = regexp.MustCompile(`(^| )(ids?|pk|uuid|selected|selected action)( \d+)?$`)
)

// OnlyDeletes reports whether deleting is all that is grave about a request.
func OnlyDeletes(r events.ApprovalRequested) bool {
	signs := slices.DeleteFunc(GraveSigns(r.Signs), func(name events.SignName) bool { return name == events.SignConfirmed })
	return r.Amount == nil && slices.Equal(signs, []events.SignName{events.SignDeletes})
}

// Fixed digests the real values that a grave request shares with all that its counted answer covers.
//
// That is all of them, except for the amount, a note beside a payee, and the record that a deletion is of.
// The payee is not picked out: a field that was wrongly taken for it would leave the real one free.
func Fixed(r events.ApprovalRequested) string {
	e := r.Effect
	var path string
	var fields []events.Field
	switch {
	case e.Request != nil:
		path, fields = shape.RealPath(e.Request), e.Request.Fields
	case e.Target != nil && e.Target.Form != nil:
		path, fields = e.Target.Form.Action, e.Target.Form.Fields
	}
	deletes, hasPayee := OnlyDeletes(r), slices.ContainsFunc(fields, isPayee)
	var fixed []events.Field
	for _, f := range fields {
		name := shape.Words(f.Name)
		switch {
		case deletes && idName.MatchString(name) && shape.IsID(f.Value):
			f = events.Field{Name: f.Name, Value: "an id"}
		case isPayee(f):
		case isAmount(f.Value, r.Amount):
			f = events.Field{Name: f.Name, Value: "the amount"}
		case hasPayee && r.Amount != nil && noteName.MatchString(name):
			continue
		}
		fixed = append(fixed, f)
	}
	if deletes {
		return shape.Values(fixed)
	}
	if !hasPayee { // the payee may be known only by the row or the page that the button is on
		path += " " + e.Page.URL + " " + pressedKey(e)
	}
	return shape.Values(fixed) + " " + path
}

func pressedKey(e events.Effect) string {
	switch {
	case e.Target != nil:
		return e.Target.Key
	case e.Trigger != nil && e.Trigger.Target != nil:
		return e.Trigger.Target.Key
	}
	return ""
}

func isPayee(f events.Field) bool {
	return f.Value != "" && !shape.IsSecret(f) && (payeeName.MatchString(shape.Words(f.Name)) || strings.HasPrefix(f.Value, "[IBAN"))
}
