package classify

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// grave lists the signs of a write that must ask every time. They win over harmless ones, except where
// those account for them: a sign-in has a password, a search may be for "delete", and telemetry reports the click before it.
func (w *write) grave(harmless signs) (found signs) {
	signsIn, query, telemetry := harmless.has(events.SignSignIn), harmless.has(events.SignQuery), harmless.has(events.SignTelemetry)
	if name := w.card(); name != "" {
		found.add(events.SignPays, "it pays: %s is a card number", name)
	}
	if keyword := w.statement(); keyword != "" && keyword != shape.Reads {
		found.add(events.SignRuns, "it runs a statement that writes (%s)", strings.ToUpper(keyword))
	}
	if w.passwords() > 0 && !signsIn {
		found.edited(events.SignAccess, "it sends a password, and is no sign-in")
	}
	if w.graphQuery() || w.safeMethod() || signsIn && w.passwords() == 0 && w.Edits == nil {
		return found
	}
	// Taking a thing out of a visitor's cart deletes nothing of the owner's.
	browsing := w.anonymous() && w.shopping()
	if !browsing {
		w.deletes(&found, query || telemetry)
	}
	if query || telemetry {
		// What the click says wins over a word in the path, unless the page is known to send this by itself.
		if !w.Routine && w.Type != "ping" && w.sameSite() && w.Method != events.MethodMessage && (query && w.statement() == "" && !browsing || w.confirmed()) {
			w.graveClick(&found)
		}
		return found
	}
	w.pays(&found)
	if signsIn || browsing {
		return found
	}
	if !w.anonymous() {
		w.changesAccess(&found)
		w.runs(&found)
	}
	w.sendsMessage(&found)
	// A visitor's every click is reported to other sites, by beacons with no telling name.
	if !w.anonymous() || w.sameSite() || w.Type != "ping" {
		w.graveClick(&found)
	}
	if found == nil && harmless == nil {
		w.savesDeletion(&found)
	}
	return found
}

// savesDeletion finds a save after a deleting button, which changed only the page when it was pressed.
func (w *write) savesDeletion(found *signs) {
	if w.clicked() && !w.saves() && w.trigger.Key == "" {
		return
	}
	deleting := ""
	for _, name := range w.Pressed {
		if text := words.Fold(name); shown.cancels.Is(text) || text == " escape " {
			deleting = ""
		} else if len(name) < maxLabel && shown.deletes.In(text) {
			deleting = name
		}
	}
	if deleting != "" {
		found.click(events.SignDeletes, "it deletes: %s"+plain.PressedBefore, quote(deleting))
	}
}

func (w *write) deletes(found *signs, looks bool) {
	whole := slices.DeleteFunc(slices.Clone(w.segments), func(s words.Text) bool { return !code.deletingField.Is(s) })
	if w.Method == http.MethodDelete {
		found.add(events.SignDeletes, "it deletes: its method is DELETE")
	}
	if verb := said(code.deletes, append(w.verbs(), whole...)...); verb != "" {
		found.add(events.SignDeletes, "it deletes: the request says %s", verb)
	}
	if !w.clicked() && w.Cause != events.CauseNavigate {
		return
	}
	for i, f := range w.Fields {
		name := w.names[i]
		asked := f.Value != "" && !code.no.Is(words.Fold(f.Value)) || f.Value == "" && code.deletingField.Is(name) && w.TopLevel
		if asked && strings.Count(f.Name, ".") <= 2 && code.deletingField.In(name) && !code.setting.In(name) {
			found.add(events.SignDeletes, "it deletes: it has the field %s", quote(f.Name))
		}
	}
	emptied := w.edit(func(e events.Edit) bool { return e.Emptied && e.Type == "textbox" })
	if emptied != nil && !looks {
		found.edited(events.SignDeletes, "it deletes: the text of %s has been emptied", label(emptied))
	}
}

func (w *write) changesAccess(found *signs) {
	ofAccount := code.account.In(w.segments...)
	changed := w.edit(func(e events.Edit) bool {
		name := words.Fold(e.Name)
		picked := e.Length == 0 && !e.Emptied
		return !isSearch(e) && (code.accessField.In(name) || ofAccount && code.loginField.Is(leaf(e.Name)) ||
			picked && e.Type != "file" && len(e.Label) <= maxLabel && shown.access.Ends(words.Fold(e.Label)) || shown.access.Is(words.Fold(e.Choice)) && ofAccount)
	})
	if changed != nil {
		found.add(events.SignAccess, "it changes who has access: %s has been changed", label(changed))
	}
	end := w.segments[max(0, len(w.segments)-2):]
	if what := said(code.access, slices.Concat(end, w.actions)...); what != "" {
		found.add(events.SignAccess, "it changes who has access: the request says %s", what)
	}
	// With no edit to account for the write, a privilege that it names may be what it is for.
	if w.Edits == nil && w.clicked() && w.target.Form == nil {
		if name := w.field(func(_ words.Text, f events.Field) bool {
			return strings.Count(f.Name, ".") <= 2 && code.privilegeField.Ends(leaf(f.Name)) && !code.no.Is(words.Fold(f.Value))
		}); name != "" {
			found.add(events.SignAccess, "it changes who has access: it sets %s", quote(name))
		}
	}
}

func (w *write) runs(found *signs) {
	if verb := said(code.runs, w.verbs()...); verb != "" {
		found.add(events.SignRuns, "it runs code: the request says %s", verb)
	}
	if place := said(code.terminal, w.segments...); place != "" && w.carriesText() {
		found.add(events.SignRuns, "it runs code: it sends text to %s", place)
	}
	if verb := said(code.installs, w.verbs()...); verb != "" {
		found.add(events.SignInstalls, "it installs or deploys: the request says %s", verb)
	}
}

var mention = regexp.MustCompile(`(^|\s)@\pL`)

// sendsMessage needs more than the word, since "Send" is what many languages write on any form.
func (w *write) sendsMessage(found *signs) {
	if verb := said(code.invites, w.verbs()...); verb != "" {
		found.add(events.SignMessages, "it sends a message to people: the request says %s", verb)
	}
	if name := w.field(func(_ words.Text, f events.Field) bool { return f.Entered && mention.MatchString(f.Value) }); name != "" && code.messageText.In(append(w.verbs(), words.Fold(name))...) {
		found.add(events.SignMessages, "it sends a message to people: %s mentions somebody", quote(name))
	}
	if !code.message.In(w.verbs()...) && !code.message.In(w.segments...) && !w.hasField(code.message) {
		return
	}
	if verb := said(code.sends, w.verbs()...); verb != "" {
		found.add(events.SignMessages, "it sends a message to people: the request says %s", verb)
	}
	if shown.sends.In(w.button) {
		found.click(events.SignMessages, "it sends a message to people: the button says %s", quote(w.label))
	}
}

// confirmed reports whether the request follows a yes to the browser's own confirm box.
func (w *write) confirmed() bool {
	return w.target.Tag == "dialog" && w.trigger.Verb != "dismiss_dialog" && !slices.Contains([]string{"alert", "beforeunload", "prompt", events.DialogSignIn}, w.target.Type)
}

// graveClick reads the button, and the dialog that it is in if that asks for nothing but a yes.
func (w *write) graveClick(found *signs) {
	if shown.cancels.Is(w.button) && w.target.Tag != "dialog" || w.trigger.Verb == "dismiss_dialog" {
		return
	}
	type source struct {
		what, text string
		folded     words.Text
	}
	sources := []source{{"the button", w.label, w.button}}
	typed := w.edit(func(e events.Edit) bool { return e.Copied && !isSearch(e) })
	asks := w.edit(func(e events.Edit) bool { return e.Length > 0 && !e.Copied && e.Type != "password" }) == nil && !w.saves()
	if w.target.Tag == "dialog" {
		sources = []source{{"the button before the box", w.trigger.Opener, w.button}, {"the box", w.target.Text, words.Fold(w.target.Text)}}
	} else if w.target.Role == "button" && asks {
		sources = append(sources, source{"the button that opened its dialog", w.trigger.Opener, words.Fold(w.trigger.Opener)}, source{"its dialog", w.trigger.Dialog, words.Fold(w.trigger.Dialog)})
	}
	for i, s := range sources {
		for _, kind := range []struct {
			name events.SignName
			does string
			list words.List
		}{
			{events.SignDeletes, "deletes", shown.deletes}, {events.SignPays, "pays", shown.pays}, {events.SignAccess, "changes who has access", shown.access},
			{events.SignRuns, "runs code", shown.runs}, {events.SignInstalls, "installs or deploys", shown.installs},
		} {
			// A dialog's sentences mention much, and on a public site only money and deletion are the owner's business.
			always := kind.name == events.SignDeletes || kind.name == events.SignPays
			if (always && (i < 2 || kind.name == events.SignDeletes) || i < 2 && !w.anonymous()) && kind.list.In(s.folded) {
				found.click(kind.name, "it %s: %s says %s", kind.does, s.what, quote(s.text))
			}
		}
	}
	if w.confirmed() {
		found.click(events.SignConfirmed, "the page asked for confirmation: %s", quote(w.target.Text))
	}
	if typed != nil && len(w.Edits) <= 2 && w.trigger.Dialog != "" && asks {
		found.click(events.SignConfirmed, "a name was typed into %s to confirm it", label(typed))
	}
}
