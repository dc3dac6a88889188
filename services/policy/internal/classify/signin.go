package classify

import (
	"net/http"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// maxSignInEdits allows for a name, a password, an organisation and "remember me".
const maxSignInEdits = 4

var passwordField = words.List{" password ", " passwd ", " pwd ", " passphrase ", " pass ", " pass1 ", " password1 "}

// passwords counts those that the request carries.
func (w *write) passwords() int {
	typed, sent := 0, 0
	for _, e := range w.Edits {
		if e.Type == "password" && !isCode(e) {
			typed++
		}
	}
	for i, f := range w.Fields {
		if strings.HasPrefix(f.Value, "[SECRET") && (f.Entered || w.Edits == nil && w.clicked()) && passwordField.In(w.names[i]) {
			sent++
		}
	}
	return max(typed, sent)
}

func isCode(e events.Edit) bool {
	return code.oneTime.In(words.Fold(e.Autocomplete), words.Fold(e.Name))
}

// signIn says how a request signs in or out, or returns "".
func (w *write) signIn() string {
	verbs := w.ownVerbs()
	// An id or a name in the path is somebody else's: an administrator who signs a user out, or in as them.
	other := w.hasID || code.account.In(w.segments[:max(0, len(w.segments)-2)]...) && !code.session.In(w.segments...)
	if !other && (slices.ContainsFunc(verbs, code.signsOut.Ends) || shown.signsOut.Is(w.button) && code.session.In(w.segments...)) && !w.carriesText() {
		return "it signs out"
	}
	if w.Method == http.MethodDelete || len(w.Edits) > maxSignInEdits && !shown.signsIn.Is(w.button) ||
		code.registers.In(verbs...) || code.deletes.In(verbs...) || w.saves() || w.confirmed() ||
		w.edit(func(e events.Edit) bool { return strings.Contains(e.Autocomplete, "new-password") }) != nil {
		return ""
	}
	named := slices.ContainsFunc(verbs, code.signsIn.Ends)
	fresh := w.SignedIn == "" || w.SignedIn == "link"
	switch passwords := w.passwords(); {
	case passwords > 1:
	case passwords == 1 && (named && !w.hasID || shown.signsIn.In(w.button) || fresh && w.looksLikeSignIn()):
		return "it signs in with one password"
	case passwords == 1:
	case len(w.Edits) > 0 && !slices.ContainsFunc(w.Edits, func(e events.Edit) bool { return !isCode(e) && e.Type != "checkbox" }) &&
		slices.ContainsFunc(w.Edits, isCode) && !code.registers.In(w.segments...):
		return "it gives a one-time code"
	case w.Edits != nil && w.edit(func(e events.Edit) bool { return e.Length > 0 }) == nil: // only a setting has been chosen
	case (named || w.SignedIn == "" && code.signsIn.In(w.segments...)) && !w.hasID && len(w.Edits) <= 2 && w.SignedIn != "password", w.Edits == nil && w.hasField(code.assertion):
		return "it is a step of signing in"
	}
	return ""
}

// looksLikeSignIn tells a first password from one that an application without accounts asks for, such as that of a database.
func (w *write) looksLikeSignIn() bool {
	return w.Public || code.session.In(w.segments...) || code.signsIn.In(w.pagePath()) || shown.signsIn.In(words.Fold(w.page.Title)) ||
		w.edit(func(e events.Edit) bool { return strings.Contains(e.Autocomplete, "current-password") }) != nil && len(w.Edits) > 1 ||
		len(w.Edits) == 2 && len(w.Fields) <= maxSignInEdits && w.edit(func(e events.Edit) bool { return e.Type != "password" && code.userField.In(words.Fold(e.Name)) }) != nil
}
