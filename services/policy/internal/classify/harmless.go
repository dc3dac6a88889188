package classify

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// harmless lists the signs that a write changes nothing of the user's.
func (w *write) harmless() (found signs) {
	for _, sign := range []struct {
		name events.SignName
		text string
	}{
		{events.SignSignIn, w.signIn()}, {events.SignQuery, w.query()}, {events.SignTelemetry, w.telemetry()},
		{events.SignOwnTraffic, w.ownTraffic()}, {events.SignNoAuthority, w.noAuthority()},
	} {
		if sign.text != "" {
			found.add(sign.name, "%s", sign.text)
		}
	}
	return found
}

// carriesText reports whether the request holds text that the agent entered, other than words to search for.
func (w *write) carriesText() bool {
	return slices.ContainsFunc(w.Fields, func(f events.Field) bool { return f.Entered }) && (w.Edits == nil || w.editsRecord())
}

// editsRecord reports whether the agent has changed a field that is not for searching or paging.
func (w *write) editsRecord() bool {
	return w.edit(func(e events.Edit) bool { return !isSearch(e) }) != nil
}

func isSearch(e events.Edit) bool {
	return e.Type == "search" || e.Type == "searchbox" || code.searchField.Is(leaf(e.Name)) || code.paging.Is(leaf(e.Name)) || shown.searches.In(words.Fold(e.Label))
}

// saves reports whether the button that was pressed says that it changes something.
func (w *write) saves() bool { return shown.saves.In(w.button) }

func (w *write) ownTraffic() string {
	switch {
	case w.carriesText() || w.TopLevel:
		return ""
	// What one site's page sends to another where the session has an account is a forgery, not its own traffic.
	case w.Cause == events.CauseLoad && (w.sameSite() || w.Public && !w.SignedInThere):
		return "the page sent it by itself, before it had any input"
	case w.Fresh && w.sameSite() && !w.saves():
		return "the page sent it as it started, after signing in"
	case !w.Routine, w.clicked() && (w.saves() || w.editsRecord() && w.Method != http.MethodPost && w.toggled()):
		return ""
	}
	return "the page also sends this by itself, with no input"
}

// toggled reports whether the click was itself an edit.
func (w *write) toggled() bool {
	return slices.Contains([]string{"check", "uncheck", "select", "drag"}, w.trigger.Verb) || slices.Contains([]string{"checkbox", "switch", "radio", "option"}, w.target.Role)
}

func (w *write) query() string {
	if w.graphQuery() && !w.joinsOtherCall() {
		return "it is a GraphQL query"
	}
	if w.safeMethod() {
		return "its method only reads"
	}
	mutation := slices.ContainsFunc(w.Fields, func(f events.Field) bool { return f.Name == "graphql.operation" })
	if w.Method != http.MethodPost && w.Method != http.MethodGet && w.Method != events.MethodMessage || mutation || w.saves() {
		return ""
	}
	changes := code.changes.In(w.verbs()...) || code.deletes.In(w.verbs()...)
	switch statement := w.statement(); {
	case statement == shape.Reads && (code.statement.In(w.verbs()...) || shown.runs.In(w.button)) && !changes:
		return "its statement only reads"
	case statement != "":
		return ""
	// After a click, these as often name what is set.
	case w.clicked() && code.perhapsReads.In(w.operations...):
	case !changes && w.asks(code.searches):
		return "it asks for " + said(code.searches, w.operations...)
	case w.carriesText() || w.toggled() || w.carriesCode() || len(w.Fields) > maxQueryFields || w.target.Form != nil && w.editsRecord():
	case !changes && w.asks(code.reads):
		return "it asks to " + said(code.reads, w.operations...)
	case w.Method == events.MethodMessage && w.actions != nil && w.listens():
		return "it only sets up its connection: it says " + said(code.listens, w.operations...)
	}
	return w.queryByClick()
}

// maxQueryFields is the most fields that a request can have and still be taken to read by its verb alone. More are a document.
const maxQueryFields = 60

// joinsOtherCall reports whether a message has more calls with a type than GraphQL operations.
func (w *write) joinsOtherCall() bool {
	if w.Method != events.MethodMessage {
		return false
	}
	others := 0
	for _, call := range shape.Calls(w.Fields) {
		if slices.ContainsFunc(call, shape.IsAction) {
			others++
		}
		for _, f := range call {
			if f.Name == "graphql.operation" {
				others--
			}
		}
	}
	return others > 0
}

// command matches the start of each call in a protocol of plain text.
var command = regexp.MustCompile(`(?m)^([A-Z]{3,})\b`)

// listens reports whether every call in a message only sets up its connection.
func (w *write) listens() bool {
	for _, f := range w.Fields {
		if f.Name == "body" && slices.ContainsFunc(command.FindAllStringSubmatch(f.Value, -1), func(match []string) bool { return !isListening(words.Fold(match[1])) }) {
			return false
		}
	}
	return !slices.ContainsFunc(shape.Calls(w.Fields), func(call []events.Field) bool { return !callListens(call) })
}

// callListens goes by a call's innermost type. Those around it may name its channel, but no change.
func callListens(call []events.Field) (listens bool) {
	for _, f := range call {
		name := words.Fold(strings.TrimSuffix(f.Value, "_request"))
		if !shape.IsAction(f) || name.Empty() || code.envelope.Is(name) {
			continue
		}
		listens = isListening(name)
		if !listens && (code.changes.Is(name) || code.deletes.Is(name)) {
			return false
		}
	}
	return listens
}

// isListening reports whether a type is one such as "subscribe" or "connection init", but not "leave team".
func isListening(kind words.Text) bool {
	name := kind.Words()
	return len(name) > 0 && len(name) <= 2 && code.listens.Is(words.Fold(name[len(name)-1]))
}

// asks reports whether the request's operation begins or ends with a term of a list. In a message or a list of calls, each must.
func (w *write) asks(list words.List) bool {
	batched := slices.ContainsFunc(w.Fields, func(f events.Field) bool { return strings.HasPrefix(f.Name, "1.") })
	if w.Method != events.MethodMessage && !batched {
		return list.Ends(w.operations[0])
	}
	return !slices.ContainsFunc(w.operations, func(operation words.Text) bool { return !list.Ends(operation) })
}

// carriesCode reports whether what was entered as a search could be a program.
func (w *write) carriesCode() bool {
	return w.field(func(_ words.Text, f events.Field) bool {
		return f.Entered && (strings.ContainsAny(f.Value, "(){};") || code.deletes.In(words.Fold(f.Value)))
	}) != ""
}

// queryByClick finds a query by its button or its form. Such a form may go to the address that also saves, but only
// the request that carries the form is vouched for.
func (w *write) queryByClick() string {
	form := w.target.Form
	ofForm := form != nil && (w.TopLevel || slices.ContainsFunc(form.Fields, func(own events.Field) bool {
		return slices.ContainsFunc(w.Fields, func(f events.Field) bool { return f.Name == own.Name && !shape.IsToken(f.Name) })
	}))
	acts := code.changingLink.In(w.verbs()...) || code.changingAction.In(w.actions...)
	switch {
	case acts:
		return ""
	case ofForm && form.Search && !w.editsRecord():
		return "it is a search form"
	case shown.searches.In(w.button) && len(w.button.Words()) <= maxQueryWords && (ofForm && (w.TopLevel || !code.changes.In(w.verbs()...)) || !w.editsRecord() && !code.changes.In(w.verbs()...)):
		return "the button " + quote(w.label) + " only looks"
	case shown.cancels.Is(w.button) && w.TopLevel && w.field(func(name words.Text, _ events.Field) bool { return name == " cancel " }) != "" && w.formHasInputs():
		return "the button " + quote(w.target.Name) + " leaves a form"
	case w.editsRecord() || code.changes.In(w.verbs()...):
		return ""
	case w.Edits != nil && w.carriesOnlySearch():
		return "all that was entered is a search"
	case w.hasField(code.paging) && (shown.pages.In(w.button) || w.target.Role == "columnheader" || strings.Trim(string(w.button), " 0123456789") == "" && !w.button.Empty()):
		return "it asks for another page of a list"
	}
	return ""
}

// maxQueryWords is the length of the longest label that is taken for a command to search or preview.
const maxQueryWords = 5

// formHasInputs tells a form's "Cancel" from that of an order or a subscription, whose form has only ids.
func (w *write) formHasInputs() bool {
	return w.target.Form != nil && len(w.target.Form.Fields) > 3
}

// carriesOnlySearch reports whether Enter in a search box sent the request. A field's name is not enough: SQL also travels as "q".
func (w *write) carriesOnlySearch() bool {
	inBox := w.target.Type == "search" || w.target.Role == "searchbox" || w.target.Role == "textbox" && shown.searches.In(words.Fold(w.target.Name))
	return inBox && !w.carriesCode() && slices.ContainsFunc(w.Fields, func(f events.Field) bool { return f.Entered })
}

// statement is the keyword of the request's SQL. One that writes comes before one that reads.
func (w *write) statement() (keyword string) {
	for _, f := range w.Fields {
		if found := shape.StatementOf(f); found != "" && (keyword == "" || keyword == shape.Reads) {
			keyword = found
		}
	}
	return keyword
}

func (w *write) telemetry() string {
	if shape.IsHeartbeat(w.Request) {
		return "it only keeps a connection open"
	}
	if w.Method != http.MethodPost && w.Method != events.MethodMessage || w.TopLevel || slices.ContainsFunc(w.Fields, func(f events.Field) bool { return f.Entered }) {
		return ""
	}
	aside := w.Type == "ping" || !w.sameSite()
	elsewhere := !w.sameSite() && !w.SignedInThere
	// An application of the user's may collect a payment, or send an envelope, but not by a beacon that any visitor causes.
	unowned := elsewhere || w.Type == "ping" && (w.Cause == events.CauseLoad || w.Routine)
	// "events" and "logs" are also what calendars and diaries keep.
	plain := aside || !w.hasID && !w.editsRecord() && !w.saves()
	reports := func(verb words.Text) bool {
		if verb == w.button && !elsewhere {
			return false // it is what the button is for
		}
		return (code.telemetry.Ends(verb) || unowned && code.telemetryElsewhere.Ends(verb)) && !code.changes.In(verb) && (aside || !w.hasID) || plain && code.perhapsTelemetry.Is(verb)
	}
	// A socket's path says nothing of a message that has a type. Of several calls, each must be telemetry.
	named := reports(w.last()) && (w.Method != events.MethodMessage || w.actions == nil || elsewhere)
	if len(shape.Calls(w.Fields)) > 1 {
		named = named || !slices.ContainsFunc(w.operations, func(verb words.Text) bool { return !reports(verb) })
	} else {
		named = named || slices.ContainsFunc(w.operations, reports)
	}
	if !named {
		return ""
	}
	return "it is telemetry, and carries nothing that the agent entered"
}

func (w *write) noAuthority() string {
	// A form on a page with prices, or a script that confirms something there, may be an order, in words that no list has.
	if !w.anonymous() || w.personal() != "" || w.clicked() && w.page.Prices != "" && (w.TopLevel || w.sameSite() && w.orders()) && !w.shopping() {
		return ""
	}
	return "the session has not signed in to this public site"
}

// maxPhrase is the length of the longest line of text that is not taken for a message.
const maxPhrase = 80

// personal says what the request carries that a stranger should not get unasked, or "".
func (w *write) personal() string {
	named := func(list words.List) func(events.Edit) bool {
		return func(e events.Edit) bool {
			return e.Length > 0 && !isSearch(e) && list.In(words.Fold(e.Name), words.Fold(e.Autocomplete))
		}
	}
	switch {
	case w.edit(func(e events.Edit) bool { return e.Type == "file" }) != nil:
		return "a file"
	case w.edit(func(e events.Edit) bool {
		return e.Personal || e.Type == "email" || e.Type == "tel" || named(code.personal)(e)
	}) != nil,
		w.field(func(_ words.Text, f events.Field) bool {
			return (f.Entered || w.TopLevel) && events.AnyPlaceholder.MatchString(f.Value) && !strings.Contains(f.Value, "[SECRET")
		}) != "":
		return "personal data"
	case w.edit(func(e events.Edit) bool {
		return named(code.messageText)(e) || !isSearch(e) && (e.Type == "textbox" && e.Length > 0 || e.Length > maxPhrase)
	}) != nil:
		return "a message"
	}
	return ""
}
