package aftermath

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// ErrorMarkup selects what sites commonly mark as an error message, in any language.
const ErrorMarkup = `:is([class*=error i], [id*=error i], .invalid-feedback, .alert-danger, .negative.message):not(html, body, main, form, [class*=no-error i], [class*=noerror i])`

const (
	maxUnclear = 20
	stemLength = 4 // letters that a button and a message share if they have the same verb
)

var (
	opensError = words.Answer("opens an error")
	complains  = words.Answer("complains")
	confirms   = words.Answer("confirms")
	negates    = words.Answer("negates")

	sentenceEnd = regexp.MustCompile(`[.!] |[。！]`)
	digits      = regexp.MustCompile(`\pN+`)
	// phrase matches two words, or three characters of a script that does not set words apart.
	phrase = regexp.MustCompile(`\pL\pM*\PL+\pL|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{3}`)
)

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
		!slices.ContainsFunc(lines, func(l *page.Line) bool { return len(split(s.message(l))) > 0 }) {
		return ""
	}
	return s.Mask(text)
}

// praises reports whether a text's first sentence says that something worked.
func praises(text string) bool {
	first := sentenceEnd.Split(text, 2)[0]
	return confirms.In(words.Fold(first)) && !negates.In(words.Fold(first)) && !Complains(first)
}

// Complains reports whether a message says that something was refused.
func Complains(text string) bool {
	folded := words.Fold(text)
	return opensError.Starts(folded) || complains.In(folded)
}

// Confirmed reports whether a new line says that something worked.
func (s Step) Confirmed() bool {
	return slices.ContainsFunc(s.came(), func(l *page.Line) bool { return praises(s.message(l)) })
}

// answers lists the new lines that may be the site's answer to a form, unless one of them confirms it.
func (s Step) answers() []*page.Line {
	came := s.came()
	if !s.stays() && len(came) > fewLines || s.Confirmed() {
		return nil
	}
	return came
}

// Complaint returns a new line that complains, if none says the opposite, or else "".
func (s Step) Complaint() string {
	for _, l := range s.answers() {
		text := s.message(l)
		// "Declined" is good news after "Decline".
		found := complains.Find(words.Fold(text))
		echoes := slices.ContainsFunc(split(s.Button), func(word string) bool {
			_, last := utf8.DecodeLastRuneInString(word)
			return utf8.RuneCountInString(word) >= stemLength && strings.HasPrefix(found, word[:len(word)-last])
		})
		if Complains(text) && !echoes {
			return s.Mask(l.Plain())
		}
	}
	return ""
}

// Unclear lists the new messages that may be a refusal in words that no list has. A heading is none, nor a line in which only a number has changed.
func (s Step) Unclear() (lines []*page.Line) {
	had := map[string]bool{}
	for _, l := range s.Before.Lines {
		had[digits.ReplaceAllString(l.Plain(), "")] = true
	}
	for _, l := range s.answers() {
		if len(lines) < maxUnclear && l.Heading == 0 && phrase.MatchString(s.message(l)) && !had[digits.ReplaceAllString(l.Plain(), "")] {
			lines = append(lines, l)
		}
	}
	return lines
}

// Returned reports whether the site has answered a form with that same form, still filled in. It does so to refuse or preview one, and seldom after saving it.
func (s Step) Returned() bool {
	if s.Redirected || s.After.Document == s.Before.Document || !s.stays() {
		return false
	}
	entry := func(c *page.Control) string {
		if c.Value == nil || *c.Value == "" {
			return ""
		}
		return c.Role + "\n" + c.Name + "\n" + *c.Value
	}
	sent := map[string]bool{}
	for _, c := range s.Before.Controls {
		sent[entry(c)] = entry(c) != ""
	}
	return slices.ContainsFunc(s.After.Controls, func(c *page.Control) bool { return sent[entry(c)] })
}

// TurnedAway says how the address that a write was redirected to suggests a refusal, or returns "".
// A site whose sign-in has expired asks for a password and keeps the write's address to return to. Others put their error in the query.
func (s Step) TurnedAway() string {
	before, beforeErr := url.Parse(s.Before.URL)
	after, afterErr := url.Parse(s.After.URL)
	if !s.Redirected || beforeErr != nil || afterErr != nil {
		return ""
	}
	query := after.Query()
	for _, name := range []string{"error", "errors", "error_code"} {
		if value := query.Get(name); value != "" && value != "0" && value != "false" && !before.Query().Has(name) {
			return "It redirected to an address with " + name + " in its query."
		}
	}
	returns := slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(query))...), func(value string) bool {
		back, err := url.Parse(value)
		return err == nil && back.Path != "/" && slices.Contains(s.Paths, back.Path)
	})
	if returns && asksForPassword(s.After) && !asksForPassword(s.Before) {
		return "It redirected to a sign-in page."
	}
	return ""
}

func asksForPassword(p *page.Page) bool {
	return slices.ContainsFunc(p.Controls, func(c *page.Control) bool { return c.Type == "password" })
}
