package page_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

func node(n page.Node, children ...*page.Node) *page.Node {
	n.Children = children
	n.Measure()
	return &n
}

func text(s string) *page.Node { return node(page.Node{Chars: s}) }

func button(n int, name string) *page.Node {
	return node(page.Node{N: n, Role: "button", Tag: "button", Name: name, Text: name, Inline: true})
}

func frame(document string, children ...*page.Node) *page.Frame {
	return &page.Frame{Document: document, URL: "https://shop.test/", Roots: []*page.Node{node(page.Node{N: 1}, children...)}}
}

// list renders one row with a Delete button for each name, in the elements that number gives it.
func list(document, kind string, names []string, wrapped bool, number func(i int) int) *page.Frame {
	filler := make([]*page.Node, 50)
	for i := range filler {
		filler[i] = node(page.Node{N: 10 + i}, text(fmt.Sprint("Paragraph ", i)))
	}
	var rows []*page.Node
	for i, name := range names {
		n := 100 + 10*number(i)
		control := button(n+1, "Delete")
		if wrapped {
			control = node(page.Node{N: n + 2}, control)
		}
		rows = append(rows, node(page.Node{N: n, Kind: kind}, node(page.Node{N: n + 3}, text(name)), control))
	}
	return frame(document, append(filler, node(page.Node{N: 2}, rows...))...)
}

func TestNoIDOrKeyEverMovesToAnotherRow(t *testing.T) {
	people := []string{"Ana", "Ben", "Cy", "Dee", "Eli", "Fay"}
	rapid.Check(t, func(t *rapid.T) {
		tracker := page.NewTracker(&page.IDs{})
		kind := rapid.SampledFrom([]string{"item", "row", ""}).Draw(t, "kind")
		idOwner, keyOwner := map[int]string{}, map[string]string{}
		for step := range 8 {
			least := 1
			if step == 0 {
				least = 2 // a button that has never had a twin or a row is known by its name alone
			}
			names := rapid.Permutation(people).Draw(t, "order")[:rapid.IntRange(least, len(people)).Draw(t, "rows")]
			number := map[string]func(int) int{
				"recycled":    func(i int) int { return i },
				"moved":       func(i int) int { return slices.Index(people, names[i]) },
				"re-rendered": func(i int) int { return 10*(step+1) + i },
			}[rapid.SampledFrom([]string{"recycled", "moved", "re-rendered"}).Draw(t, "how")]
			p := tracker.Update(list("doc", kind, names, rapid.Bool().Draw(t, "wrapped"), number))
			for i, c := range p.Controls {
				if owner, known := idOwner[c.ID]; known && owner != names[i] {
					t.Fatalf("id %d moved from %s to %s", c.ID, owner, names[i])
				}
				idOwner[c.ID] = names[i]
				if _, known := keyOwner[c.Key()]; !known {
					keyOwner[c.Key()] = names[i]
				}
			}
			for key, owner := range keyOwner {
				c, _ := tracker.ByKey(key)
				if c != nil && idOwner[c.ID] != owner {
					t.Fatalf("%s's key now finds %s", owner, idOwner[c.ID])
				}
				if c == nil && slices.Contains(names, owner) {
					t.Fatalf("%s's key was lost", owner)
				}
			}
		}
	})
}

func TestKeysSurviveAReloadAndIDsDoNot(t *testing.T) {
	tracker := page.NewTracker(&page.IDs{})
	same := func(i int) int { return i }
	before := tracker.Update(list("first", "item", []string{"Ana", "Ben"}, false, same))
	after := tracker.Update(list("second", "item", []string{"Ben", "Ana"}, true, same))
	if before.Controls[0].Key() != after.Controls[1].Key() || before.Controls[1].Key() != after.Controls[0].Key() {
		t.Error("the keys changed")
	}
	if after.ByID(before.Controls[0].ID) != nil {
		t.Error("an id outlived its document")
	}
	if ghost, ok := tracker.Ghost(before.Controls[0].ID); !ok || ghost.Document != "first" || strings.Join(ghost.Row, " ") != "Ana" {
		t.Errorf("the old id is remembered as %+v", ghost)
	}
}

func TestTrueTwinsNeverInheritFromEachOther(t *testing.T) {
	tracker := page.NewTracker(&page.IDs{})
	both := tracker.Update(frame("doc", button(2, "Go"), button(3, "Go")))
	first, second := both.Controls[0], both.Controls[1]
	if first.Key() == second.Key() {
		t.Fatal("twins share a key")
	}
	tracker.Update(frame("doc", button(3, "Go")))
	if c, _ := tracker.ByKey(first.Key()); c != nil {
		t.Error("the key of the twin that left finds the other")
	}
	if c, _ := tracker.ByKey(second.Key()); c == nil || c.ID != second.ID {
		t.Error("the twin that stayed lost its key")
	}
}

func TestOnlyAControlThatWasOperatedKeepsItsIDUnderANewName(t *testing.T) {
	tracker := page.NewTracker(&page.IDs{})
	id := tracker.Update(frame("doc", button(2, "Play"))).Controls[0].ID
	tracker.Touch(id)
	if got := tracker.Update(frame("doc", button(2, "Pause"))).Controls[0].ID; got != id {
		t.Errorf("a toggle went from id %d to %d", id, got)
	}
	tracker.Touch(0)
	if tracker.Update(frame("doc", button(2, "Pay"))).Controls[0].ID == id {
		t.Error("a button that became another kept its id")
	}
}

func TestAKeyHealsWhenOnlyItsHeadingChanged(t *testing.T) {
	tracker := page.NewTracker(&page.IDs{})
	cart := func(heading string) *page.Frame {
		return frame("doc", node(page.Node{N: 2, Kind: "heading", Level: 1}, text(heading)), button(3, "Checkout"))
	}
	old := tracker.Update(cart("Cart (1)")).Controls[0]
	tracker.Update(cart("Cart (2)"))
	if c, healed := tracker.ByKey(old.Key()); c == nil || c.ID != old.ID || !healed {
		t.Errorf("got %+v, healed %v", c, healed)
	}
}
