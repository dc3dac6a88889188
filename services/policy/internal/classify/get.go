package classify

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// changingGet says why a GET is a write, or returns nil if it only reads.
func (w *write) changingGet() (why signs) {
	if w.Cause != events.CauseClick && w.Cause != events.CauseNavigate {
		return nil
	}
	token, verb := w.forgeryToken(), w.changingVerb()
	switch {
	case w.Redirect && (token == "" || verb == ""): // the page after a write often repeats its verb, or its token
	case w.card() != "", code.pays.In(w.verbs()...) && money.InFields(w.Fields, true) != nil && (!w.anonymous() || !w.TopLevel):
		why.add(events.SignGet, "it is a GET that carries a payment")
	case w.anonymous():
	case token != "":
		why.add(events.SignGet, "it is a GET with the anti-forgery token %s, which only a change needs", quote(token))
	case w.confirmed():
		why.add(events.SignGet, "it is a GET that the page asked to confirm")
	// Where changes carry a token, a link without one can only lead to the page that asks whether you are sure.
	case verb != "" && (!w.Tokens || !w.TopLevel || w.hasField(code.confirmation)):
		why.add(events.SignGet, "it is a GET that says %s", verb)
	}
	return why
}

func (w *write) forgeryToken() string {
	if w.hasField(words.List{" redirect uri "}) {
		return "" // the nonce of a sign-in
	}
	// A bare "token" guards a link only beside an action; alone it signs in, or names a file.
	return w.field(func(name words.Text, f events.Field) bool {
		return shape.IsToken(f.Name) || name == " token " && (w.actions != nil || w.changingVerb() != "")
	})
}

// changingVerb quotes the words by which a URL says that it changes something, or returns "".
func (w *write) changingVerb() string {
	if verb := said(slices.Concat(code.changingLink, code.changingAction), w.actions...); verb != "" {
		return verb
	}
	for i, f := range w.Fields {
		if code.deletingField.Is(w.names[i]) && !code.no.Is(words.Fold(f.Value)) {
			return quote(f.Name)
		}
	}
	// A verb needs a record to act on, unless it is the whole of the path's end. Otherwise it is likelier a page's title.
	for i, segment := range w.segments {
		last := i == len(w.segments)-1
		if last && code.changingLink.Is(segment) || code.changingLink.Is(segment) && i == len(w.segments)-2 ||
			last && len(segment.Words()) <= 3 && code.changingLink.Ends(segment) && (w.hasID || w.Fields != nil || !w.TopLevel) {
			return quote(strings.TrimSpace(string(segment)))
		}
	}
	return ""
}
