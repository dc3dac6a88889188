// Package aftermath reads what a page makes of a step: whether it complains, asks again or confirms.
// Many sites refuse a form with status 200, so only the page can tell. It does no I/O.
package aftermath

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

const (
	maxMessage = 300 // bytes of a line that can be a message
	fewLines   = 8   // a page that has gained no more has little else to say
)

// Step is a page before and after an input.
type Step struct {
	Before, After *page.Page
	Button        string // the name of what was pressed
	Typed         []string
	Wrote         bool     // the site has accepted a write of it, as far as its status tells
	Redirected    bool     // and answered with a redirect
	Paths         []string // of its writes
	// Mask masks page text. All text that the methods return has passed it.
	Mask func(string) string
}

func split(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func fold(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), " ")) }

func textOf(lines []*page.Line) string {
	var all []string
	for _, l := range lines {
		all = append(all, l.Plain())
	}
	return strings.Join(all, " ")
}

// came lists the lines that are new, outside the page's navigation.
func (s Step) came() (lines []*page.Line) {
	had := map[string]bool{"": true}
	for _, l := range s.Before.Lines {
		had[l.Plain()] = true
	}
	for _, l := range s.After.Lines {
		if l.Region != page.Aside && !had[l.Plain()] {
			lines = append(lines, l)
		}
	}
	return lines
}

// stays reports whether the page still has the button that was pressed.
func (s Step) stays() bool {
	return slices.ContainsFunc(s.After.Controls, func(c *page.Control) bool { return c.Name == s.Button })
}

// message is a line's own words, without what the agent typed. A table's row or a long text has none.
func (s Step) message(l *page.Line) string {
	var b strings.Builder
	for _, part := range l.Parts {
		if part.Divider {
			return ""
		}
		if part.Control == nil {
			b.WriteString(part.Text)
		}
	}
	if b.Len() > maxMessage {
		return ""
	}
	text := fold(s.Mask(b.String()))
	for _, typed := range s.Typed {
		if typed = fold(typed); strings.Contains(typed, text) {
			return ""
		} else if len(typed) > 3 {
			text = strings.ReplaceAll(text, typed, "…")
		}
	}
	return text
}

// MovedOn reports whether the site has redirected to another page, as it does after a write that it accepts.
func (s Step) MovedOn() bool {
	_, from := site.Split(s.Before.URL)
	_, to := site.Split(s.After.URL)
	return s.Redirected && from != to
}
