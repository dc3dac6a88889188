package vault

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/dragonhead/dragon-head/internal/plainjson"
)

// Limits on a profile's IndexedDB. Sizes are those of its JSON.
const (
	MaxDatabaseBytes  = 1 << 20
	MaxIndexedDBBytes = 2 << 20
	// MaxValueDepth bounds how deeply one record's value is nested.
	MaxValueDepth = 100

	maxIndexedDBOrigins = 50
	indexedDBLimit      = "at most 2 MiB of IndexedDB, from at most 50 origins, and 1 MiB in one database"
)

// Databases is one origin's IndexedDB, by name.
type Databases map[string]Database

// DatabaseName says which database.
type DatabaseName struct{ Origin, Name string }

// Database is one IndexedDB database.
type Database struct {
	Version uint64           `json:"version"`
	Stores  map[string]Store `json:"stores"`
}

// Store is an object store.
type Store struct {
	KeyPath       any              `json:"keyPath"` // nil, a string or a list of them
	AutoIncrement bool             `json:"autoIncrement"`
	Indexes       map[string]Index `json:"indexes"`
	Records       Storage          `json:"records"` // each [Value], by the JSON text of its key
}

// Index is an object store's index.
type Index struct {
	KeyPath    any  `json:"keyPath"`
	Unique     bool `json:"unique"`
	MultiEntry bool `json:"multiEntry"`
}

func (d Database) sameSchema(other Database) bool {
	return d.Version == other.Version && maps.EqualFunc(d.Stores, other.Stores, func(a, b Store) bool {
		return a.AutoIncrement == b.AutoIncrement && reflect.DeepEqual(a.KeyPath, b.KeyPath) &&
			maps.EqualFunc(a.Indexes, b.Indexes, func(a, b Index) bool { return reflect.DeepEqual(a, b) })
	})
}

func (d Database) equal(other Database) bool {
	return d.sameSchema(other) && maps.EqualFunc(d.Stores, other.Stores, func(a, b Store) bool { return a.Records.equal(b.Records) })
}

func (d Databases) equal(other Databases) bool { return maps.EqualFunc(d, other, Database.equal) }

// changed applies one session's changes record by record. Where the schemas differ, the session's database
// takes the place of the stored one, unless that has a later version.
func (d Database) changed(before, after Database) Database {
	if d.Version > after.Version && d.Version != before.Version {
		return d
	} else if !d.sameSchema(after) {
		return after
	}
	merged := Database{d.Version, map[string]Store{}}
	for name, store := range d.Stores {
		store.Records = store.Records.changed(before.Stores[name].Records, after.Stores[name].Records)
		merged.Stores[name] = store
	}
	return merged
}

func (d Database) size(name string) int {
	text, _ := plainjson.Marshal(map[string]Database{name: d}) // it was read from JSON
	return len(text)
}

// applyDatabases makes the changes that lead from before to after, and returns those that do not fit.
func (s *State) applyDatabases(before, after map[string]Databases) (unsaved []DatabaseName) {
	type change struct {
		origin, name string
		database     Database
		size         int
	}
	var changes []change
	stored, total := map[string]Databases{}, 0
	for _, origin := range keysOf(s.IndexedDB, after) {
		kept := Databases{}
		for name, d := range s.IndexedDB[origin] {
			if before[origin][name].Version == 0 || after[origin][name].Version != 0 {
				kept[name] = d
				total += d.size(name)
			}
		}
		if len(kept) > 0 {
			stored[origin] = kept
		}
		for name, d := range after[origin] {
			if !d.equal(before[origin][name]) {
				d = kept[name].changed(before[origin][name], d)
				changes = append(changes, change{origin, name, d, d.size(name)})
			}
		}
	}
	// Small ones first: a login is small, and a cache is not.
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(a.size, b.size), cmp.Compare(a.origin, b.origin), cmp.Compare(a.name, b.name))
	})
	for _, c := range changes {
		growth := c.size
		if old, ok := stored[c.origin][c.name]; ok {
			growth -= old.size(c.name)
		}
		if c.size > MaxDatabaseBytes || total+growth > MaxIndexedDBBytes || stored[c.origin] == nil && len(stored) >= maxIndexedDBOrigins {
			unsaved = append(unsaved, DatabaseName{c.origin, c.name})
			continue
		}
		if stored[c.origin] == nil {
			stored[c.origin] = Databases{}
		}
		stored[c.origin][c.name] = c.database
		total += growth
	}
	s.IndexedDB = stored
	return unsaved
}
