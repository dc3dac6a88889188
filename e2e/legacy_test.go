package e2e

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// oldKey is Dragon Head 0.4's key for the first element with a tag and a label, under a path from the body, that declares no position.
func oldKey(tag, label, path string) string {
	identity := tag + "|" + label + "|root/#document/html/body" + path
	quadrant := []string{"top_left", "top_right", "bottom_left", "bottom_right"}[sha256.Sum256([]byte(identity))[0]%4]
	return fmt.Sprintf("%x", sha256.Sum256([]byte(identity+"|"+quadrant)))
}

func (v browsing) clickKey(key string) rig.Reply {
	v.T.Helper()
	return v.Act(obj{"action": "click", "target_stable_key": key})
}

func TestOldKeysStillResolve(t *testing.T) {
	v := visit(t, `<button onclick="fetch('/saved')">Save</button><div role=presentation><button>Save</button></div>
		<form><input id=City></form><p>Write to kim@example.com</p><main><button onclick="fetch('/menu')" title=Menu>=</button><button hidden title=Menu>=</button></main>
		<nav><a href=/help>Help</a> <a href=/help>Help</a></nav>`)
	v.OK(v.clickKey("e502adcc87f254b4"))
	v.arrived("GET /saved", 1)
	v.Expect(v.Act(obj{"action": "type", "target_stable_key": oldKey("input", "city", "/form"), "value": "Oslo"}), "changes", "Oslo")
	if r := v.Call("verify", obj{"target_stable_key": oldKey("p", "write to ***", ""), "expected": obj{"contains": "write to"}}); r.Fields["matched"] != true {
		t.Error(r.Text)
	}
	v.Expect(v.clickKey("19632b658bcf95f0"), "status", "^ask_human_required$")
	v.OK(v.clickKey(oldKey("button", "menu", "/main")))
	v.arrived("GET /menu", 1)
	v.Expect(v.clickKey(oldKey("a", "help", "/nav")), "url", "/help$")
}

func TestAnOldKeyNeverPicksARowByOrder(t *testing.T) {
	v := visit(t, `<table>`+rows(2, `<tr><td>Invoice %[1]d<td><button onclick="fetch('/delete')">Delete</button>`)+`</table>
		<button onclick="document.querySelector('tr+tr').hidden = true">Filter</button>`)
	key := oldKey("button", "delete", "/table/tbody/tr/td")
	v.Fails(v.clickKey(key), "ambiguous_target", `Invoice 1.*Invoice 2`)
	v.Click("Filter")
	v.Fails(v.clickKey(key), "ambiguous_target", `Invoice 1`)
	v.arrived("GET /delete", 0)
}

// A form's field hides the form's own property of the same name.
func TestOldKeysResolveBesideAFieldNamedChildren(t *testing.T) {
	v := visit(t, `<form><input name=children id=Children></form>`)
	v.Expect(v.Act(obj{"action": "type", "target_stable_key": oldKey("input", "children", "/form"), "value": "two"}), "changes", "two")
}
