// Package tabs is one session's tabs, with the reader of each and the masker that they share.
package tabs

import (
	"strings"
	"sync"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// Set is a browser context whose tabs can be read. It is safe for concurrent use.
type Set struct {
	*driver.Context
	Masker    *mask.Masker
	Clipboard reader.Clipboard
	// DigestKey keys the digests of masked values. Every session of a log has the same.
	DigestKey []byte

	ids          page.IDs
	secretFields sync.Map
	mu           sync.Mutex
	readers      map[*driver.Tab]*reader.Reader
}

// Reader returns the reader of a tab.
func (s *Set) Reader(tab *driver.Tab) *reader.Reader {
	open := s.Tabs()
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.readers[tab]
	if r == nil {
		r = reader.New(tab, &s.ids, &page.Keys{Masker: s.Masker, Secret: s.DigestKey})
		r.Clipboard = &s.Clipboard
		kept := map[*driver.Tab]*reader.Reader{tab: r}
		for _, other := range open {
			if s.readers[other] != nil {
				kept[other] = s.readers[other]
			}
		}
		s.readers = kept
	}
	return r
}

// Showing identifies what the current tab shows: its document and, for a single-page application, its route. It is "" if every tab has closed.
func (s *Set) Showing() string {
	tab := s.Current()
	if tab == nil {
		return ""
	}
	state := tab.State()
	address, fragment, _ := strings.Cut(state.URL, "#")
	if strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!") { // a route, not a place in the page
		address = state.URL
	}
	return state.Document + " " + address
}

// Newest is the open tab that opened last, or nil.
func (s *Set) Newest() *driver.Tab {
	if open := s.Tabs(); len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

// NoteSecretField remembers the name of a field that holds a password or a code.
func (s *Set) NoteSecretField(name string) { s.secretFields.Store(name, true) }

// IsSecretField reports whether NoteSecretField was given a name.
func (s *Set) IsSecretField(name string) bool {
	_, secret := s.secretFields.Load(name)
	return secret
}
