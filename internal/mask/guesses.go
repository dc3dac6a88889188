package mask

import (
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// Peek masks s as Text does, and remembers nothing: a value that has no placeholder yet gets one with no number.
func (m *Masker) Peek(s string) string {
	s = validUTF8(s)
	spans := m.find(s, nil)
	if len(spans) == 0 {
		return s
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	var out strings.Builder
	last := 0
	for _, sp := range spans {
		placeholder := events.Placeholder(sp.kind, 0)
		if e := m.byValue[identify(sp.kind, sp.value)]; e != nil {
			placeholder = e.placeholder
		}
		out.WriteString(s[last:sp.start] + placeholder)
		last = sp.end
	}
	return out.String() + s[last:]
}

// partialTest is a selector's test of part of an attribute, up to its closing bracket.
var partialTest = regexp.MustCompile(`([~|^$*]=)(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?|\\.|[^\]"'\\])*`)

// Guess is the agent's own words as the log may hold them. They do not change the numbers that later values get.
// What a selector seeks in part of an attribute is left out, since it could be part of a secret.
func (m *Masker) Guess(s string) string {
	if open := strings.IndexByte(s, '['); open >= 0 {
		s = s[:open] + partialTest.ReplaceAllString(s[open:], "$1…")
	}
	return m.Peek(s)
}

// NoteTyped remembers text that the agent has typed out into a field.
func (m *Masker) NoteTyped(s string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(s) <= maxNeedle && len(m.typed) < maxSearched {
		m.typed[unspaced(s)] = true
	}
}

// Typed reports whether the agent has itself typed a value, however spaced. Comparing with such a value tells it nothing new.
func (m *Masker) Typed(value string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.typed[unspaced(value)]
}

// RevealTyped puts back into masked text the values that the agent has itself typed, unless they are withheld.
func (m *Masker) RevealTyped(s string) string {
	return events.NumberedPlaceholder.ReplaceAllStringFunc(s, func(placeholder string) string {
		m.mu.RLock()
		defer m.mu.RUnlock()
		if e := m.byPlaceholder[placeholder]; e != nil && m.typed[unspaced(e.value)] && !m.withheld.holdsSecret(e.value) {
			return e.value
		}
		return placeholder
	})
}

// Version changes whenever the masker learns something that could change what Split finds.
func (m *Masker) Version() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	version := 2 * len(m.known.values)
	if m.confining {
		version++
	}
	return version
}

// Hides reports whether masking would change s, read as text or as a URL.
func (m *Masker) Hides(s string) bool { return len(m.find(s, m.secretParameters(s))) > 0 }

// Keep has the values in s masked from now on even where they lose their shape, as when text is typed after them.
func (m *Masker) Keep(s string) {
	spans := m.find(validUTF8(s), nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, sp := range spans {
		if m.known.hasSpareRoom(sp.value) {
			m.search(sp.kind, sp.value)
		}
	}
}
