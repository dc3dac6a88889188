package page

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dragonhead/dragon-head/internal/mask"
)

// Page is one capture of a tab. It is immutable.
type Page struct {
	URL, Title string
	Document   string
	Lines      []*Line
	Controls   []*Control // in document order
	Partial    bool       // some of it was not read
	Undrawn    bool       // a grid has more than it draws
	Skim       *Skim      // set, with Partial, if only its beginning was wanted

	root  *Frame
	byRef map[Ref]*Control
	byID  map[int]*Control

	imagesInText map[string]bool // see imageSet
}

// Skim marks a capture of the beginning of a very long document. Its last line may be cut short.
type Skim struct {
	// Whole is the first capture of that document which was not skimmed, once there is one.
	Whole atomic.Pointer[Page]
}

// Region is the part of a page that a line belongs to.
type Region int

// The regions.
const (
	Body  Region = iota
	Main         // the main landmark
	Aside        // navigation, banner, footer or sidebar
	Modal        // an open modal dialog
)

// Line is a paragraph, a heading, a table row or a marker.
type Line struct {
	Parts   []Part
	Heading int    // its level, or 0
	Marker  string // text that we add, such as where a frame starts; Parts are then the controls that it names
	Region  Region
	Origin  string // of its frame
}

// Part is some text, an image's description, the edge of a cell, or a control.
type Part struct {
	Text    string
	Image   bool
	Divider bool
	Pre     bool // the spaces that the text starts with are its indentation
	Control *Control

	label     Ref  // the field that this text labels
	fillsCell bool // an image with nothing else in its table cell
}

// Control is something that a person can operate.
type Control struct {
	*Node
	ID      int
	Ref     Ref
	Origin  string   // of its frame
	Row     []string // the text of the row or card that it is in
	Labels  []string // the text beside a field, which may be all that names it
	Section string   // the dialog, group or heading that it is under
	Line    int      // index in Page.Lines
	Edited  bool     // a copy whose name or value a plugin has changed

	keyText     string // what its key is a hash of
	keys        *Keys
	salted      bool // it has twins, so the key holds only as long as the id
	keyedByHref bool
	block       *block
	rowAt       int    // the element number of its card
	near        string // the little text around it, if any
	asSkimmed   bool   // but for twins that a skim had not read, its row is as it was then
	pieces      [2]int // its own range of the page's text pieces
}

// KeyLength is the length of a stable key.
const KeyLength = 16

// Key is the control's stable key.
func (c *Control) Key() string { return c.keys.of(c.keyText, c.keyWords()) }

// keyWords is the page's text that went into the key, as it was written.
func (c *Control) keyWords() string {
	words := c.Name + "\n" + c.Hint + "\n" + strings.Join(c.Row, " ") + "\n" + c.Section
	if c.keyedByHref {
		words += "\n" + c.Href
	}
	return words
}

// Keys makes stable keys. A plain hash of text that holds a masked value would let the agent try guesses at that value, so such text gets a keyed one.
type Keys struct {
	Masker *mask.Masker
	Secret []byte
}

// of is the key for some text. With nil Keys nothing counts as masked.
func (k *Keys) of(keyText, words string) string {
	if k == nil || !k.Masker.Hides(words) {
		return hashKey(keyText)
	}
	mac := hmac.New(sha256.New, k.Secret)
	mac.Write([]byte("stable key\x00" + keyText))
	return hex.EncodeToString(mac.Sum(nil)[:KeyLength/2])
}

func hashKey(keyText string) string {
	sum := sha256.Sum256([]byte(keyText))
	return hex.EncodeToString(sum[:KeyLength/2])
}

// Context is the row that the control is in, or else its section.
func (c *Control) Context() string {
	if len(c.Row) > 0 {
		return strings.Join(c.Row, " ")
	}
	return c.Section
}

// Has reports whether the control is in a state such as "disabled".
func (c *Control) Has(state string) bool { return slices.Contains(c.States, state) }

// ByID returns the control with an id, or nil.
func (p *Page) ByID(id int) *Control { return p.byID[id] }

// ByRef returns the control that an element is, or nil.
func (p *Page) ByRef(ref Ref) *Control { return p.byRef[ref] }

// Within returns the lines of one element, or false if it shows nothing.
func (p *Page) Within(ref Ref) ([]*Line, bool) {
	frame, node := findNode(p.root, ref)
	if node == nil {
		return nil, false
	}
	f := flattener{known: p.byRef}
	f.enter(frame)
	f.node(node)
	f.finish()
	return f.lines, true
}

func findNode(f *Frame, ref Ref) (*Frame, *Node) {
	if f.Document != ref.Document {
		for _, child := range f.Children {
			if frame, node := findNode(child, ref); node != nil {
				return frame, node
			}
		}
		return nil, nil
	}
	for stack := slices.Clone(f.Roots); len(stack) > 0; {
		node := stack[len(stack)-1]
		if node.N == ref.N || slices.Contains(node.Also, ref.N) {
			return f, node
		}
		stack = append(stack[:len(stack)-1], node.Children...)
	}
	return nil, nil
}

// Plain is the line as a person would read it aloud, without ids or roles.
func (l *Line) Plain() string {
	var b strings.Builder
	for _, part := range l.Parts {
		switch c := part.Control; {
		case c != nil && c.Role == "link" && c.Text != "":
			b.WriteString(c.Text)
		case c != nil && (c.Children == nil || c.Text != ""):
			b.WriteString(" " + cmp.Or(c.Text, c.Name) + " ")
		case part.Divider:
			b.WriteByte(' ')
		default:
			b.WriteString(part.Text)
		}
	}
	return strings.Join(strings.Fields(b.String()), " ")
}

// Origin is the scheme, host and port of a URL, or "" if it has none.
func Origin(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}
