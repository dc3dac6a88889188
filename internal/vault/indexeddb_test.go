package vault

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// database has one store, with records given as keys and values in turn.
func database(version uint64, records ...string) Database {
	store := Store{Indexes: map[string]Index{}, Records: Storage{}}
	for pair := range slices.Chunk(records, 2) {
		store.Records[pair[0]] = Value(pair[1])
	}
	return Database{version, map[string]Store{"s": store}}
}

func holding(d Database) State { return State{IndexedDB: map[string]Databases{"o": {"d": d}}} }

func TestSessionsShareADatabase(t *testing.T) {
	for name, c := range map[string]struct{ stored, before, after, want State }{
		"an empty one undoes no login": {holding(database(1, "1", "1")), State{}, holding(database(1)), holding(database(1, "1", "1"))},
		"records merge": {
			holding(database(1, "1", "9", "2", "2")), holding(database(1, "1", "1", "2", "2")), holding(database(1, "1", "1", "3", "3")), holding(database(1, "1", "9", "3", "3")),
		},
		"an upgrade replaces": {holding(database(1, "1", "9")), holding(database(1)), holding(database(2, "2", "2")), holding(database(2, "2", "2"))},
		"and is not undone":   {holding(database(2, "2", "2")), holding(database(1)), holding(database(1, "1", "1")), holding(database(2, "2", "2"))},
		"a deletion deletes":  {holding(database(1, "1", "1")), holding(database(1, "1", "1")), State{}, State{}},
	} {
		if c.stored.apply(c.before, c.after, time.Now()); !c.stored.Equal(c.want) {
			t.Errorf("%s: got %+v", name, c.stored)
		}
	}
}

func TestDatabasesWithNoRoomDoNotKeepTheRestFromBeingSaved(t *testing.T) {
	sized := func(bytes int) Database { return database(1, "1", `"`+strings.Repeat("x", bytes)+`"`) }
	state, notes := State{Cookies: sample.Cookies, IndexedDB: map[string]Databases{
		"a": {"huge": sized(MaxDatabaseBytes), "cache": sized(900_000)}, "b": {"cache": sized(900_001)}, "c": {"cache": sized(900_002), "login": sized(9)},
	}}.Fit(time.Now())
	same(t, []any{state.Cookies, len(state.IndexedDB["a"]), len(state.IndexedDB["b"]), state.IndexedDB["c"]}, []any{sample.Cookies, 1, 1, Databases{"login": sized(9)}})
	same(t, notes, Unsaved{IndexedDB: []DatabaseName{{Origin: "a"}, {Origin: "c"}}}.Notes())

	many := State{IndexedDB: map[string]Databases{}}
	for i := range maxIndexedDBOrigins + 1 {
		many.IndexedDB[fmt.Sprint(i)] = Databases{"d": sized(1)}
	}
	state, notes = many.Fit(time.Now())
	same(t, []int{len(state.IndexedDB), len(notes)}, []int{maxIndexedDBOrigins, 1})
}

func TestOnlyAProfileWithIndexedDBHasTheSecondFormat(t *testing.T) {
	onEachBackend(t, func(t *testing.T, v *Vault) {
		p, err := v.CreateProfile(t.Context(), Profile{Header: Header{Name: "work"}, State: sample}, "agent", false)
		testkit.Must(t, err)
		format := func() int {
			_, err := v.Rotate(t.Context())
			testkit.Must(t, err)
			encrypted, err := v.backend.Read(t.Context(), "profile", "work")
			testkit.Must(t, err)
			keys, err := v.keys.load()
			testkit.Must(t, err)
			format, err := slotOf(Profiles, "work").decode(keys, encrypted, &p)
			testkit.Must(t, err)
			return format
		}
		same(t, format(), 1)
		login := holding(database(1, `"user"`, `"café \ud800"`))
		_, err = v.SaveChanges(t.Context(), "work", p.ID, State{}, login)
		same(t, []any{format(), p.IndexedDB, p.Storage, err}, []any{2, login.IndexedDB, sample.Storage, nil})
		_, err = v.SaveChanges(t.Context(), "work", p.ID, login, State{})
		same(t, []any{format(), err}, []any{1, nil})
	})
}

func TestTextsHaveTheNamesThatTheyAreStoredUnder(t *testing.T) {
	found := map[string][]string{}
	for name, text := range (Databases{"d": database(1, `"jwt"`, `{"value":"a","user":{"tokens":["Array","b"]},"m":["Map","secret","c"]}`)}).Texts() {
		if !slices.Contains(found[text], name) {
			found[text] = append(found[text], name)
		}
	}
	same(t, found, map[string][]string{"a": {"s", `"jwt"`}, "b": {"tokens"}, "secret": {"m"}, "c": {"secret"}})
}

func stateWith(store string) []byte {
	return []byte(`{"cookies": [{"name": "a", "value": "b", "domain": "a.test"}], "origins": [{"origin": "https://a.test", "indexedDB": [{"name": "d", "version": 1, "stores": [` + store + `]}]}]}`)
}

func TestPlaywrightsRecordsGetTheKeysThatAPageWouldGive(t *testing.T) {
	for store, want := range map[string]string{
		`{"records": [{"key": "caf\u00e9<", "value": null}]}`:                                                `"café<"=null`,
		`{"keyPath": "a.b", "records": [{"value": {"a": {"b": 1.0}, "c": [[]]}}]}`:                           `1={"a":{"b":1.0},"c":["Array",["Array"]]}`,
		`{"keyPathArray": ["b", "a"], "records": [{"value": {"a": "x", "b": 2}}]}`:                           `["Array",2,"x"]={"a":"x","b":2}`,
		`{"keyPath": "", "records": [{"valueEncoded": {"ta": {"b": "AQI=", "k": "ui16"}}}]}`:                 `["ArrayBuffer","AQI="]=["View","Uint16Array",["ArrayBuffer","AQI="],0,1]`,
		`{"records": [{"key": 1, "valueEncoded": ["a", {"d": "1970-01-01T00:00:01Z"}, ["s"], {"ref": 2}]}]}`: `1=["Array",["Date",1000],["Set"],["Ref",2]]`,

		`{"keyPath": "id", "records": [{"value": {}}]}`:                                                   "record 1: it has no valid key",
		`{"records": [{"key": 1}]}`:                                                                       "not in a form",
		`{"records": [{"key": 1, "valueEncoded": {"ref": 1}}]}`:                                           "not in a form",
		`{"records": [{"key": 1, "valueEncoded": ["o", 1, 2]}]}`:                                          "not in a form",
		`{"records": [{"key": 1, "valueEncoded": {"new": "kind"}}]}`:                                      "not in a form",
		`{"records": [{"key": 1, "value": ` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}]}`: "nested more than 100",
	} {
		state, got, err := ReadPlaywright(stateWith(store), time.Now())
		for key, value := range state.IndexedDB["https://a.test"]["d"].Stores[""].Records {
			got = append(got, key+"="+string(value))
		}
		if err != nil || len(state.Cookies) != 1 || len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%.80s gave %q, %v", store, got, err)
		}
	}
}

// Playwright 1.52 and 1.66 wrote these two files, from one page.
var playwrightFiles = []string{"testdata/indexeddb-1.52.json", "testdata/indexeddb-1.66.json"}

func TestBothOfPlaywrightsEncodingsAreRead(t *testing.T) {
	var read []Databases
	for _, path := range playwrightFiles {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		state, notes, err := ReadPlaywright(text, time.Now())
		same(t, []any{len(notes), err}, []any{0, nil})
		read = slices.AppendSeq(read, maps.Values(state.IndexedDB))
	}
	same(t, read[0], read[1])
	same(t, string(read[0]["auth"].Stores["users"].Records[`"kim"`]),
		`{"id":"kim","since":["Date",86400000],"salt":["View","Uint8Array",["ArrayBuffer","AQID"],0,3],"roles":["Array","buyer",["undefined"]],"again":["Ref",4],"big":["BigInt","7"]}`)
}

func FuzzPlaywrightValue(f *testing.F) {
	for _, seed := range []string{`["o","a",["m",{"bi":"1"},{"ref":1}]]`, `{"o":[{"k":"a","v":{"a":[{"v":"NaN"}],"id":2}}],"id":1}`, `{"e":{"n":"Error"}}`, `{"ta":{"b":"","k":"f64"}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, given []byte) {
		if !json.Valid(given) {
			return
		}
		for _, pair := range [][2]Value{{given, nil}, {nil, given}} {
			if v, err := fromPlaywright(pair[0], pair[1]); err == nil {
				_, err = plainjson.Marshal([]Value{v, asKey(v)})
				same(t, err, nil)
			}
		}
	})
}
