// Package shape says which writes are alike: the same operation, whatever record it is on and whatever values it carries.
// Remembered answers, the page's own traffic and the fact request.shape all go by it.
package shape

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Shape is what stays the same when a write is done again on another record. Its text is masked, and may come from a page.
type Shape struct {
	Origin string `json:"origin"`
	Method string `json:"method"`
	Path   string `json:"path"` // with * for its ids
	// Operation is the values that say what the write does, as name=value: action fields, a GraphQL operation, a statement's keyword, a role.
	Operation []string `json:"operation,omitempty"`
	Button    string   `json:"button,omitempty"`  // that was pressed, after the one that opened its dialog
	Fields    string   `json:"fields,omitempty"`  // a digest of the fields' names, and of which are empty
	Changed   []string `json:"changed,omitempty"` // the fields that the agent changed, sorted
}

// Of returns the shape of a request, or of the form that an action would submit. Of any other action it has only the origin and the button.
// A consent is for a whole place: a private host and port, or the origin of a download.
func Of(e events.Effect) Shape {
	r := e.Request
	switch e.Consent() {
	case events.ConsentPrivate:
		return Shape{Origin: net.JoinHostPort(r.Host, strconv.Itoa(r.Port))}
	case events.ConsentDownload:
		return Shape{Origin: cmp.Or(site.Origin(strings.TrimPrefix(r.URL, "blob:")), site.Origin(cmp.Or(e.Page.FrameURL, e.Page.URL)))}
	}
	if r == nil {
		s := Shape{Origin: site.Origin(cmp.Or(e.Page.FrameURL, e.Page.URL)), Button: button(&events.Trigger{Target: e.Target}, nil)}
		if t := e.Target; t != nil && t.Form != nil && t.Form.Submits {
			_, path := site.Split(t.Form.Action)
			s.Origin, s.Method, s.Path = site.Origin(t.Form.Action), t.Form.Method, generalPath(path)
			s.Operation, s.Fields = operation(t.Form.Fields), names(t.Form.Fields)
		}
		return s
	}
	s := Shape{Origin: site.Origin(r.URL), Method: r.Method, Path: generalPath(r.Path), Operation: operation(r.Fields), Fields: names(r.Fields), Changed: Changed(r)}
	if r.Cause == events.CauseClick {
		s.Button = button(e.Trigger, r.Edits)
	}
	if r.Unread != "" {
		s.Operation = append(s.Operation, "unread="+r.Unread)
	}
	return s
}

// String is the shape without Changed, on one line. Two shapes have the same string only if they differ in nothing else.
func (s Shape) String() string {
	line := s.Method + " " + s.Origin + s.Path
	if len(s.Operation) > 0 {
		line += fmt.Sprintf(" %q", s.Operation)
	}
	if s.Button != "" {
		line += fmt.Sprintf(" by %q", s.Button)
	}
	if s.Fields != "" {
		line += " fields " + s.Fields
	}
	return line
}

// Covers reports whether an answer for s also holds for a later write: one of the same shape that changes no other fields.
func (s Shape) Covers(later Shape) bool {
	return s.String() == later.String() && !slices.ContainsFunc(later.Changed, func(name string) bool { return !slices.Contains(s.Changed, name) })
}

// Outline is a coarser shape, for what a page sends by itself: it leaves out the button, and the names inside nested values.
func Outline(r *events.Request) string {
	var outer []string
	for _, f := range r.Fields {
		name := generalName(f.Name)
		outer = append(outer, name[:strings.IndexAny(name+".", ".[")])
	}
	return digest(append([]string{site.Origin(r.URL), r.Method, generalPath(r.Path), digest(operation(r.Fields))}, set(outer)...))
}

// Exact is a finer shape, for the same purpose: it has every value but numbers, ids, what the agent entered and what picks a part of a list.
func Exact(r *events.Request) string {
	var fields []string
	for _, f := range r.Fields {
		value := general(f.Value)
		if f.Entered || IsListing(f.Name) {
			value = ""
		}
		fields = append(fields, generalName(f.Name)+"="+strings.TrimPrefix(value, "*"))
	}
	return digest(append([]string{site.Origin(r.URL), r.Method, generalPath(r.Path), "exact", digest(operation(r.Fields))}, set(fields)...))
}

// IDs lists the fields that say which record a request is about.
func IDs(r *events.Request) (ids []string) {
	for _, f := range r.Fields {
		if idName.MatchString(Words(f.Name)) {
			ids = append(ids, f.Name+"="+cmp.Or(f.Digest, f.Value))
		}
	}
	return ids
}

// Changed names the fields that the agent changed, without their row numbers.
func Changed(r *events.Request) []string {
	var changed []string
	for _, edit := range r.Edits {
		changed = append(changed, numbers.ReplaceAllString(edit.Name, "*"))
	}
	return set(changed)
}

// namedByAction lists the roles whose name says what a click does. That of a row or an option is usually the name of a record.
var namedByAction = []string{"button", "link", "menuitem", "menuitemcheckbox", "menuitemradio", "checkbox", "radio", "switch"}

func button(t *events.Trigger, edits []events.Edit) string {
	if t == nil || t.Target == nil {
		return ""
	}
	name := t.Key
	if slices.Contains(namedByAction, t.Target.Role) {
		name = t.Target.Name
	}
	// The "OK" of a dialog that only asks means whatever opened the dialog.
	if t.Opener != "" && len(edits) == 0 {
		name = t.Opener + " > " + name
	}
	return general(name)
}

func names(fields []events.Field) string {
	if len(fields) == 0 {
		return ""
	}
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = generalName(f.Name)
		if strings.TrimSpace(f.Value) != "" {
			list[i] += "="
		}
	}
	return digest(set(list))
}

func set(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

func digest(parts []string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}
