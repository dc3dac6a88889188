package oracle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Roles matches the roles that an outline gives.
const Roles = `button|link|checkbox|radio|switch|tab|menuitem\w*|option|textbox|searchbox|combobox|listbox|slider|spinbutton|treeitem|` +
	`clickable|scrollable|file|password|date|datetime-local|time|month|week|color`

var (
	word        = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}]|[^\p{Han}\p{Hiragana}\p{Katakana}\p{Z}\p{P}\p{S}\p{C}\p{M}]+`)
	placeholder = regexp.MustCompile(`\[[A-Z][A-Z_]*_\d+\]`)
	// control matches [id role rest], and also text that only looks like it, which has a backslash before it.
	control = regexp.MustCompile(`(\\?)\[\d+ (?:(` + Roles + `)\b)?((?:"(?:[^"\\\n]|\\.)*"|\[[A-Z][A-Z_]*_\d+\]|[^\]\n])*?)\]`)
	// markup matches the outline's own words, outside controls.
	markup = regexp.MustCompile(`(?m)^--- .* ---$|\(image: `)
)

func words(text string) []string {
	return word.FindAllString(strings.ToLower(placeholder.ReplaceAllString(text, " ")), -1)
}

// MissingWords returns the visible words that an outline lacks. A word must be there as often as it is seen.
func (s Sight) MissingWords(outline string) []string {
	text := control.ReplaceAllStringFunc(markup.ReplaceAllString(outline, " "), func(match string) string {
		if parts := control.FindStringSubmatch(match); parts[1] == "" {
			return " " + parts[3] + " "
		}
		return match
	})
	have := map[string]int{}
	for _, w := range words(text) {
		have[w]++
	}
	var missing []string
	for _, w := range s.Words {
		w = strings.ToLower(w)
		have[w]--
		if have[w] < 0 {
			missing = append(missing, w)
		}
	}
	return missing
}

// listed is a control in an outline.
type listed struct {
	kind   string
	text   string // its letters and digits
	masked bool
}

// letters reduces a label to its letters and digits or, if it has none, to its symbols.
func letters(text string) string {
	return cmp.Or(strings.Join(words(text), ""), strings.Join(strings.Fields(placeholder.ReplaceAllString(text, "")), ""))
}

func listedIn(outline string) []listed {
	var all []listed
	for _, parts := range control.FindAllStringSubmatch(outline, -1) {
		l := listed{kind: "other", text: letters(parts[3]), masked: placeholder.MatchString(parts[3])}
		if parts[2] == "" || parts[2] == "link" {
			l.kind = "link"
		}
		if parts[1] == "" {
			all = append(all, l)
		}
	}
	return all
}

// MissingControls returns the visible controls that an outline lacks. Each of the outline's stands for at most one.
func (s Sight) MissingControls(outline string) []Control {
	free, missing := listedIn(outline), slices.Clone(s.Controls)
	// The surest matches go first, so that a loose one does not take another's partner.
	for _, matches := range []func(l listed, label string) bool{
		func(l listed, label string) bool { return l.text == label },
		func(l listed, label string) bool { return label != "" && strings.Contains(l.text, label) },
		func(l listed, label string) bool { return l.masked && strings.Contains(label, l.text) },
		func(_ listed, label string) bool { return label == "" },
	} {
		missing = slices.DeleteFunc(missing, func(c Control) bool {
			for _, label := range c.labels() {
				if i := slices.IndexFunc(free, func(l listed) bool { return l.kind == c.Kind && matches(l, label) }); i >= 0 {
					free = slices.Delete(free, i, i+1)
					return true
				}
			}
			return false
		})
	}
	return missing
}

// labels are the texts to know a control by: the words on it, or else any of its names, or else "".
func (c Control) labels() []string {
	if shown := letters(c.Shown); shown != "" || len(c.Names) == 0 {
		return []string{shown}
	}
	labels := make([]string, len(c.Names))
	for i, name := range c.Names {
		labels[i] = letters(name)
	}
	return labels
}
