package inputs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

const (
	// maxDialogLines is the most that a click can bring up and still have opened a dialog or a menu, not another screen.
	maxDialogLines = 40
	maxNested      = 4
)

// dialogs knows which click brought up a control. That finds a dialog whatever its markup.
type dialogs struct {
	clicked string     // the name of the latest click's target
	before  *page.Page // as that click found it
	open    []dialog
}

type dialog struct {
	opener, text string
	controls     map[page.Ref]bool
}

func (d *dialogs) click(in Input) {
	d.clicked, d.before = in.Facts.Name, in.Page
	if in.Facts.Role != "button" && in.Facts.Role != "link" && !strings.HasPrefix(in.Facts.Role, "menuitem") {
		d.clicked = cmp.Or(in.Key, d.clicked)
	}
}

// around returns the name of the click that brought up a control, and the text that came with it.
func (d *dialogs) around(p *page.Page, control page.Ref) (opener, text string) {
	if d.before != nil && p.ByRef(control) != nil && d.before.ByRef(control) == nil {
		d.open = append(d.open[max(0, len(d.open)-maxNested+1):], revealed(d.before, p, d.clicked))
		d.before = nil
	}
	for _, open := range slices.Backward(d.open) {
		if open.controls[control] {
			return open.opener, open.text
		}
	}
	return "", ""
}

func revealed(before, now *page.Page, opener string) dialog {
	found := dialog{opener: opener, controls: map[page.Ref]bool{}}
	for _, c := range now.Controls {
		if before.ByRef(c.Ref) == nil {
			found.controls[c.Ref] = true
		}
	}
	known := make(map[string]bool, len(before.Lines))
	for _, l := range before.Lines {
		known[words(l)] = true
	}
	var lines []string
	for _, l := range now.Lines {
		if text := words(l); text != "" && !known[text] {
			lines = append(lines, text)
		}
	}
	if len(lines) > maxDialogLines {
		return dialog{controls: found.controls}
	}
	found.text = strings.Join(lines, "\n")
	return found
}

// words is a line without its controls: a menu's "Delete" says nothing of its other items.
func words(l *page.Line) string {
	var text strings.Builder
	for _, part := range l.Parts {
		text.WriteString(part.Text)
	}
	return strings.TrimSpace(text.String())
}
