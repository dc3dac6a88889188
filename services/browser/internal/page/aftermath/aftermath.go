// Package aftermath reads what a page makes of a step: whether it complains, asks again or confirms.
// Many sites refuse a form with status 200, so only the page can tell. It does no I/O.
package aftermath

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

const (
	maxMessage = 300 // bytes of a line that can be a message
	fewLines   = 8   // a page that has gained no more has little else to say
	maxCheck   = 60  // bytes of a text that a skill is to wait for
)

// ErrorMarkup selects what sites commonly mark as an error message, in any language.
const ErrorMarkup = `:is([class*=error i], [id*=error i], .invalid-feedback, .alert-danger, .negative.message):not(html, body, main, form, [class*=no-error i], [class*=noerror i])`

var (
	complains = regexp.MustCompile(`(?i)^\W*(error|sorry|oops|invalid|failed)\b|\b(an error|went wrong|(correct|fix) the (error|problem|following)|(is|are) (required|invalid|incorrect|too (short|long))|` +
		`not (a )?valid|(enter|provide|choose|select) a valid|already (exists|taken|in use|used|registered|been (taken|used))|could ?n[o'’]t|unable to|failed|declined|denied|refused|insufficient|` +
		`try again|do(es)? ?n[o'’]t match|can ?n?[o'’]t be (blank|empty)|must (be|have|contain)|not (been )?(saved|sent|accepted|allowed)|(wrong|incorrect|invalid) (password|user|code|email))`)
	confirms = regexp.MustCompile(`(?i)\b(success\w*|thanks?|saved|created|added|updated|changed|deleted|removed|sent|placed|completed?|confirmed|done|paid|filed|submitted|published|received|booked|invited)\b`)
	negates  = regexp.MustCompile(`(?i)\b(not|no|never)\b|n['’]t\b`)
	asksSure = regexp.MustCompile(`(?i)\b(are you sure|do you really|please confirm)\b`)
	asks     = regexp.MustCompile(`(?i)[?？]|\b(confirm|cannot be undone)\b`)
)

// Step is a page before and after an input.
type Step struct {
	Before, After *page.Page
	Button        string // the name of what was pressed
	Typed         []string
	Wrote         bool // the site has accepted a write of it, as far as its status tells
	Redirected    bool // and answered with a redirect
	// Mask masks page text. All text that the methods return has passed it.
	Mask func(string) string
}

func words(text string) []string {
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

// Invalid names a field that the page has newly marked as invalid, or gives "".
func (s Step) Invalid() string {
	for _, c := range s.After.Controls {
		// A script that empties a form once it is saved leaves its required fields invalid.
		cleared := s.Wrote && s.After.Document == s.Before.Document && (c.Value == nil || *c.Value == "")
		was := func(old *page.Control) bool { return old.Name == c.Name && old.Has("invalid") }
		if c.Has("invalid") && !cleared && !slices.ContainsFunc(s.Before.Controls, was) {
			return s.Mask(c.Role + " " + c.Name)
		}
	}
	return ""
}

// Marked returns the text of an element of ErrorMarkup, if it is a new message, or else "".
func (s Step) Marked(lines []*page.Line) string {
	text := textOf(lines)
	if len(text) > maxMessage || strings.Contains(fold(textOf(s.Before.Lines)), fold(text)) || praises(text) ||
		!slices.ContainsFunc(lines, func(l *page.Line) bool { return len(words(s.message(l))) > 0 }) {
		return ""
	}
	return s.Mask(text)
}

// praises reports whether a text's first sentence says that something worked.
func praises(text string) bool {
	text, _, _ = strings.Cut(text, ". ")
	return confirms.MatchString(text) && !negates.MatchString(text) && !complains.MatchString(text)
}

// Complains reports whether a message says in English that something was refused.
func Complains(text string) bool { return complains.MatchString(text) }

// Complaint returns a new line that says so, if none says the opposite, or else "".
func (s Step) Complaint() (complaint string) {
	came := s.came()
	stays := slices.ContainsFunc(s.After.Controls, func(c *page.Control) bool { return c.Name == s.Button })
	if !stays && len(came) > fewLines {
		return ""
	}
	for _, l := range came {
		text := s.message(l)
		if praises(text) {
			return ""
		}
		// "Declined" is good news after "Decline".
		found := complains.FindString(text)
		echoes := slices.ContainsFunc(words(s.Button), func(word string) bool { return len(word) > 3 && strings.HasPrefix(found, word[:len(word)-1]) })
		if found != "" && !echoes && complaint == "" {
			complaint = s.Mask(l.Plain())
		}
	}
	return complaint
}

// Question returns what the page now asks before it will go on, or "".
func (s Step) Question() string {
	buttons := func(region page.Region) (n int) {
		for _, c := range s.After.Controls {
			if c.Role == "button" && (region != page.Modal || s.After.Lines[c.Line].Region == page.Modal) {
				n++
			}
		}
		return n
	}
	for _, l := range s.came() {
		text := s.message(l)
		if asksSure.MatchString(text) && buttons(page.Body) > 0 || l.Region == page.Modal && !s.Wrote && asks.MatchString(text) && buttons(page.Modal) > 0 {
			return s.Mask(l.Plain())
		}
	}
	return ""
}

// varies reports whether a word may be another on another visit: it has a digit, is masked or was typed.
func (s Step) varies(word string) bool {
	parts := words(word)
	return strings.ContainsFunc(word, unicode.IsDigit) || events.AnyPlaceholder.MatchString(word) || strings.ContainsAny(word, "\"“”«»%{}…") ||
		slices.ContainsFunc(s.Typed, func(typed string) bool {
			return slices.ContainsFunc(words(typed), func(w string) bool { return slices.Contains(parts, w) })
		})
}

// steady lists the runs of words that do not vary, each of at most maxCheck bytes, longest first.
func (s Step) steady(all []string, gap string) (runs []string) {
	run, quoted := "", false
	for _, word := range append(all, "0") {
		quoted = quoted || strings.ContainsAny(word, "“«") || strings.HasPrefix(word, `"`)
		skip := quoted || s.varies(word)
		if skip || len(run)+len(word) > maxCheck {
			runs, run = append(runs, strings.TrimPrefix(run, gap)), ""
		}
		if !skip && len(word) <= maxCheck {
			run += gap + word
		}
		quoted = quoted && !strings.ContainsAny(word, "”»") && !strings.Contains(strings.TrimPrefix(word, `"`), `"`) && word != "0"
	}
	runs = append(runs, strings.TrimPrefix(run, gap))
	slices.SortStableFunc(runs, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(runs, func(run string) bool { return len(strings.Join(words(run), "")) < 2 })
}

// Confirmation returns new words that the page is likely to show whenever the step succeeds, or "".
// They are those of a line that confirms something, or else of a heading, or else of one of a few lines that came.
func (s Step) Confirmation(reached bool) string {
	came, before := s.came(), fold(s.Mask(textOf(s.Before.Lines)))
	var heading, other string
	for _, l := range came {
		if s.message(l) == "" {
			continue
		}
		for _, run := range s.steady(strings.Fields(s.Mask(l.Plain())), " ") {
			switch {
			case strings.Contains(before, fold(run)):
			case praises(run) && !negates.MatchString(l.Plain()):
				return run
			case l.Heading > 0 && heading == "":
				heading = run
			case other == "" && len(came) <= fewLines/2:
				other = run
			}
		}
	}
	switch {
	case reached && s.MovedOn(): // that says as much, and the heading may be a record's own
		return ""
	case heading != "":
		return heading
	}
	return other
}

// Reached returns a part of the new path that the old URL lacked and that does not vary, or "". maskedURL is the new URL.
func (s Step) Reached(maskedURL string) string {
	_, path := site.Split(maskedURL)
	for _, run := range s.steady(strings.Split(strings.Trim(path, "/"), "/"), "/") {
		if !strings.Contains(s.Before.URL, "/"+run) {
			return "/" + run
		}
	}
	return ""
}
