package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// Limits on a profile's local storage. Restoring it loads a blank page for each origin.
const (
	maxStorageOrigins = 50
	maxStorageBytes   = 4 << 20
	storageLimit      = "at most 4 MiB of local storage, from at most 50 origins"
)

// State is what pages have stored in a browser.
type State struct {
	Cookies []Cookie           `json:"cookies,omitempty"`
	Storage map[string]Storage `json:"storage,omitempty"` // by origin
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

// Clone copies a state. The two share each origin's Storage, which is replaced whole and never edited.
func (s State) Clone() State {
	clone := State{slices.Clone(s.Cookies), map[string]Storage{}}
	maps.Copy(clone.Storage, s.Storage)
	return clone
}

// Equal reports whether two states hold the same, in whatever order.
func (s State) Equal(other State) bool {
	for _, origins := range []map[string]Storage{s.Storage, other.Storage} {
		for origin := range origins {
			if !s.Storage[origin].equal(other.Storage[origin]) {
				return false
			}
		}
	}
	return maps.Equal(jar(s.Cookies), jar(other.Cookies))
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

// apply makes the changes that lead from before to after, and returns the origins whose changes do not fit.
func (s *State) apply(before, after State, now time.Time) (unsaved []string) {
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
	origins := slices.AppendSeq(slices.Collect(maps.Keys(before.Storage)), maps.Keys(after.Storage))
	slices.Sort(origins)
	for _, origin := range slices.Compact(origins) {
		stored := s.Storage[origin]
		put(origin, stored.changed(before.Storage[origin], after.Storage[origin]))
		if !s.fits() {
			put(origin, stored)
			unsaved = append(unsaved, origin)
		}
	}
	return unsaved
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
