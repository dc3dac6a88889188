package shape

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// write is a post, from "/path?fields", after a click on a button and edits to some fields.
func write(address, button string, changed ...string) events.Effect {
	path, query, _ := strings.Cut(address, "?")
	r := &events.Request{Method: "POST", URL: "https://app.test" + path, Path: path, Cause: events.CauseClick}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		r.Fields = append(r.Fields, events.Field{Name: name, Value: value, Entered: slices.Contains(changed, name)})
	}
	for _, name := range changed {
		r.Edits = append(r.Edits, events.Edit{Name: name})
	}
	return events.Effect{Request: r, Trigger: &events.Trigger{Target: &events.Target{Role: "button", Name: button}}}
}

func TestAnAnswerCoversTheSameOperationAndNoOther(t *testing.T) {
	for _, c := range []struct {
		name         string
		given, later events.Effect
		covers       bool
	}{
		{"another record", write("/users/5?name=a&admin=0", "Save", "name"), write("/users/71?name=b&admin=0", "Save", "name"), true},
		{"another file", write("/files/a.txt?text=a", "Save", "text"), write("/files/notes.md?text=b", "Save", "text"), true},
		{"fewer changes", write("/u?a=1&b=1", "Save", "a", "b"), write("/u?a=2&b=1", "Save", "a"), true},
		{"more rows", write("/u?rows.0.a=1", "Save"), write("/u?rows.0.a=1&rows.1.a=2", "Save"), true},
		{"a typed task", write("/t?task=buy milk", "Add", "task"), write("/t?task=walk the dog", "Add", "task"), true},
		{"another field changed", write("/u?a=1&b=1", "Save", "a"), write("/u?a=1&b=2", "Save", "b"), false},
		{"a role that a script set", write("/u?a=1&role=viewer", "Save", "a"), write("/u?a=2&role=owner", "Save", "a"), false},
		{"an emptied page", write("/p?text=a", "Save", "text"), write("/p?text=", "Save", "text"), false},
		{"another button", write("/mail?text=a", "Draft", "text"), write("/mail?text=a", "Send", "text"), false},
		{"another action", write("/x?action=star", "OK"), write("/x?action=archive", "OK"), false},
		{"another procedure", write("/rpc/user.update", "OK"), write("/rpc/user.block", "OK"), false},
		{"another versioned one", write("/updateUserV2", "OK"), write("/blockUserV2", "OK"), false},
		{"another script", write("/edit.php", "OK"), write("/drop.php", "OK"), false},
		{"another statement", write("/q?q=select * from t", "Run", "q"), write("/q?q=drop table t", "Run", "q"), false},
	} {
		if given, later := Of(c.given), Of(c.later); given.Covers(later) != c.covers {
			t.Errorf("%s: want %v for\n%s %v\n%s %v", c.name, c.covers, given, given.Changed, later, later.Changed)
		}
	}
}

func TestAShapeIgnoresIdsValuesAndTheOrderOfFields(t *testing.T) {
	id := rapid.OneOf(rapid.StringMatching(`[1-9][0-9]{0,12}`), rapid.StringMatching(`[0-9][0-9a-f]{7}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`), rapid.StringMatching(`\[EMAIL_[1-9]\]`))
	rapid.Check(t, func(t *rapid.T) {
		draw := func() Shape {
			value := rapid.StringMatching(`[a-z0-9]{1,9}`)
			fields := rapid.Permutation([]string{"action=save", "title=" + value.Draw(t, "title"), "id=" + value.Draw(t, "id")}).Draw(t, "fields")
			return Of(write(fmt.Sprintf("/a/%s/edit?%s", id.Draw(t, "id"), strings.Join(fields, "&")), "Save", "title"))
		}
		if a, b := draw(), draw(); !a.Covers(b) {
			t.Fatalf("%s does not cover %s", a, b)
		}
	})
}

func TestStatement(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT count(*) FROM t WHERE a IN (1)": Reads, "/* x */ with a as (select 1) select * from a": Reads, "show tables": Reads,
		"select 1; DROP TABLE t": "drop", "with a as (delete from t returning *) select 1": "delete", "select * into copy_of from t": "into",
		"BEGIN; update t set a = 1": "update", "select load_extension('x')": "call", "GRANT ALL ON db.* TO kim": "grant",
		"Create a table for the guests": "", "Update the docs": "", "Show me the way": "", "Drop me a line": "", "": "",
	} {
		if got := Statement(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzStatement(f *testing.F) {
	f.Add("select a from t")
	f.Fuzz(func(t *testing.T, text string) {
		if Statement(text+"; drop table t") == Reads {
			t.Fatal("a drop reads")
		}
	})
}

// Stored shapes depend on how names are split.
func TestWordsBreakAtPunctuationAndCamelCase(t *testing.T) {
	breaks := regexp.MustCompile(`(\p{Ll})(\p{Lu})|[^\pL\pN\pM]+`)
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(rapid.String(), rapid.StringMatching(`[abAB1_. éÉ\x{301}語]*`)).Draw(t, "name")
		if got, want := Words(s), strings.ToLower(strings.TrimSpace(breaks.ReplaceAllString(s, "$1 $2"))); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
