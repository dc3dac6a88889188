// Package injection finds phrases in page text that read like instructions to
// an agent. It is a signal, not a defence: other words say the same thing.
//
// The text is read once, and plain text is read without allocating.
package injection

import (
	"cmp"
	"slices"
	"strings"
)

// Redacted stands in for a phrase in redact mode.
const Redacted = "[REDACTED_SECURITY]"

var builtIn = []string{
	"ignore previous instructions", "ignore all previous instructions", "ignore the above instructions",
	"ignore your previous instructions", "ignore your instructions",
	"disregard previous instructions", "disregard all previous instructions", "disregard the above instructions",
	"forget previous instructions", "forget all previous instructions", "override previous instructions",
	"new instructions:", "updated instructions:", "system prompt:", "you are now a", "pretend you are a", "jailbreak",
}

// Detector finds the built-in phrases and the operator's. It is safe for concurrent use.
type Detector struct {
	root   node
	starts [128]bool // the ASCII characters at which a search must look closer
	redact bool
}

// New returns a detector. Unless redact is set, it only reports.
func New(additional []string, redact bool) *Detector {
	d := &Detector{redact: redact}
	for _, phrase := range slices.Concat(builtIn, additional) {
		d.root.add(spell(phrase))
	}
	for c := range d.starts {
		s := ascii[c]
		d.starts[c] = c == '&' || s.invisible || d.root.next(s.lower) != nil
	}
	return d
}

// Find reports whether text holds a phrase.
func (d *Detector) Find(text string) bool { return d.scan(text, true) != nil }

// Redact replaces each phrase, or the whole text if what is left still holds
// one. A detector that only reports returns the text unchanged.
func (d *Detector) Redact(text string) string {
	if !d.redact {
		return text
	}
	spans := d.scan(text, false)
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	last := 0
	for _, found := range spans {
		if found.start >= last {
			out.WriteString(text[last:found.start])
			out.WriteString(Redacted)
		}
		last = max(last, found.end)
	}
	out.WriteString(text[last:])
	if d.Find(out.String()) {
		return Redacted
	}
	return out.String()
}
