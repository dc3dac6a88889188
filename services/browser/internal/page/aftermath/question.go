package aftermath

import (
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

var (
	asksIfSure  = words.Answer("asks if sure")
	asksToCheck = words.Answer("asks to check")
	warns       = words.Answer("warns")
	previews    = words.Answer("previews")
)

func (s Step) hasButton(region page.Region) bool {
	return slices.ContainsFunc(s.After.Controls, func(c *page.Control) bool {
		return c.Role == "button" && (region != page.Modal || s.After.Lines[c.Line].Region == page.Modal)
	})
}

// Question returns what the page now asks before it will go on, or "".
func (s Step) Question() string {
	for _, l := range s.came() {
		text := s.message(l)
		asks := strings.ContainsAny(text, "?？؟") || warns.In(words.Fold(text))
		if asksIfSure.In(words.Fold(text)) && s.hasButton(page.Body) || l.Region == page.Modal && !s.Wrote && asks && s.hasButton(page.Modal) {
			return s.Mask(l.Plain())
		}
	}
	return ""
}

// Previewed reports whether the button sends a form only to have it shown again.
func (s Step) Previewed() bool { return previews.Is(words.Fold(s.Button)) }

// AsksToConfirm reports whether a new page wants the form that led to it confirmed, by a question, a heading or a button.
func (s Step) AsksToConfirm() bool {
	return s.Question() != "" || s.hasButton(page.Body) && slices.ContainsFunc(s.came(), func(l *page.Line) bool {
		button := slices.ContainsFunc(l.Parts, func(p page.Part) bool { return p.Control != nil && p.Control.Role == "button" })
		return (button || l.Heading > 0) && asksToCheck.In(words.Fold(l.Plain()))
	})
}
