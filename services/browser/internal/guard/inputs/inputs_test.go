package inputs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

func newRecord(t *testing.T) *Record {
	masker, err := mask.New(nil)
	testkit.Must(t, err)
	return New(masker)
}

// fill replaces the text of the n'th field of a form.
func fill(n int, form, name, was, text string) Input {
	facts := reader.Facts{Role: "textbox", Field: name, Editable: true, Value: &was, Form: &reader.Form{Action: form}}
	return Input{Verb: "fill", Page: &page.Page{}, Ref: page.Ref{N: n}, Facts: facts, Text: text, Replace: true, Sites: []string{"app.test"}}
}

func names(edits []events.Edit) (list []string) {
	for _, e := range edits {
		list = append(list, e.Name)
	}
	return list
}

func TestARequestHasTheEditsOfItsOwnFormUntilTheyAreSaved(t *testing.T) {
	r := newRecord(t)
	r.Note("doc", fill(1, "/user", "name", "Kim", "Kai"))
	r.Note("doc", fill(2, "/user", "bio", "Hello", ""))
	r.Note("doc", fill(3, "/note", "note", "", "Later"))
	sent := []events.Field{{Name: "user.displayName", Value: "Kai"}, {Name: "id", Value: "7"}}
	edits := r.Edits("doc", "/user", sent)
	if !slices.Equal(names(edits), []string{"name", "bio"}) || edits[0].Emptied || !edits[1].Emptied || !sent[0].Entered || sent[1].Entered {
		t.Fatalf("edits %+v, fields %+v", edits, sent)
	}
	r.Saved("doc", edits, false)
	if left := names(r.Edits("doc", "", nil)); !slices.Equal(left, []string{"note"}) {
		t.Errorf("after the save: %q", left)
	}
}

func TestAFieldThatComesOnlyAsItsFormIsSentIsAnEditIfSomethingWasPressed(t *testing.T) {
	save := Input{Verb: "click", Page: &page.Page{}, Facts: reader.Facts{Role: "button", Name: "Save", Form: &reader.Form{Action: "/user", Submits: true, Fields: []reader.Field{{Name: "name"}}}}}
	sent := []events.Field{{Name: "name", Value: "Kim"}, {Name: "groups", Value: "1"}, {Name: "groups", Value: "2"}}
	r := newRecord(t)
	r.Note("plain", save)
	r.Note("picked", Input{Verb: "click", Page: &page.Page{}, Facts: reader.Facts{Role: "link", Name: "Choose all"}})
	r.Note("picked", save)
	if plain, picked := names(r.Edits("plain", "/user", sent)), names(r.Edits("picked", "/user", sent)); plain != nil || !slices.Equal(picked, []string{"groups"}) {
		t.Errorf("with no other click %q, after one %q", plain, picked)
	}
	if pressed := r.Pressed("picked"); !slices.Equal(pressed, []string{"Choose all", "Save"}) {
		t.Errorf("pressed %q", pressed)
	}
}

func TestEditsPastTheLimitStillCountAsAChange(t *testing.T) {
	r := newRecord(t)
	for n := range maxEdits + 50 {
		r.Note("doc", fill(n+1, "/grid", fmt.Sprint("cell", n), "", "x"))
	}
	if got := names(r.Edits("doc", "/grid", nil)); len(got) != maxEdits+1 || got[maxEdits] != moreEdits {
		t.Errorf("%d edits, the last %q", len(got), got[len(got)-1])
	}
}

func TestOnlyInputThatAVisitorWouldNotGiveTouchesADocument(t *testing.T) {
	for verb, touches := range map[string]bool{"hover": false, "scroll": false, "click": true, "press": true, "drag": true} {
		r := newRecord(t)
		r.Note("doc", Input{Verb: verb, Page: &page.Page{}})
		if r.Touched("doc") != touches || r.Touched("other") {
			t.Errorf("after %s, touched is %t", verb, r.Touched("doc"))
		}
	}
}

func TestATypedPasswordSignsInExceptForTheRequestThatCarriesIt(t *testing.T) {
	r := newRecord(t)
	password := fill(1, "/login", "pw", "", "tulip-gravel-42")
	password.Facts.Secret = true
	r.Note("login", password)
	if first, other := r.SignedIn("login", true, "app.test"), r.SignedIn("login", false, "app.test"); first != "" || other != ByPassword {
		t.Errorf("with the password %q, without it %q", first, other)
	}
	r.Note("settings", password)
	if again, elsewhere := r.SignedIn("settings", true, "app.test"), r.SignedIn("", false, "other.test"); again != ByPassword || elsewhere != "" {
		t.Errorf("with a second password %q, on another site %q", again, elsewhere)
	}
	if edits := r.Edits("login", "/login", nil); len(edits) != 1 || edits[0].Type != "password" || strings.Contains(fmt.Sprint(edits), "tulip") {
		t.Errorf("edits %+v", edits)
	}
}
