package page

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"
)

// maxGhosts is how many vanished controls a tab remembers, at least.
const maxGhosts = 10_000

// IDs hands out the ids of one session. None is used for two things.
type IDs struct{ last atomic.Int64 }

// Tracker follows the controls of one tab from capture to capture. An id never
// moves to a different thing: when in doubt, the control gets a new one.
type Tracker struct {
	// Keys is set before the first Update.
	Keys *Keys

	ids       *IDs
	current   *Page
	touched   int
	ghosts    [2]map[int]Ghost      // newer and older
	departed  map[string]Ghost      // of this document, by key text
	shared    map[string]bool       // the key texts that twins have shared in this document
	toldByRow map[roleAndName]bool  // the twins that rows have told apart in it
	siteLinks map[siteLink]*Control // of the last capture that had any
}

// Ghost is a control as it was before it vanished or its key changed.
type Ghost struct {
	ID         int
	Role, Name string
	Row        []string
	URL        string // of its page
	Document   string
	keyText    string
	keyWords   string
	near       string
}

// NewTracker returns a tracker that has seen nothing.
func NewTracker(ids *IDs) *Tracker {
	return &Tracker{ids: ids, current: &Page{}, ghosts: [2]map[int]Ghost{{}, {}}}
}

// Current is the latest capture.
func (t *Tracker) Current() *Page { return t.current }

// Touch says that the agent is operating a control, which may therefore change its own name, as Play becomes Pause.
func (t *Tracker) Touch(id int) { t.touched = id }

// Update makes the next capture from a tree of frames.
func (t *Tracker) Update(root *Frame) *Page {
	f := flattener{}
	f.enter(root)
	for _, n := range root.Roots {
		f.node(n)
	}
	f.finish()
	p := &Page{
		URL: root.URL, Title: root.Title, Document: root.Document, Lines: f.lines, Controls: f.controls, Partial: f.partial, Undrawn: f.undrawn,
		root: root, byRef: make(map[Ref]*Control, len(f.controls)), byID: make(map[int]*Control, len(f.controls)), imagesInText: f.images.inText,
	}
	for i, line := range p.Lines {
		for _, part := range line.Parts {
			if part.Control != nil {
				part.Control.Line = i
				p.byRef[part.Control.Ref] = part.Control
			}
		}
	}
	old := t.current
	if old.Document != p.Document || len(t.departed)+len(t.shared) > 4*maxGhosts+len(p.Controls) {
		t.departed, t.shared, t.toldByRow = map[string]Ghost{}, map[string]bool{}, map[roleAndName]bool{}
	}
	t.findRows(p, f.pieces)
	t.findKeyTexts(p)
	t.keepIDs(old, p)
	t.rememberGone(old, p)
	t.inheritIDs(p)
	t.issueIDs(p)
	switch continues := old.Skim != nil && old.Document == p.Document; {
	case root.Skimmed && continues:
		p.Partial, p.Skim = true, old.Skim
	case root.Skimmed:
		p.Partial, p.Skim = true, &Skim{}
	case continues:
		old.Skim.Whole.Store(p)
	}
	t.current = p
	return p
}

// findKeyTexts works out what each key is a hash of. Links that are otherwise alike differ by where they lead.
func (t *Tracker) findKeyTexts(p *Page) {
	top := Origin(p.URL)
	count := make(map[string]int, len(p.Controls))
	for _, c := range p.Controls {
		frame := ""
		if c.Origin != top {
			frame = c.Origin
		}
		name := cmp.Or(c.Name, c.Hint)
		c.keyText = strings.ToLower(strings.Join([]string{c.Role, name, strings.Join(c.Row, " "), c.Section, frame}, "\x00"))
		c.keys = t.Keys
		count[c.keyText]++
	}
	for _, c := range p.Controls {
		if count[c.keyText] > 1 {
			t.shared[c.keyText] = true
		}
		if t.shared[c.keyText] && c.Href != "" {
			c.keyText, c.keyedByHref = c.keyText+"\x00"+strings.TrimPrefix(c.Href, top), true
			count[c.keyText]++
			if count[c.keyText] > 1 {
				t.shared[c.keyText] = true
			}
		}
	}
}

// keepIDs leaves an id on each element that is still the same thing.
func (t *Tracker) keepIDs(old, p *Page) {
	var leads [2]map[lead]int
	uniqueLead := func(o, c *Control) bool {
		if leads[0] == nil {
			leads = [2]map[lead]int{countLeads(old), countLeads(p)}
		}
		return leadOf(o) == leadOf(c) && leads[0][leadOf(o)] == 1 && leads[1][leadOf(c)] == 1
	}
	for _, c := range p.Controls {
		o := old.ByRef(c.Ref)
		if o == nil || o.Role != c.Role {
			continue
		}
		if o.Name != c.Name || o.Href != c.Href {
			// If another control had this name, a list has reused the element for another item.
			if o.ID != t.touched || slices.ContainsFunc(old.Controls, func(other *Control) bool { return other != o && other.roleAndName() == c.roleAndName() }) {
				continue
			}
		}
		switch {
		case slices.Equal(o.Row, c.Row), c.asSkimmed:
		case o.Row == nil && o.near == c.near: // it has gained a twin, and so a card
		case o.Row != nil && c.Row != nil && mostlyEqual(o.Row, c.Row) && uniqueLead(o, c): // a cell of its row has changed
		default:
			continue
		}
		c.ID, p.byID[o.ID] = o.ID, c
		if o.salted || t.shared[c.keyText] && o.keyText != c.keyText {
			c.salt(p)
		}
	}
}

// lead is the first words of a control's row.
type lead struct{ role, name, text string }

func leadOf(c *Control) lead {
	for _, piece := range c.Row {
		if strings.ContainsFunc(piece, unicode.IsLetter) {
			return lead{c.Role, c.Name, piece}
		}
	}
	return lead{c.Role, c.Name, strings.Join(c.Row, " ")}
}

func countLeads(p *Page) map[lead]int {
	count := map[lead]int{}
	for _, c := range p.Controls {
		count[leadOf(c)]++
	}
	return count
}

func mostlyEqual(a, b []string) bool {
	same := 0
	for _, piece := range a {
		if slices.Contains(b, piece) {
			same++
		}
	}
	return 2*same >= len(a)
}

// rememberGone remembers the controls that have gone, and the keys that have changed.
func (t *Tracker) rememberGone(old, p *Page) {
	for _, o := range old.Controls {
		replacement := p.byID[o.ID]
		if replacement != nil && replacement.keyText == o.keyText {
			continue
		}
		if len(t.ghosts[0]) >= maxGhosts {
			t.ghosts = [2]map[int]Ghost{{}, t.ghosts[0]}
		}
		ghost := Ghost{ID: o.ID, Role: o.Role, Name: o.Name, Row: o.Row, URL: old.URL, Document: old.Document, keyText: o.keyText, keyWords: o.keyWords(), near: o.near}
		t.ghosts[0][o.ID] = ghost
		if old.Document == p.Document {
			t.departed[o.keyText] = ghost
		}
	}
}

// issueIDs gives a re-rendered control its old id, if it alone matches, and any other a new one.
func (t *Tracker) issueIDs(p *Page) {
	for _, c := range p.Controls {
		if c.ID != 0 {
			continue
		}
		ghost, known := t.departed[c.keyText]
		if known && !t.shared[c.keyText] && p.byID[ghost.ID] == nil && (c.Row != nil || withoutDigits(ghost.near) == withoutDigits(c.near)) {
			c.ID = ghost.ID
		} else {
			c.ID = int(t.ids.last.Add(1))
		}
		p.byID[c.ID] = c
		if t.shared[c.keyText] {
			c.salt(p)
		}
	}
}

func (c *Control) salt(p *Page) {
	c.keyText, c.salted = p.Document+"\x00"+strconv.Itoa(c.ID), true
}

func withoutDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, s)
}

// Ghost returns what is remembered of an id that the current page lacks.
func (t *Tracker) Ghost(id int) (Ghost, bool) {
	if ghost, ok := t.ghosts[0][id]; ok {
		return ghost, true
	}
	ghost, ok := t.ghosts[1][id]
	return ghost, ok
}

// ByKey finds the control with a stable key. Failing that it heals: it returns
// the one control that is what the key used to name, if there is exactly one.
func (t *Tracker) ByKey(key string) (c *Control, healed bool) {
	p := t.current
	for _, c := range p.Controls {
		if c.Key() == key {
			return c, false
		}
	}
	for _, ghosts := range t.ghosts {
		for _, ghost := range ghosts {
			if t.Keys.of(ghost.keyText, ghost.keyWords) != key {
				continue
			}
			if c := p.ByID(ghost.ID); c != nil {
				return c, true
			}
			if c := t.replacement(ghost); c != nil {
				return c, true
			}
		}
	}
	return nil, false
}

// replacement is the only control with a ghost's role, name and row, on the same page, that was not there beside it.
func (t *Tracker) replacement(ghost Ghost) *Control {
	p := t.current
	if ghost.Name == "" && ghost.Row == nil || ghost.URL != p.URL || t.shared[ghost.keyText] || strings.HasPrefix(ghost.keyText, ghost.Document) {
		return nil
	}
	var found *Control
	for _, c := range p.Controls {
		if c.Role == ghost.Role && c.Name == ghost.Name && slices.Equal(c.Row, ghost.Row) {
			if found != nil || c.near != ghost.near || c.ID < ghost.ID {
				return nil
			}
			found = c
		}
	}
	return found
}
