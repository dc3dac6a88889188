package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
)

// Limits on a profile's local storage. Restoring it loads a blank page for each origin.
const (
	maxStorageOrigins = 50
	maxStorageBytes   = 4 << 20
	storageLimit      = "at most 4 MiB of local storage, from at most 50 origins"
)

// State is what pages have stored in a browser.
type State struct {
	Cookies   []Cookie             `json:"cookies,omitempty"`
	Storage   map[string]Storage   `json:"storage,omitempty"`   // by origin
	IndexedDB map[string]Databases `json:"indexedDB,omitempty"` // by origin
}

// Storage is one origin's local storage. Its values stay JSON strings, because a
// page may store half of a surrogate pair, as compressors do, and a Go string would lose it.
type Storage map[string]json.RawMessage

// Cookie has the members of the DevTools protocol's cookie that a login depends on.
type Cookie struct {
	Name      string    `json:"name"`
	Value     string    `json:"value"`
	Domain    string    `json:"domain"` // with a leading dot if subdomains get it too
	Path      string    `json:"path"`
	Expires   float64   `json:"expires,omitzero"` // Unix seconds; 0 for a session cookie
	HTTPOnly  bool      `json:"httpOnly,omitzero"`
	Secure    bool      `json:"secure,omitzero"`
	SameSite  string    `json:"sameSite,omitzero"`
	Partition Partition `json:"partitionKey,omitzero"`
}

// Partition is the site under which a partitioned cookie was set.
type Partition struct {
	TopLevelSite string `json:"topLevelSite"`
	CrossSite    bool   `json:"hasCrossSiteAncestor"`
}

// Expired reports whether a browser would have dropped the cookie.
func (c Cookie) Expired(now time.Time) bool {
	return c.Expires != 0 && c.Expires <= float64(now.Unix())
}

// Site is the one that the cookie is sent to.
func (c Cookie) Site() string { return site.OfHost(strings.TrimPrefix(c.Domain, ".")) }

// identity is the part of a cookie that a new one must share to replace it.
func (c Cookie) identity() Cookie {
	return Cookie{Name: c.Name, Domain: c.Domain, Path: c.Path, Partition: c.Partition}
}

func jar(cookies []Cookie) map[Cookie]Cookie {
	byIdentity := make(map[Cookie]Cookie, len(cookies))
	for _, c := range cookies {
		byIdentity[c.identity()] = c
	}
	return byIdentity
}

func (s Storage) equal(other Storage) bool {
	return maps.EqualFunc(s, other, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) })
}

// Clone copies a state. The two share each origin's Storage and Databases, which are replaced whole and never edited.
func (s State) Clone() State {
	clone := State{slices.Clone(s.Cookies), map[string]Storage{}, map[string]Databases{}}
	maps.Copy(clone.Storage, s.Storage)
	maps.Copy(clone.IndexedDB, s.IndexedDB)
	return clone
}

// Equal reports whether two states hold the same, in whatever order.
func (s State) Equal(other State) bool {
	for _, origin := range append(s.Origins(), other.Origins()...) {
		if !s.Storage[origin].equal(other.Storage[origin]) || !s.IndexedDB[origin].equal(other.IndexedDB[origin]) {
			return false
		}
	}
	return maps.Equal(jar(s.Cookies), jar(other.Cookies))
}

// Origins lists those that have local storage or IndexedDB, in order.
func (s State) Origins() []string { return keysOf(s.Storage, s.IndexedDB) }

// Sites lists those that have a cookie or storage, in order.
func (s State) Sites() (sites []string) {
	for _, c := range s.Cookies {
		sites = append(sites, c.Site())
	}
	for _, origin := range s.Origins() {
		sites = append(sites, site.Of(origin))
	}
	slices.Sort(sites)
	return slices.Compact(sites)
}

func keysOf[A, B any](a map[string]A, b map[string]B) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (s State) fits() bool {
	size := 0
	for _, items := range s.Storage {
		for key, value := range items {
			size += len(key) + len(value) + len(`"":,`)
		}
	}
	return len(s.Storage) <= maxStorageOrigins && size <= maxStorageBytes
}

// Unsaved lists the changes that a profile has no room for.
type Unsaved struct {
	Storage   []string // origins
	IndexedDB []DatabaseName
}

// Notes says so, for each.
func (u Unsaved) Notes() (notes []string) {
	for _, origin := range u.Storage {
		notes = append(notes, "there is no room for the local storage of "+origin+": a profile holds "+storageLimit)
	}
	for _, database := range u.IndexedDB {
		notes = append(notes, "there is no room for a database of "+database.Origin+": a profile holds "+indexedDBLimit)
	}
	slices.Sort(notes)
	return slices.Compact(notes)
}

// apply makes the changes that lead from before to after, as far as they fit.
func (s *State) apply(before, after State, now time.Time) (unsaved Unsaved) {
	unsaved.IndexedDB = s.applyDatabases(before.IndexedDB, after.IndexedDB)
	s.applyCookies(jar(before.Cookies), jar(after.Cookies), now)
	if s.Storage == nil {
		s.Storage = map[string]Storage{}
	}
	put := func(origin string, items Storage) {
		s.Storage[origin] = items
		if len(items) == 0 {
			delete(s.Storage, origin)
		}
	}
	for _, origin := range keysOf(before.Storage, after.Storage) {
		stored := s.Storage[origin]
		put(origin, stored.changed(before.Storage[origin], after.Storage[origin]))
		if !s.fits() {
			put(origin, stored)
			unsaved.Storage = append(unsaved.Storage, origin)
		}
	}
	return unsaved
}

// Fit returns as much of a state as a profile holds, and notes on the rest.
func (s State) Fit(now time.Time) (fitted State, notes []string) {
	notes = fitted.apply(State{}, s, now).Notes()
	return fitted, notes
}

func (s *State) applyCookies(before, after map[Cookie]Cookie, now time.Time) {
	stored := jar(s.Cookies)
	for id, was := range before {
		// One that another session has renewed is not the one that went.
		if _, kept := after[id]; !kept && stored[id].Value == was.Value && (!was.Expired(now) || stored[id].Expired(now)) {
			delete(stored, id)
		}
	}
	for id, c := range after {
		if before[id] != c {
			stored[id] = c
		}
	}
	maps.DeleteFunc(stored, func(_, c Cookie) bool { return c.Expired(now) })
	s.Cookies = slices.SortedFunc(maps.Values(stored), func(a, b Cookie) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name))
	})
}

func (s Storage) changed(before, after Storage) Storage {
	items := Storage{}
	maps.Copy(items, s)
	for key := range before {
		if after[key] == nil {
			delete(items, key)
		}
	}
	for key, value := range after {
		if !bytes.Equal(before[key], value) {
			items[key] = value
		}
	}
	return items
}
