package vault

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var states = rapid.Custom(func(t *rapid.T) State {
	s, names := State{Storage: map[string]Storage{}}, rapid.SampledFrom([]string{"a", "b", "c"})
	for name, value := range rapid.MapOf(names, names).Draw(t, "cookies") {
		s.Cookies = append(s.Cookies, Cookie{Name: name, Value: value})
	}
	for origin, items := range rapid.MapOf(names, rapid.MapOf(names, names)).Draw(t, "storage") {
		s.Storage[origin] = Storage{}
		for key, value := range items {
			s.Storage[origin][key] = json.RawMessage(`"` + value + `"`)
		}
	}
	s.IndexedDB = rapid.MapOf(names, rapid.Map(rapid.MapOf(names, databases), func(m map[string]Database) Databases { return m })).Draw(t, "IndexedDB")
	return s
})

var databases = rapid.Custom(func(t *rapid.T) Database {
	d, names := Database{rapid.Uint64Range(1, 2).Draw(t, "version"), map[string]Store{}}, rapid.SampledFrom([]string{"1", "2"})
	for name, records := range rapid.MapOf(names, rapid.MapOf(names, names)).Draw(t, "stores") {
		d.Stores[name] = Store{Records: Storage{}}
		for key, value := range records {
			d.Stores[name].Records[key] = Value(value)
		}
	}
	return d
})

func TestChangesLeadToTheLaterStateAndNoChangeKeepsTheStoredOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := states.Draw(t, "before"), states.Draw(t, "after")
		stored := before.Clone()
		if stored.apply(before, after, time.Now()); !stored.Equal(after) {
			t.Fatalf("the changes gave %+v", stored)
		}
		if stored.apply(before, before, time.Now()); !stored.Equal(after) {
			t.Fatalf("a session that changed nothing left %+v", stored)
		}
	})
}

func TestACookieThatAnotherSessionRenewedStays(t *testing.T) {
	now := time.Unix(1000, 0)
	stored := State{Cookies: []Cookie{{Name: "later", Value: "same", Expires: 2000}, {Name: "other", Value: "new"}}}
	want := stored.Clone()
	stored.apply(State{Cookies: []Cookie{{Name: "later", Value: "same", Expires: 900}, {Name: "other", Value: "old"}}}, State{}, now)
	same(t, stored, want)
}

func TestStorageWithNoRoomDoesNotKeepTheRestFromBeingSaved(t *testing.T) {
	after := State{Cookies: sample.Cookies, Storage: map[string]Storage{"big": {"k": json.RawMessage(`"` + strings.Repeat("x", maxStorageBytes) + `"`)}}}
	for i := range maxStorageOrigins + 1 {
		after.Storage[fmt.Sprintf("o%02d", i)] = Storage{"k": json.RawMessage(`""`)}
	}
	var stored State
	same(t, stored.apply(State{}, after, time.Now()).Storage, []string{"big", "o50"})
	same(t, []any{stored.Cookies, len(stored.Storage)}, []any{sample.Cookies, maxStorageOrigins})
}
