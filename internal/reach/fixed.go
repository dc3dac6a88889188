package reach

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	payeeName = regexp.MustCompile(`(^| )(payee|recipients?|beneficiary|creditor|merchant|vendor|destination|iban|account|wallet|to)( |$)`)
	payerName = regexp.MustCompile(`^account( id| number| no)?$|(^| )(from|source|debit|payer|sender)( |$)`)
	price     = regexp.MustCompile(`\p{Sc}|^\W*\d[\d.,']*[.,]\d\d\W*$`)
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
	path, fields := sends(e)
	deletes, hasPayee := OnlyDeletes(r), slices.ContainsFunc(fields, namesPayee)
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
		path += " " + e.Page.URL + " " + pressed(e).Key
	}
	return shape.Values(fixed) + " " + path
}

// Pays reports whether a request moves money, or has an amount.
func Pays(r events.ApprovalRequested) bool { return r.Amount != nil || r.Has(events.SignPays) }

// Recipient digests what says whom a request is for. A repeat under a rule's own scope must have the same.
// For a payment that is all of Fixed, apart from the page's URL, which the scope goes by itself.
func Recipient(r events.ApprovalRequested) string {
	if Pays(r) {
		r.Effect.Page.URL = ""
		return Fixed(r)
	}
	_, fields := sends(r.Effect)
	return shape.Values(slices.DeleteFunc(slices.Clone(fields), func(f events.Field) bool { return !isPayee(f) }))
}

// Beside lists the words around a payment's button, apart from prices, if only they can tell its payee.
func Beside(r events.ApprovalRequested) []string {
	_, fields := sends(r.Effect)
	tells := func(f events.Field) bool {
		return namesPayee(f) || r.Effect.Request != nil && !shape.IsSecret(f) && !isAmount(f.Value, r.Amount)
	}
	if !Pays(r) || slices.ContainsFunc(fields, tells) {
		return nil
	}
	button := pressed(r.Effect)
	words := slices.DeleteFunc(strings.Fields(button.Row+" "+button.Nearby), func(word string) bool { return price.MatchString(word) || isAmount(word, r.Amount) })
	slices.Sort(words)
	return slices.Compact(words)
}

// sends returns the path and the fields of an effect's request, or else of its form.
func sends(e events.Effect) (path string, _ []events.Field) {
	switch {
	case e.Request != nil:
		return shape.RealPath(e.Request), e.Request.Fields
	case e.Target != nil && e.Target.Form != nil:
		return e.Target.Form.Action, e.Target.Form.Fields
	}
	return "", nil
}

func pressed(e events.Effect) *events.Target {
	if e.Target == nil && e.Trigger != nil {
		return cmp.Or(e.Trigger.Target, &events.Target{})
	}
	return cmp.Or(e.Target, &events.Target{})
}

// namesPayee is isPayee without the accounts that the money may come from.
func namesPayee(f events.Field) bool {
	return isPayee(f) && !payerName.MatchString(shape.Words(f.Name))
}

func isPayee(f events.Field) bool {
	return f.Value != "" && !shape.IsSecret(f) && (payeeName.MatchString(shape.Words(f.Name)) || strings.HasPrefix(f.Value, "[IBAN"))
}
