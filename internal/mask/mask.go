package mask

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	maxValues     = 100_000
	maxValueBytes = 8 << 20
	maxSites      = 32 // remembered for each value
	maxPatterns   = 64
	minSearched   = 4 // characters; a shorter secret would match ordinary text
)

// The built-in kinds, as they are spelt in placeholders.
const (
	kindSecret = "SECRET"
	kindCard   = "CARD"
	kindEmail  = "EMAIL"
	kindPhone  = "PHONE"
	kindIBAN   = "IBAN"
	kindSSN    = "SSN"
)

// A Masker masks the text of one session. It is safe for concurrent use.
type Masker struct {
	patterns []pattern
	kinds    map[string]bool

	mu            sync.RWMutex
	byValue       map[identity]*entry
	byPlaceholder map[string]*entry
	counts        map[string]int // by kind
	bytes         int
	known         index
	withheld      index // those of the known values that are the vault's
	confining     bool
	typed         map[string]bool // what the agent has typed out, without spacers
}

// Source says what a placeholder stood for and where that was seen.
type Source struct {
	Kind  string // in lower case: "email", "card", "secret", a pattern's name...
	Sites []string
}

type pattern struct {
	kind string
	re   *regexp.Regexp
}

// An identity is a value without the spacing and letter case that vary.
type identity struct{ kind, value string }

type entry struct {
	kind        string
	value       string // as first seen
	placeholder string
	sites       []string
	confined    bool
}

var (
	patternName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,31}$`)
	numberedName = regexp.MustCompile(`_[0-9]+$`)
)

// CheckPattern reports whether [New] would accept one of the operator's patterns.
func CheckPattern(name, expr string) error {
	_, err := compilePattern(name, expr)
	return err
}

func compilePattern(name, expr string) (pattern, error) {
	if !patternName.MatchString(name) || numberedName.MatchString(name) {
		return pattern{}, errors.New("expected a name of up to 32 letters, digits and underscores that starts with a letter and does not end like _1")
	}
	re, err := regexp.Compile(expr)
	if err != nil {
		return pattern{}, fmt.Errorf("expected a regular expression: %w", err)
	}
	if re.MatchString("") {
		return pattern{}, errors.New("expected a regular expression that does not match empty text")
	}
	return pattern{strings.ToUpper(name), re}, nil
}

// New returns a Masker for the built-in kinds and the operator's patterns,
// which map a placeholder's name to a regular expression.
func New(patterns map[string]string) (*Masker, error) {
	if len(patterns) > maxPatterns {
		return nil, fmt.Errorf("expected at most %d patterns", maxPatterns)
	}
	m := &Masker{
		kinds:         map[string]bool{kindSecret: true, kindCard: true, kindEmail: true, kindPhone: true, kindIBAN: true, kindSSN: true},
		byValue:       map[identity]*entry{},
		byPlaceholder: map[string]*entry{},
		counts:        map[string]int{},
		typed:         map[string]bool{},
	}
	for _, name := range slices.Sorted(maps.Keys(patterns)) {
		p, err := compilePattern(name, patterns[name])
		if err != nil {
			return nil, fmt.Errorf("pattern %q: %w", name, err)
		}
		m.patterns = append(m.patterns, p)
		m.kinds[p.kind] = true
	}
	return m, nil
}

// Text masks the secrets and personal data in s, and remembers that they were
// seen on site, unless that is "". The result is valid UTF-8.
func (m *Masker) Text(s, site string) string {
	s = validUTF8(s)
	return m.replace(s, m.find(s, nil), site)
}

// Spans returns the byte ranges of s that Text would replace, in order.
func (m *Masker) Spans(s string) [][2]int {
	var ranges [][2]int
	for _, sp := range m.find(s, nil) {
		ranges = append(ranges, [2]int{sp.start, sp.end})
	}
	return ranges
}

// Secret returns the placeholder of a password or the like. From now on the
// value is masked wherever it appears, unless it has under four characters.
// An empty value gives "".
func (m *Masker) Secret(value, site string) string {
	if value == "" {
		return ""
	}
	value = validUTF8(value)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.search(kindSecret, value)
	return m.remember(kindSecret, value, site)
}

// Expand replaces the placeholders in what an agent typed with their values,
// and lists the source of each. A placeholder that was never given out is an
// error; other text in brackets is left alone.
func (m *Masker) Expand(s string) (plain string, used []Source, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var (
		out  strings.Builder
		last int
		seen = map[*entry]bool{}
	)
	for _, p := range m.placeholders(s) {
		e := m.byPlaceholder[s[p.start:p.end]]
		if e == nil {
			return "", nil, fmt.Errorf("%s stands for no value in this session; read the page again and use a placeholder that it shows", s[p.start:p.end])
		}
		if !seen[e] && !m.mayType(e) {
			return "", nil, fmt.Errorf("%s may hold what a person typed, which only they can enter, or a secret from the vault, which is typed only as {{secret.NAME}}", e.placeholder)
		}
		if out.Len()+len(e.value) > len(s)+maxValueBytes {
			return "", nil, fmt.Errorf("the placeholders stand for more than %d bytes; type fewer at once", maxValueBytes)
		}
		out.WriteString(s[last:p.start])
		out.WriteString(e.value)
		last = p.end
		if !seen[e] {
			seen[e] = true
			used = append(used, Source{Kind: strings.ToLower(e.kind), Sites: slices.Clone(e.sites)})
			// Typed next to other text a value loses its shape, and could be read back.
			m.search(e.kind, e.value)
		}
	}
	return out.String() + s[last:], used, nil
}

// Reveal puts personal data back into masked text. Secrets stay masked.
func (m *Masker) Reveal(s string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var out strings.Builder
	last := 0
	for _, p := range m.placeholders(s) {
		e := m.byPlaceholder[s[p.start:p.end]]
		if e == nil || e.kind == kindSecret || m.known.holdsSecret(e.value) || out.Len() > len(s)+maxValueBytes {
			continue
		}
		out.WriteString(s[last:p.start])
		out.WriteString(e.value)
		last = p.end
	}
	return out.String() + s[last:]
}

func (m *Masker) replace(s string, spans []span, site string) string {
	if len(spans) == 0 {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	last := 0
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, sp := range spans {
		out.WriteString(s[last:sp.start])
		out.WriteString(m.remember(sp.kind, sp.value, site))
		last = sp.end
	}
	out.WriteString(s[last:])
	return out.String()
}

// remember returns the placeholder of a value, with no number if the value is
// "" or there is no room for it. The caller holds the lock.
func (m *Masker) remember(kind, value, site string) string {
	if m.confining && kind == kindSecret && utf8.RuneCountInString(value) < minSearched {
		return events.SecretPlaceholder // numbers would show which boxes of a code are equal
	}
	id := identify(kind, value)
	e := m.byValue[id]
	if e == nil {
		size := len(value) + len(id.value)
		if value == "" || len(m.byValue) >= maxValues || m.bytes+size > maxValueBytes {
			return events.Placeholder(kind, 0)
		}
		m.bytes += size
		m.counts[kind]++
		// Cloned, so that a value does not keep its whole page in memory.
		e = &entry{kind: kind, value: strings.Clone(value), placeholder: events.Placeholder(kind, m.counts[kind])}
		e.confined = m.confining && kind == kindSecret
		m.byValue[identity{kind, strings.Clone(id.value)}] = e
		m.byPlaceholder[e.placeholder] = e
	}
	if site != "" && len(e.sites) < maxSites && m.bytes+len(site) <= maxValueBytes && !slices.Contains(e.sites, site) {
		m.bytes += len(site)
		e.sites = append(e.sites, strings.Clone(site))
	}
	return e.placeholder
}

// search has a value looked for in all later text. The caller holds the lock.
func (m *Masker) search(kind, value string) {
	if utf8.RuneCountInString(value) >= minSearched {
		m.known.add(kind, value)
	}
}

func identify(kind, value string) identity {
	switch kind {
	case kindEmail:
		value = strings.ToLower(value)
	case kindCard, kindIBAN, kindPhone, kindSSN:
		local := kind == kindPhone && !strings.HasPrefix(value, "+")
		value = strings.Map(func(r rune) rune {
			if r < utf8.RuneSelf && isAlnum(byte(r)) {
				return r
			}
			return -1
		}, strings.ToUpper(value))
		if local && len(value) == 10 {
			value = "1" + value
		}
	}
	return identity{kind, value}
}

func validUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
