package mask

import (
	"encoding/hex"
	"net/url"
	"strings"
)

// maxRespelt is the longest withheld value whose further spellings are searched for. It keeps a full vault within the index.
const maxRespelt = 128

// Withhold masks a value from the vault or from a driver wherever it appears: as Secret does, and also in another letter
// case, in hex, and percent-encoded twice. No placeholder that holds it can be typed, since the agent has no say in where it goes.
func (m *Masker) Withhold(value string) {
	spellings := []string{value}
	if len(value) <= maxRespelt {
		digits, escaped := hex.EncodeToString([]byte(value)), url.QueryEscape(value)
		spellings = append(spellings, strings.ToUpper(value), strings.ToLower(value), digits, strings.ToUpper(digits), escaped, asComponent.Replace(escaped))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, spelling := range spellings {
		if len(spelling) >= minSearched {
			m.search(kindSecret, spelling)
			m.withheld.add(kindSecret, spelling)
		}
	}
}

// asComponent turns Go's escaping of a query into that of encodeURIComponent.
var asComponent = strings.NewReplacer("+", "%20", "%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

// Confine is called when a withheld value enters a page. A secret met after that may be a part of it, so its placeholder cannot be typed either.
func (m *Masker) Confine() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.confining = true
}

// mayType reports whether a placeholder may be replaced with its value. The caller holds the lock.
func (m *Masker) mayType(e *entry) bool { return !e.confined && !m.withheld.holdsSecret(e.value) }

// Expect is Field for a value that is not being shown: if it looks like a token, it is masked wherever it appears.
func (m *Masker) Expect(name, value string) {
	if SecretName(name) {
		m.searchIfToken(validUTF8(value))
	}
}

// Confining reports whether Confine has been called.
func (m *Masker) Confining() bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.confining
}

// Withholds reports whether s holds a withheld value.
func (m *Masker) Withholds(s string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.withheld.holdsSecret(s)
}
