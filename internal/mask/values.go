package mask

import (
	"slices"
	"strings"
)

// Value is a masked value, and where it has been seen.
type Value struct {
	Source
	Placeholder string
	Text        string // the real value, as first seen
}

// Values lists the values that Text would mask in s. It leaves out those that are withheld, and those that there is no room to remember.
func (m *Masker) Values(s string) (values []Value) {
	spans := m.find(validUTF8(s), nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, sp := range spans {
		if m.withheld.holdsSecret(sp.value) {
			continue
		}
		if e := m.byPlaceholder[m.remember(sp.kind, sp.value, "")]; e != nil {
			values = append(values, Value{Source{Kind: strings.ToLower(e.kind), Sites: slices.Clone(e.sites)}, e.placeholder, e.value})
		}
	}
	return values
}

// SeenOn reports whether the value of a placeholder has been seen on a site.
func (m *Masker) SeenOn(placeholder, site string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	e := m.byPlaceholder[placeholder]
	return e != nil && slices.Contains(e.sites, site)
}
