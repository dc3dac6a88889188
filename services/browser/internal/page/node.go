// Package page is the one model of what a tab shows: lines of text with the
// controls among them, each control with an id and a key that stay with it.
//
// It does no I/O, and its text is not yet masked, except for the pieces that a [Coverer] has replaced.
package page

import "strings"

// Node is a text run, a block or a control, as the in-page reader describes it. It is immutable after Measure.
type Node struct {
	Chars    string  `json:"s"`    // a text run has only this
	Pre      bool    `json:"pre"`  // and this, if its spaces and tabs are to be kept
	Same     int     `json:"same"` // on the wire only: stands for the unchanged node with this number
	N        int     `json:"n"`    // the element's number in its document
	Kind     string  `json:"kind"`
	Inline   bool    `json:"inline"`
	Level    int     `json:"level"` // of a heading
	Modal    bool    `json:"modal"`
	Inert    bool    `json:"inert"`
	Also     []int   `json:"also"`    // the elements whose content it has taken over, such as a row's pinned part
	Undrawn  string  `json:"undrawn"` // says what a grid has and does not draw
	For      int     `json:"for"`     // a label's field
	Children []*Node `json:"c"`

	Role    string   `json:"role"` // set on controls only
	Tag     string   `json:"tag"`
	Type    string   `json:"type"`
	Name    string   `json:"name"`
	Text    string   `json:"text"`   // what it shows, which may differ from its name
	Indent  string   `json:"indent"` // before that, in a line of code
	Hint    string   `json:"hint"`   // a placeholder, or something to know a nameless control by
	Icon    string   `json:"icon"`   // a better hint for a nameless control, which is no part of its key
	Value   *string  `json:"value"`
	Field   string   `json:"field"` // its name and autocomplete attributes, which say how secret the value is
	Secret  bool     `json:"secret"`
	Slot    bool     `json:"slot"`    // it takes one character
	Editor  bool     `json:"editor"`  // it is a code editor or a terminal
	Checked string   `json:"checked"` // "true", "false", "mixed" or ""
	States  []string `json:"states"`
	Href    string   `json:"href"`
	Options []Option `json:"options"`

	// Uncovered is Value as the page has it, if a Coverer has replaced that. Only a reviewer may be shown it.
	Uncovered *string `json:"-"`

	size    int  // bytes of text inside
	layout  bool // holds something that cannot be part of a line
	heading bool // holds a heading

	indented bool // holds text that starts with kept spaces
	code     bool // holds several lines, whose indentation one line would lose
}

// Option is one choice of a select.
type Option struct {
	Label    string `json:"label"`
	Selected bool   `json:"selected"`
}

// Kinds of node. A plain block has none.
const (
	kindHeading = "heading"
	kindRow     = "row"
	kindCell    = "cell"
	kindItem    = "item"
	kindFlow    = "flow" // children laid out side by side
	kindMain    = "main"
	kindAside   = "aside"
	kindDialog  = "dialog"
	kindGroup   = "group"
	kindImage   = "image"
	kindLabel   = "label"
	kindFrame   = "frame"
)

// Roles that are not ARIA's.
const (
	RoleClickable  = "clickable"
	RoleScrollable = "scrollable"
)

// StatePartShown is the state of an editor or a terminal that may hold more than it draws.
const StatePartShown = "only part shown: get_state within gives all"

// Measure works out what the node holds. Its children must have been measured.
func (n *Node) Measure() {
	n.size = len(strings.TrimSpace(n.Chars)) + len(n.Text)
	if n.Text == "" && n.Role != "" {
		n.size += len(n.Name)
	}
	n.indented = n.Indent != "" || n.Pre && (strings.HasPrefix(n.Chars, "  ") || strings.HasPrefix(n.Chars, "\t"))
	n.code = n.Pre && (strings.Contains(n.Chars, "\n ") || strings.Contains(n.Chars, "\n\t")) && strings.Contains(strings.TrimSpace(n.Chars), "\n")
	stacked := false
	for _, c := range n.Children {
		line := c.N != 0 && !c.Inline && c.size > 0 && n.Kind != kindRow && n.Kind != kindFlow
		n.code = n.code || c.code || line && stacked && c.indented
		n.indented, stacked = n.indented || c.indented, stacked || line
		n.size += c.size
		n.heading = n.heading || c.heading || c.Kind == kindHeading
		n.layout = n.layout || c.layout || c.Role == RoleScrollable ||
			c.Kind == kindRow || c.Kind == kindFrame || c.Kind == kindDialog || c.Kind == kindMain || c.Kind == kindAside
	}
}

// Frame is one document, with those inside it.
type Frame struct {
	Document string // names this load of this frame
	URL      string
	Title    string
	Roots    []*Node
	Children map[int]*Frame // by the number of the frame's element
	Dialogs  []int          // the numbers of the open dialogs that have no role
	Partial  bool           // the document is over the reader's limits
	Skimmed  bool           // only its beginning was wanted
	Problem  string         // why it could not be read
}

// Ref names an element of a document.
type Ref struct {
	Document string
	N        int
}

// Owners returns the numbers of the elements that hold the frame's child frames, in document order.
func (f *Frame) Owners() []int {
	var owners []int
	var visit func(nodes []*Node)
	visit = func(nodes []*Node) {
		for _, n := range nodes {
			if n.Kind == kindFrame {
				owners = append(owners, n.N)
			} else if n.layout {
				visit(n.Children)
			}
		}
	}
	visit(f.Roots)
	return owners
}
