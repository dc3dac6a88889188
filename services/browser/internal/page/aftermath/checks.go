package aftermath

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/words"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// What a recorded skill can check to know that a step has worked.

const maxCheck = 60 // bytes of a text that a skill is to wait for

// varies reports whether a word may be another on another visit: it has a digit, is masked or was typed.
func (s Step) varies(word string) bool {
	parts := split(word)
	return strings.ContainsFunc(word, unicode.IsDigit) || events.AnyPlaceholder.MatchString(word) || strings.ContainsAny(word, "\"“”«»%{}…") ||
		slices.ContainsFunc(s.Typed, func(typed string) bool {
			return slices.ContainsFunc(split(typed), func(w string) bool { return slices.Contains(parts, w) })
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
	return slices.DeleteFunc(runs, func(run string) bool { return len(strings.Join(split(run), "")) < 2 })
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
			case praises(run) && !negates.In(words.Fold(l.Plain())):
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
