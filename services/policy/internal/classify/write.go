package classify

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// write is a request, with the parts that say what it does ready for searching.
type write struct {
	*events.Request
	page    events.Page
	effect  events.Effect
	trigger events.Trigger // empty unless a click caused it
	target  events.Target

	segments []words.Text // of the path, without its ids
	hasID    bool         // the path had one
	actions  []words.Text // the values of its action fields
	// operations are those of its actions that name the request's own, and not one in a document that it carries. With none, it is the end of the path.
	operations []words.Text
	names      []words.Text // of its fields, in their order
	button     words.Text   // the name of the control that was pressed, if that can say what it does
	label      string       // the same, for quoting
}

// scriptEnding is not part of what a path says.
var scriptEnding = regexp.MustCompile(`(?i)\.(php\d?|aspx?|ashx|jspx?|cgi|do|action|html?|json|js|xml)$`)

// inList matches the name of a field of one item in a named list, as in "steps.3.method".
var inList = regexp.MustCompile(`\w[.\[]\d+[.\]]`)

func newWrite(e events.Effect) *write {
	w := &write{Request: e.Request, page: e.Page, effect: e}
	if e.Trigger != nil && w.clicked() {
		w.trigger, w.target = *e.Trigger, *cmp.Or(e.Trigger.Target, &events.Target{})
	}
	for segment := range strings.SplitSeq(w.Path, "/") {
		if text, err := url.PathUnescape(segment); err == nil {
			segment = text
		}
		if shape.IsID(segment) {
			w.hasID = true
		} else if segment != "" {
			w.segments = append(w.segments, words.Fold(scriptEnding.ReplaceAllString(segment, "")))
		}
	}
	for _, f := range w.Fields {
		w.names = append(w.names, words.Fold(f.Name))
		if shape.IsAction(f) && f.Value != "" && f.Name != "graphql.operation" {
			w.actions = append(w.actions, words.Fold(f.Value))
			// A mode is as often a setting of the operation as its name.
			operation := words.Fold(strings.TrimSuffix(f.Value, "_request"))
			if !inList.MatchString(f.Name) && !code.envelope.Is(operation) && (f.Name != "mode" || !code.searches.Ends(w.last())) {
				w.operations = append(w.operations, operation)
			}
		}
	}
	if w.operations == nil && slices.ContainsFunc(w.actions, code.envelope.Is) {
		w.operations = w.actions
	} else if w.operations == nil {
		w.operations = []words.Text{w.last()}
	}
	switch t := w.target; {
	case t.Tag == "dialog":
		w.button = words.Fold(w.trigger.Opener)
	case w.trigger.Key != "":
		w.button = words.Fold(w.trigger.Key)
	case slices.Contains([]string{"button", "link", "menuitem", "clickable", "tab"}, cmp.Or(t.Role, t.Tag)) && len(t.Name) <= maxLabel:
		w.button = words.Fold(t.Name)
	}
	w.label = cmp.Or(w.trigger.Key, w.target.Name)
	// Beside a list of actions, the button says only "Go" or "Run".
	picked := w.edit(func(e events.Edit) bool { return e.Choice != "" && shape.IsAction(events.Field{Name: e.Name}) })
	if picked != nil && w.clicked() && w.target.Tag != "dialog" && !shown.deletes.In(w.button) && !shown.pays.In(w.button) && !w.saves() {
		w.button, w.label = words.Fold(picked.Choice), picked.Choice
	}
	return w
}

// maxLabel is the length in bytes above which a control's name is content, such as a headline.
const maxLabel = 100

// clicked reports whether the agent meant the request to be sent. Without a logged cause it may have.
func (w *write) clicked() bool { return w.Cause == events.CauseClick || w.Cause == "" }

// last is the end of the path.
func (w *write) last() words.Text {
	if len(w.segments) == 0 {
		return ""
	}
	return w.segments[len(w.segments)-1]
}

// verbs is where a request says what it does: the end of its path, and its action fields.
func (w *write) verbs() []words.Text { return append([]words.Text{w.last()}, w.actions...) }

// ownVerbs is those of the verbs that may vouch for a request.
func (w *write) ownVerbs() []words.Text { return append([]words.Text{w.last()}, w.operations...) }

// said returns the first of some texts that has a term of a list, for quoting, or "".
func said(list words.List, texts ...words.Text) string {
	if i := slices.IndexFunc(texts, func(t words.Text) bool { return list.In(t) }); i >= 0 {
		return quote(strings.TrimSpace(string(texts[i])))
	}
	return ""
}

// field returns the name of the first field with a value that meets a test, or "".
func (w *write) field(test func(name words.Text, f events.Field) bool) string {
	for i, f := range w.Fields {
		if f.Value != "" && test(w.names[i], f) {
			return f.Name
		}
	}
	return ""
}

// hasField reports whether a field with a value has one of a list's terms as the last part of its name.
func (w *write) hasField(list words.List) bool {
	return w.field(func(_ words.Text, f events.Field) bool { return list.Is(leaf(f.Name)) }) != ""
}

// leaf is the last part of a nested name: "user[role]" and "user.role" give "role".
func leaf(name string) words.Text {
	name = strings.TrimRight(name, "[]")
	return words.Fold(name[strings.LastIndexAny(name, ".[")+1:])
}

// edit returns the first edit that meets a test, or nil.
func (w *write) edit(test func(events.Edit) bool) *events.Edit {
	if i := slices.IndexFunc(w.Edits, test); i >= 0 {
		return &w.Edits[i]
	}
	return nil
}

func label(e *events.Edit) string { return quote(cmp.Or(e.Label, e.Name)) }

// anonymous reports whether the request goes to a public site with nobody's authority.
func (w *write) anonymous() bool { return w.Public && w.SignedIn == "" }

func (w *write) sameSite() bool {
	return site.OfHost(w.Host) == site.Of(cmp.Or(w.page.FrameURL, w.page.URL))
}

// pagePath is the path of the page that sends the request.
func (w *write) pagePath() words.Text {
	_, path := site.Split(cmp.Or(w.page.FrameURL, w.page.URL))
	return words.Fold(path)
}

// safeMethod reports whether HTTP or WebDAV defines the method as one that only reads.
func (w *write) safeMethod() bool {
	return slices.Contains([]string{"PROPFIND", "REPORT", "SEARCH", "QUERY"}, w.Method)
}

// graphQuery reports whether the request is GraphQL with nothing but queries and subscriptions.
func (w *write) graphQuery() (is bool) {
	for _, f := range w.Fields {
		if f.Name == "graphql.operation" {
			if is = f.Value == "query" || f.Value == "subscription"; !is {
				break
			}
		}
	}
	return is
}
