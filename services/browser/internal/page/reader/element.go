package reader

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// ErrBadSelector means that some CSS is not a valid selector.
var ErrBadSelector = errors.New("not a valid CSS selector")

// Element is an element of one document.
type Element struct {
	doc *document
	n   int
}

// Element returns the element that ref names, unless its document has been replaced.
func (r *Reader) Element(ref page.Ref) (Element, error) {
	for _, d := range r.liveDocuments() {
		if d.token == ref.Document {
			return Element{d, ref.N}, nil
		}
	}
	return Element{}, ErrReplaced
}

// liveDocuments lists the documents that have been read and are still there, the tab's own first.
func (r *Reader) liveDocuments() []*document {
	r.mu.Lock()
	defer r.mu.Unlock()
	var live []*document
	for _, d := range r.documents {
		if d.current() {
			live = append(live, d)
		}
	}
	slices.SortFunc(live, func(a, b *document) int { return cmp.Or(a.depth()-b.depth(), a.ownerN-b.ownerN) })
	return live
}

func (d *document) depth() int {
	if d.parent == nil {
		return 0
	}
	return d.parent.depth() + 1
}

// owner is the frame's element in the parent document.
func (d *document) owner() Element { return Element{d.parent, d.ownerN} }

// call runs one of the script's elementCalls on the element.
func (e Element) call(ctx context.Context, result any, name string, args ...any) error {
	return e.doc.call(ctx, result, "onElement", append([]any{e.n, name}, args...)...)
}

// Ref names the element in a page.
func (e Element) Ref() page.Ref { return page.Ref{Document: e.doc.token, N: e.n} }

// Sibling returns another element of the same document.
func (e Element) Sibling(n int) Element { return Element{e.doc, n} }

// FrameURL is the URL of the element's frame, or "" if that is the tab's own.
func (e Element) FrameURL() string {
	if e.doc.parent == nil {
		return ""
	}
	frame, _ := e.doc.tab.Frame(e.doc.frame.ID)
	return frame.URL
}

// Select returns the first few elements that match css, and how many do. It
// searches shadow roots too, and child frames if the tab's own has no match.
// Hidden elements count only if no shown one matches. Attributes match as they are seen. Read must have run.
func (r *Reader) Select(ctx context.Context, css string, seen Seen) (found []Element, count int, err error) {
	for _, d := range r.liveDocuments() {
		var answer struct {
			Invalid bool
			Count   int
			Found   []int
			Loose   bool // some have no node of their own
		}
		err := d.callMasked(ctx, seen, &answer, "select", css)
		if err == nil && answer.Loose {
			err = d.call(ctx, nil, "pin", answer.Found)
		}
		if err != nil {
			if d.parent != nil && errors.Is(err, ErrReplaced) {
				continue
			}
			return nil, 0, err
		}
		if answer.Invalid {
			return nil, 0, ErrBadSelector
		}
		for _, n := range answer.Found {
			found = append(found, Element{d, n})
		}
		count += answer.Count
		if count > 0 && d.parent == nil {
			break
		}
	}
	return found, count, nil
}

// RedLine returns one of some lines that the page draws in red, or nil.
func (r *Reader) RedLine(ctx context.Context, lines []*page.Line) *page.Line {
	if len(lines) == 0 {
		return nil
	}
	texts := make([]string, len(lines))
	for i, l := range lines {
		texts[i] = l.Plain()
	}
	for _, d := range r.liveDocuments() {
		var i int
		if err := d.call(ctx, &i, "redLine", texts); err == nil && i >= 0 && i < len(lines) {
			return lines[i]
		}
	}
	return nil
}

// Root returns the root element of the tab's own document.
func (r *Reader) Root(ctx context.Context) (el Element, err error) {
	if el.doc, err = r.top(ctx); err == nil {
		err = el.doc.call(ctx, &el.n, "root")
	}
	return el, err
}

// Focused returns the element that has the keyboard, in whichever frame.
func (r *Reader) Focused(ctx context.Context) (Element, error) {
	var el Element
	for _, d := range r.liveDocuments() {
		if d.owner() != el {
			continue
		}
		el = Element{doc: d}
		if err := d.call(ctx, &el.n, "focused"); err != nil {
			return el, err
		}
	}
	if el.doc == nil {
		return el, ErrReplaced
	}
	return el, nil
}

// Facts is what an element is, read afresh. It is not masked, except for the pieces of split values in its texts.
type Facts struct {
	N                            int
	Tag, Type, Role, Name, Href  string
	Text, Context                string // as 0.4's rules define them
	Field                        string // its name and autocomplete attributes
	Origin                       string // of its document, as Chromium has it; "null" in a sandbox
	MaxLength                    int    // 0 or less for no limit
	Value                        *string
	Checked                      string
	Secret                       bool
	Piece                        string // what stands for its value, if that is part of a masked one
	Editable, Readonly, Disabled bool
	Editor                       string   // CodeEditor or Terminal. Value is then only what is drawn
	Unfamiliar                   bool     // it is an editor of no known library, whose text may have to be taken from its drawing
	Collapses                    bool     // it is rich text that shows a run of plain spaces as one
	ByLine                       bool     // it is rich text that needs each line break by itself
	Row                          []string // if it is one of a row of small boxes: their values, from its own on
	Form                         *Form
	Group                        *Group // of a radio button or an option
	Cover                        aim    // see Element.Covered
}

// Group is the radio buttons, or the options, of which an element is one.
type Group struct {
	Label    string
	N        int      // the number of an element that stands for the group
	Members  []int    // their elements' numbers
	Chosen   []string // the names of those that are chosen
	Multiple bool
}

// Form is the form that an element is in, as that element would submit it.
type Form struct {
	Method, Action string
	Submits        bool
	Search         bool // its role is search
	Fields         []Field
}

// Field is one entry of a form.
type Field struct {
	Name, Value string
	Secret      bool
	Piece       string // what stands for its value, if that is part of a masked one
	Long        bool   // it is a text area
	Button      bool   // it is there only because it is the target
}

// Reach says which element's facts are wanted.
type Reach string

// The element itself, what a click on it would activate, and what Enter in it would.
const (
	Itself  Reach = "self"
	ByClick Reach = "click"
	ByEnter Reach = "enter"
)

// Facts reads the element, or the one that input to it would activate.
func (e Element) Facts(ctx context.Context, reach Reach) (f Facts, err error) {
	err = e.doc.callMasked(ctx, nil, &f, "onElement", e.n, "factsByReach", reach)
	return f, err
}

// Detail is what the JSON state and marks add to a control.
type Detail struct {
	Box        [4]float64 // x, y, width and height in the tab's viewport
	Label      string     // as 0.4 defines it
	Attributes map[string]string
}

// Details reads each control's box and, if wanted, attributes. One that has gone has neither.
func (r *Reader) Details(ctx context.Context, controls []*page.Control, attributes bool) ([]Detail, error) {
	details := make([]Detail, len(controls))
	for _, d := range r.liveDocuments() {
		var indexes, numbers []int
		for i, c := range controls {
			if c.Ref.Document == d.token {
				indexes, numbers = append(indexes, i), append(numbers, c.Ref.N)
			}
		}
		if len(numbers) == 0 {
			continue
		}
		var found []Detail
		err := d.callMasked(ctx, nil, &found, "details", numbers, attributes)
		var at placement
		if err == nil {
			at, err = d.placement(ctx)
		}
		if d.parent != nil && (errors.Is(err, ErrReplaced) || errors.Is(err, ErrGone)) {
			continue
		}
		if err != nil {
			return nil, err
		}
		for j, detail := range found {
			detail.Box = at.apply(detail.Box)
			details[indexes[j]] = detail
		}
	}
	return details, nil
}

// placement maps a frame's viewport onto the tab's.
type placement struct{ X, Y, Scale float64 }

func (p placement) apply(box [4]float64) [4]float64 {
	return [4]float64{p.X + box[0]*p.Scale, p.Y + box[1]*p.Scale, box[2] * p.Scale, box[3] * p.Scale}
}

func (d *document) placement(ctx context.Context) (placement, error) {
	at := placement{Scale: 1}
	for ; d.parent != nil; d = d.parent {
		var outer placement
		if err := d.owner().call(ctx, &outer, "frameOrigin"); err != nil {
			return at, err
		}
		at = placement{outer.X + at.X*outer.Scale, outer.Y + at.Y*outer.Scale, at.Scale * outer.Scale}
	}
	return at, nil
}
