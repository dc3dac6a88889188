package view

import (
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// worthSharing is how many words a name must share with what its control shows, for the outline to give them only once.
const worthSharing = 3

// Caption is a control's name, with the words that it shows if the name leaves them out.
func Caption(c *page.Control) string {
	name, text := c.Name, c.Text
	bare := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, " ", "")) }
	switch {
	case name == text || !strings.ContainsFunc(text, isWordRune) && name != "" || strings.Contains(bare(name), bare(text)):
	case strings.Contains(bare(text), bare(name)):
		name = text
	default:
		name += ": " + text
	}
	// Drop a footnote's brackets, since the control has its own.
	if n := len(name); n > 2 && name[0] == '[' && name[n-1] == ']' && !strings.ContainsAny(name[1:n-1], "[]_") {
		return name[1 : n-1]
	}
	return name
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// shortCaption is the caption for an outline. It is filtered before it is shortened, so that no secret is cut out of recognition.
func shortCaption(f *Filter, c *page.Control) string {
	caption := Caption(c)
	filtered := f.Text(caption)
	if caption == c.Name+": "+c.Text {
		name := f.Text(c.Name)
		text, found := strings.CutPrefix(filtered, name+": ")
		if found {
			filtered = strings.TrimPrefix(withoutSharedEnds(name, text)+": "+text, ": ")
		}
	}
	// Quotation marks around a whole name would have to be escaped, and quoted again.
	n := len(filtered)
	if n > 2 && filtered[0] == '"' && filtered[n-1] == '"' && strings.Count(filtered, `"`) == 2 {
		return filtered[1 : n-1]
	}
	return filtered
}

// withoutSharedEnds returns a name without the words that a text starts or ends with too.
func withoutSharedEnds(name, text string) string {
	a, b := strings.Fields(name), strings.Fields(text)
	whole := len(a)
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if whole-len(a) < worthSharing {
		return name
	}
	return strings.Join(a, " ")
}
