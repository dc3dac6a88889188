package view

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// Options say what an outline shows beyond the default.
type Options struct {
	URLs    bool // where links lead
	Choices bool // all the options of each select
	Origin  string
}

// listboxChoices is how many options of a list box are shown unless all are asked for.
const listboxChoices = 20

// span is a run of rendered text, or one whole control.
type span struct {
	text    string
	control bool
}

// Line renders one line.
func Line(f *Filter, l *page.Line, opts Options) string { return joinSpans(spans(f, l, opts)) }

func joinSpans(spans []span) string {
	var b strings.Builder
	for _, s := range spans {
		b.WriteString(s.text)
	}
	return b.String()
}

func spans(f *Filter, l *page.Line, opts Options) []span {
	defer f.at(l.Origin)()
	if l.Marker != "" {
		return []span{{text: "--- " + f.Text(l.Marker) + namedControls(f, l) + " ---"}}
	}
	l = Screen(f, groupAlike(l))
	var out []span
	var text strings.Builder
	flush := func(last bool) {
		// Adjacent text is filtered as one, so that nothing hides by being split.
		s := escapeText(f.Text(text.String()), len(out) == 0)
		if last {
			s = strings.TrimRight(s, " \t\r")
		}
		out = append(out, span{text: s})
		text.Reset()
	}
	for i, part := range l.Parts {
		switch {
		case part.Control != nil:
			if len(out) > 0 && text.String() == " " && !l.Parts[i-1].Pre {
				text.Reset() // brackets part two controls well enough, and a space would cost a token
			}
			flush(false)
			out = append(out, span{Control(f, part.Control, opts), true})
		case part.Divider || part.Image:
			AppendText(&text, part)
		case !part.Pre && (strings.HasSuffix(text.String(), " ") || text.Len() == 0 && len(out) == 0 && len(l.Parts) > 1):
			text.WriteString(strings.TrimLeft(part.Text, " "))
		default:
			text.WriteString(part.Text)
		}
	}
	flush(true)
	if l.Heading > 0 {
		out[0].text = strings.Repeat("#", l.Heading) + " " + out[0].text
	}
	return out
}

// namedControls renders the controls that a marker names.
func namedControls(f *Filter, marker *page.Line) string {
	var names []string
	for _, part := range marker.Parts {
		names = append(names, " "+Control(f, part.Control, Options{}))
	}
	return strings.Join(names, " …")
}

// AppendText adds a part that is not a control to a run of text that is not yet filtered.
func AppendText(text *strings.Builder, part page.Part) {
	switch {
	case part.Divider:
		trimmed := strings.TrimRight(text.String(), " ")
		text.Reset()
		text.WriteString(trimmed + " | ")
	case part.Image:
		text.WriteString("(image: " + part.Text + ")")
	default:
		text.WriteString(part.Text)
	}
}

// Screen catches a suspect phrase that runs through the controls of a line. In redact mode such a line keeps only its controls' ids and roles.
func Screen(f *Filter, l *page.Line) *page.Line {
	if f.Detector == nil || len(l.Parts) < 2 {
		return l
	}
	plain := l.Plain()
	if f.Screened(plain) == plain {
		return l
	}
	redacted := *l
	redacted.Parts = make([]page.Part, len(l.Parts))
	for i, part := range l.Parts {
		part.Text = f.Screened(part.Text)
		if part.Control != nil {
			c, node := *part.Control, *part.Control.Node
			node.Name, node.Text, c.Node = f.Screened(node.Name), f.Screened(node.Text), &node
			part.Control = &c
		}
		redacted.Parts[i] = part
	}
	if !f.Detector.Find(redacted.Plain()) {
		return &redacted
	}
	parts := []page.Part{{Text: f.Screened(redacted.Plain()) + " "}}
	for _, part := range redacted.Parts {
		if c := part.Control; c != nil {
			c.Name, c.Text = "", ""
			parts = append(parts, part)
		}
	}
	redacted.Parts = parts
	return &redacted
}

// controlStart matches what could be read as the start of a control.
var controlStart = regexp.MustCompile(`[\[［⟦【〚][\s\p{Cf}]*\p{Nd}+[\s\p{Zs}\p{Cf}]`)

// escapeText keeps page text from passing for a control, a heading or a marker.
func escapeText(s string, startsLine bool) string {
	s = strings.Map(flatten, s)
	if strings.ContainsAny(s, "[［⟦【〚") {
		s = controlStart.ReplaceAllString(s, `\$0`)
	}
	if bare := strings.TrimLeft(s, " "); startsLine && (strings.HasPrefix(bare, "---") || strings.HasPrefix(bare, "#") && strings.HasPrefix(strings.TrimLeft(bare, "#"), " ")) {
		return s[:len(s)-len(bare)] + `\` + bare
	}
	return s
}

// flatten removes what is invisible, and turns whatever could start a new line into a space.
func flatten(r rune) rune {
	switch {
	case r >= ' ' && r < 0x7f, r == '\t':
		return r
	case unicode.IsSpace(r):
		return ' '
	case r == '\u200c' || r == '\u200d': // part of the spelling in some scripts, and of emoji
		return r
	case unicode.IsControl(r) || unicode.In(r, unicode.Cf, unicode.Co):
		return -1
	}
	return r
}

// Control renders one control: [id role name =value ✓ (states)]. A link has no role.
func Control(f *Filter, c *page.Control, opts Options) string {
	defer f.at(c.Origin)()
	var b strings.Builder
	b.WriteString("[" + strconv.Itoa(c.ID))
	add := func(prefix, s string) {
		if s != "" {
			b.WriteString(" " + prefix + s)
		}
	}
	name := quote(shortCaption(f, c), c.Role == "link")
	if c.Role != "link" || name == "" {
		add("", roleWord(c))
	}
	add("", name)
	notes := c.States
	if c.Icon+c.Hint != "" {
		notes = append(notes[:len(notes):len(notes)], "hint: "+quote(f.Text(cmp.Or(c.Icon, c.Hint)), false))
	}
	if c.Options != nil && (opts.Choices || c.Role == "listbox") {
		add("", choices(f, c, opts.Choices))
	} else {
		add("=", valueLine(Value(f, c), c.Tag != "input"))
	}
	add("", map[string]string{"true": "✓", "mixed": "(partly ✓)"}[c.Checked])
	if len(notes) > 0 {
		add("", "("+strings.Join(notes, ", ")+")")
	}
	if opts.URLs && c.Href != "" {
		href := c.Href
		if rest, ok := strings.CutPrefix(href, opts.Origin+"/"); ok {
			href = "/" + rest
		}
		add("→", quote(f.URL(href), false))
	}
	return b.String() + "]"
}

// valueLine puts a value on one line. Where it may be code, quotes keep the indentation of its first line.
func valueLine(value string, long bool) string {
	line := quote(strings.NewReplacer("\r\n", " ⏎ ", "\n", " ⏎ ").Replace(value), false)
	indent := value[:len(value)-len(strings.TrimLeft(value, " \t"))]
	switch {
	case !long || indent == "" || line == "":
		return line
	case line[0] == '"':
		return `"` + indent + line[1:]
	}
	return `"` + indent + quoted.Replace(line) + `"`
}

// Value is a control's live value, filtered.
func Value(f *Filter, c *page.Control) string {
	defer f.at(c.Origin)()
	switch {
	case c.Value == nil || *c.Value == "":
		return ""
	case c.Secret:
		return f.Masker.Secret(*c.Value, f.Site)
	case c.Tag != "input":
		return f.Text(*c.Value)
	}
	if masked := f.Field(c.Field, *c.Value); masked != *c.Value {
		return masked
	}
	return f.Field(c.Name, *c.Value)
}

// roleWord says what kind of field an input is where its role does not.
func roleWord(c *page.Control) string {
	switch c.Type {
	case "file", "password", "date", "time", "datetime-local", "month", "week", "color":
		return c.Type
	}
	return c.Role
}

func choices(f *Filter, c *page.Control, all bool) string {
	var list []string
	for i, option := range c.Options {
		if !all && i >= listboxChoices && !option.Selected {
			continue
		}
		label := quote(f.Text(option.Label), false)
		if option.Selected {
			label += " ✓"
		}
		list = append(list, label)
	}
	if more := len(c.Options) - len(list); more > 0 {
		list = append(list, fmt.Sprintf("…%d more: read within=%d", more, c.ID))
	}
	return "{" + strings.Join(list, "; ") + "}"
}

var (
	// syntax matches what would be read as a control's value, state, options or end.
	syntax = regexp.MustCompile(`[\[\]［］⟦⟧【〚✓→{}]|^"|(^| )=|\((disabled|expanded|collapsed|selected|pressed|terminal|only part|first of|readonly|required|invalid|hint:|more (above|below))`)
	// roleFirst matches a link's name that would be read as another role.
	roleFirst = regexp.MustCompile(`^(button|link|checkbox|radio|switch|tab|menuitem\w*|option|textbox|searchbox|combobox|listbox|slider|spinbutton|treeitem|clickable|scrollable|file|password|date\S*|time|month|week|color)( |$)`)
	quoted    = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
)

// quote puts a name or a value in quotes if it could be read as anything more.
func quote(s string, link bool) string {
	s = strings.TrimSpace(strings.Map(flatten, s))
	suspect := strings.ContainsAny(s, `[]［］⟦⟧【〚✓→{}"=(`) && syntax.MatchString(events.AnyPlaceholder.ReplaceAllString(s, ""))
	if !suspect && (!link || s == "" || s[0] < 'a' || !roleFirst.MatchString(s)) {
		return s
	}
	return `"` + controlStart.ReplaceAllString(quoted.Replace(s), `\$0`) + `"`
}
