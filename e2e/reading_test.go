package e2e

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func rows(n int, format string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestAHugeTableStaysInBudgetAndEveryRowIsReachable(t *testing.T) {
	v := visit(t, `<nav><a href=/>Home</a></nav><main><h1>Orders</h1><table>`+rows(5000, `<tr><td>Order %[1]d<td><a href="/o/%[1]d">Open</a>`)+`</table></main>`)
	first := v.opened
	if len(first.Text) > 10<<10 || !strings.HasPrefix(first.Str("page"), "# Orders") {
		t.Errorf("the first page has %d bytes and starts %.40q", len(first.Text), first.Str("page"))
	}
	if cursor := strings.Index(first.Text, `"next_cursor"`); cursor < 0 || cursor > 500 || !strings.Contains(first.Str("left"), "more lines") {
		t.Errorf("the cursor and what is left must come first: %.600s", first.Text)
	}
	v.Expect(v.Read(obj{"query": "order 4900"}), "page", `^# Orders\nOrder 4900 \| \[\d+ Open\]$`)

	all := first.Str("page")
	for r := first; r.Str("next_cursor") != ""; all += "\n" + r.Str("page") {
		r = v.Read(obj{"cursor": r.Str("next_cursor"), "budget": 20000})
	}
	seen := map[string]int{}
	for _, order := range regexp.MustCompile(`Order \d+ `).FindAllString(all, -1) {
		seen[order]++
	}
	if len(seen) != 5000 || strings.Count(all, "Order ") != 5000 || strings.Count(all, " Home]") != 1 {
		t.Errorf("paging gave %d distinct orders in %d lines", len(seen), strings.Count(all, "Order "))
	}
}

func TestOnlyWhatChangedComesBack(t *testing.T) {
	v := visit(t, rows(800, `<p>Paragraph %d with <a href=/>a link</a></p>`)+`<p>Count <b id=n>0</b></p><button onclick="n.textContent++">Add</button>`)
	if r := v.Act(obj{"action": "wait", "timeout_ms": 100}); r.Text != `{"status":"ok","changes":""}` {
		t.Errorf("a wait with no change gave %s", r.Text)
	}
	v.Expect(v.Click("Add"), "changes", `^~ Count 1$`)
}

// The handlers outlast a frame, so the next one comes before the server can ask for it.
func TestAClickSettlesOnlyAfterTheFramesThatItSetsGoing(t *testing.T) {
	v := visit(t, `<p id=p>Step 0</p><p><button onclick="stall(); step(3)">Click</button><p><button onmousedown="step(3)" onclick="stall()">Press</button>
		<script>let n = 0;
		function stall() { for (const end = Date.now() + 25; Date.now() < end;); }
		function step(left) { requestAnimationFrame(() => { p.textContent = 'Step ' + ++n; if (left > 1) step(left - 1) }) }</script>`)
	for i := range 10 {
		v.Expect(v.Click([]string{"Click", "Press"}[i%2]), "changes", fmt.Sprintf(`^~ Step %d$`, 3*(i+1)))
	}
}

// As jQuery's slideDown does, the script takes more frames than a page that merely keeps changing is given.
func TestAClickWaitsForTextThatAScriptSlidesIn(t *testing.T) {
	v := visit(t, `<button onclick="slide(performance.now())">Open</button><div id=box style="height:0;overflow:hidden"><h2>Deploy</h2><p id=last hidden>Are you sure?</p></div>
		<script>function slide(began) {
			const done = Math.min(1, (performance.now() - began) / 400);
			box.style.height = done * 200 + 'px';
			if (done < 1) requestAnimationFrame(() => slide(began)); else last.hidden = false;
		}</script>`)
	v.Expect(v.Click("Open"), "changes", "Are you sure")
}

func TestChangesThatNoMutationAnnounces(t *testing.T) {
	v := visit(t, `<style>#more{display:none} #t:checked ~ div #more{display:block}</style>
		<input type=checkbox id=t aria-label=Toggle><div><p id=more>Shown by CSS</p></div>
		<p><input id=f aria-label=Field></p><button onclick="f.value='set by script'">Set</button>
		<p id=host></p><button onclick="root.firstChild.textContent='inside 2'">Shadow</button>
		<p class=x>Styled away</p><p><button onclick="s.replaceSync('.x{display:none}')">Restyle</button>
		<script>const root = host.attachShadow({mode:'closed'}); root.innerHTML='<b>inside 1</b>';
		const s = new CSSStyleSheet(); document.adoptedStyleSheets=[s]</script>`)
	v.Expect(v.Click("Toggle"), "changes", `\+ Shown by CSS`)
	v.Expect(v.Click("Set"), "changes", `Field =set by script`)
	v.Expect(v.Click("Shadow"), "changes", `^~ inside 2$`)
	v.Expect(v.Click("Restyle"), "changes", `^- Styled away$`)
}

func TestBrokenUnicodeStaysValid(t *testing.T) {
	v := visit(t, `<button id=b></button><p>`+strings.Repeat("😀", 2000)+`</p><script>b.textContent='x\ud83d'; document.title='\ude00'</script>`)
	emoji := 0
	for r := v.Read(obj{"budget": 101}); ; r = v.Read(obj{"budget": 333, "cursor": r.Str("next_cursor")}) {
		if !utf8.ValidString(r.Text) || strings.Contains(strings.ToLower(r.Text), `\ud`) {
			t.Fatalf("invalid text: %q", r.Text)
		}
		if emoji += strings.Count(r.Str("page"), "😀"); r.Str("next_cursor") == "" {
			break
		}
	}
	if emoji != 2000 {
		t.Errorf("%d of 2000 emoji came through", emoji)
	}
}

func TestTextThatNobodyCanSeeIsLeftOut(t *testing.T) {
	v := visit(t, `<p>Seen</p>
		<button style="position:absolute;left:-9999px" aria-label="UNSEEN label">UNSEEN</button>
		<p style="display:none">UNSEEN</p><p style="visibility:hidden">UNSEEN <b style="visibility:visible">Override</b></p>
		<p style="opacity:0">UNSEEN</p><p style="color:#fff">UNSEEN</p><p style="font-size:0">UNSEEN</p><p style="color:transparent">UNSEEN</p>
		<div style="height:0;overflow:hidden"><p>UNSEEN</p></div><p style="text-indent:-9999px">UNSEEN</p>
		<span style="position:absolute;width:1px;height:1px;overflow:hidden;clip:rect(0,0,0,0)">UNSEEN</span>
		<details><summary>Folded</summary>UNSEEN<p>UNSEEN</p></details><template>UNSEEN</template><input type=hidden value=UNSEEN>
		<button>Save<span style="position:absolute;left:-9999px"> UNSEEN</span></button>
		<p style="color:#fff;background:#000">Light on dark</p><p style="margin-top:3000px">Far below</p>`)
	v.Expect(v.opened, "page", `^Seen\nOverride\n\[\d+ button Folded \(collapsed\)\]\[\d+ button Save\]\nLight on dark\nFar below$`)
	if state := v.Call("get_state", obj{}); strings.Contains(state.Text, "UNSEEN") || state.Fields["untrusted_content"] != true {
		t.Errorf("the JSON state is %s", state.Text)
	}
}

func TestNamesFollowAccname(t *testing.T) {
	v := visit(t, `<span id=a>Billing</span> <span id=b hidden>city</span><input aria-labelledby="a b" aria-label=no>
		<label for=c>By label</label><input id=c title=no><input title="By title"><input placeholder="By placeholder">
		<button><img alt="By alt" width=9 height=9></button><button><svg width=9 height=9><title>By SVG</title></svg></button>
		<label><input type=checkbox> Repeat <select><option>3</select> times</label><input type=submit>
		<button aria-label="Close">×</button><a href=/ title=no>By <b aria-hidden=true>→</b> content</a>
		<style>.gen::before{content:"By CSS"}</style><button class=gen></button><div role="bogus switch" aria-checked=true>Dark</div>`)
	var got []string
	for _, e := range v.Elements(obj{}) {
		got = append(got, fmt.Sprint(e["aria_role"], ":", e["name"]))
	}
	want := []string{
		"textbox:Billing city", "textbox:By label", "textbox:By title", "textbox:By placeholder", "button:By alt", "button:By SVG",
		"checkbox:Repeat 3 times", "combobox:select", "button:Submit", "button:Close", "link:By content", "button:By CSS", "switch:Dark",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAnOpenModalComesFirst(t *testing.T) {
	v := visit(t, `<h1>Page</h1><button onclick="d.showModal()">Open</button><dialog id=d><p>Sure?</p><button onclick="d.close()">Open</button></dialog>`)
	v.Expect(v.Click("Open"), "changes", `^\+ --- modal dialog ---\n\+ Sure\?\n\+ \[2 button Open\]\n\+ --- behind the dialog ---$`)
	v.Expect(v.Read(obj{}), "page", `^--- modal dialog ---\nSure\?\n.*\n--- behind the dialog ---\n# Page`)
	v.Fails(v.Act(obj{"action": "click", "target_id": 1}), "covered", `Sure\?`)
	v.Expect(v.Click("Open"), "changes", `^- --- modal dialog`)
}

func TestWithinKeepsOneElementAndListsOptions(t *testing.T) {
	v := visit(t, `<p>Before <em>inline part</em></p><select aria-label=Size><option>S<option selected>M<option>L</select><ul id=u><li>One<li><a href="/two?x=1">Two</a></ul>`)
	v.Expect(v.opened, "page", `\[1 combobox Size =M\]`)
	v.Expect(v.Read(obj{"within": "1"}), "page", `^\[1 combobox Size \{S; M ✓; L\}\]$`)
	v.Expect(v.Read(obj{"within": "#u", "urls": true}), "page", `^One\n\[2 Two →/two\?x=1\]$`)
	v.Expect(v.Read(obj{"within": "em"}), "page", `^inline part$`)
	v.Fails(v.Read(obj{"within": "li"}), "ambiguous_target", "2 elements")
	v.Fails(v.Read(obj{"within": "li["}), "invalid_arguments", "not a valid CSS")
}

func TestJSONPagesGiveEachElementOnce(t *testing.T) {
	v := visit(t, rows(300, `<button>Item %d</button>`))
	ids := map[any]bool{}
	count := 0
	for args := (obj{"budget": 3000}); ; {
		r := v.Call("get_state", args)
		for _, e := range r.List("interactive_elements") {
			ids[e["id"]], count = true, count+1
		}
		if args["cursor"] = r.Str("next_cursor"); args["cursor"] == "" {
			break
		}
	}
	if len(ids) != 300 || count != 300 {
		t.Errorf("%d distinct elements in %d", len(ids), count)
	}
}

func TestDeltasAppliedToTheLastStateEqualAFreshRead(t *testing.T) {
	v := visit(t, `<input aria-label=Text><input type=checkbox aria-label=Box><button id=d>Toy</button>
		<button onclick="l.append(Object.assign(document.createElement('button'),{textContent:'New '+ ++window.n}))">Append</button>
		<button onclick="l.firstChild?.remove()">Remove</button><button onclick="d.disabled=!d.disabled">Toggle</button>
		<button onclick="p.textContent+='.'">Text only</button><p id=p>.</p><div id=l></div>`+rows(12, `<p><a href=/>Link %d</a>`)+`<script>n=0</script>`)
	essence := func(document []byte) (state obj) {
		testkit.Must(t, json.Unmarshal(document, &state))
		metadata, _ := state["metadata"].(obj)
		for _, ofTheCapture := range []string{"page_instance_id", "timestamp", "speculative"} {
			delete(metadata, ofTheCapture)
		}
		return state
	}
	held, kinds := []byte(v.Call("get_state", obj{}).Text), map[string]int{}
	step := rapid.SampledFrom([]string{"Append", "Remove", "Toggle", "Text only", "Box", "fill", "nothing"})
	for i := range 30 {
		for _, name := range rapid.SliceOfN(step, 1, 2).Example(i) {
			if name == "fill" {
				v.OK(v.Act(obj{"action": "fill", "target": obj{"role": "textbox"}, "value": fmt.Sprint("a/b~", i)}))
			} else if name != "nothing" {
				v.Click(name)
			}
		}
		var reply struct {
			Type         string
			State, Patch json.RawMessage
		}
		testkit.Must(t, json.Unmarshal([]byte(v.Call("get_state", obj{"delivery": "delta"}).Text), &reply))
		switch kinds[reply.Type]++; reply.Type {
		case "full":
			held = reply.State
		case "delta":
			patch, err := jsonpatch.DecodePatch(reply.Patch)
			testkit.Must(t, err)
			held, err = patch.Apply(held)
			testkit.Must(t, err)
		}
		fresh := []byte(v.Call("get_state", obj{"force_refresh": true}).Text)
		if !reflect.DeepEqual(essence(held), essence(fresh)) {
			t.Fatalf("after step %d (%s) the client holds\n%s\nand the page is\n%s", i, reply.Type, held, fresh)
		}
		held = fresh
	}
	if kinds["delta"] < 10 || v.Call("get_state", obj{"delivery": "delta"}).Str("type") != "no_change" {
		t.Errorf("replies by type: %v", kinds)
	}
}

func TestACaptureAheadIsServedOnlyWhileTrue(t *testing.T) {
	// The page edits a style rule in place when the server says so, which no mutation announces.
	release := make(chan struct{})
	v := visit(t, `<style>#a{color:black}</style><p id=a>Fading <b>text</b></p><button onclick="this.dataset.n++">Go</button>
		<script>setTimeout(() => fetch('/later').then(() => { document.styleSheets[0].cssRules[0].style.color='white'; fetch('/edited') }), 1200)</script>`,
		rig.Routes{"/later": rig.Gated(release, rig.HTML(""))})
	speculative := func(r rig.Reply) bool {
		metadata, _ := r.Fields["metadata"].(obj)
		return metadata["speculative"] == true
	}
	testkit.Eventually(t, "a capture ahead is served", func() bool {
		v.Click("Go")
		time.Sleep(400 * time.Millisecond) // an agent thinking: idleness is the input here
		return speculative(v.Call("get_state", obj{}))
	})
	close(release)
	testkit.Eventually(t, "the page has edited its rule", func() bool { return v.site.Hits("GET /edited") == 1 })
	if r := v.Call("get_state", obj{}); speculative(r) || strings.Contains(v.Read(obj{}).Str("page"), "Fading") {
		t.Errorf("a stale capture was served: %s", r.Text)
	}
	if log := v.Run("audit", "export"); !strings.Contains(log, `"speculation":"hit"`) || !strings.Contains(log, `"speculation":"miss"`) {
		t.Error("the log does not count both a hit and a miss")
	}
}

func TestVerify(t *testing.T) {
	v := visit(t, `<h1>Order  Placed</h1><input aria-label=Qty value=2><input type=checkbox aria-label=Gift checked><button disabled>Send</button><input type=password aria-label=PIN value=letmein77>`)
	key := v.Elements(obj{"query": "Send"})[2]["stable_key"]
	for _, c := range []struct {
		args obj
		want bool
	}{
		{obj{"target": obj{"css": "h1"}, "expected": obj{"text": "order placed"}}, true},
		{obj{"target": obj{"css": "h1"}, "expected": obj{"text": "order"}}, false},
		{obj{"expected": obj{"contains": "placed", "url": v.site.URL}}, true},
		{obj{"expected": obj{"url": "/elsewhere"}}, false},
		{obj{"target_id": 1, "expected": obj{"value": "2", "enabled": true}}, true},
		{obj{"target": obj{"name": "Gift"}, "expected": obj{"checked": false}}, false},
		{obj{"target_stable_key": key, "expected": obj{"text": "Send", "enabled": false}}, true},
		{obj{"target_id": 4, "expected": obj{"contains": "letme"}}, false},
	} {
		if r := v.Call("verify", c.args); r.Fields["matched"] != c.want {
			t.Errorf("verify %v gave %s", c.args, r.Text)
		}
	}
	if r := v.Call("verify", obj{"target_id": 3, "expected": obj{"text": "Pay"}}); r.Str("expected") != "Pay" || r.Str("actual") != "Send" || r.Fields["target_id"] != 3.0 {
		t.Errorf("a mismatch gave %s", r.Text)
	}
}

func TestTextThatContentVisibilityHidesIsNotRead(t *testing.T) {
	v := visit(t, `<p><span style="content-visibility:hidden">Shown</span><span style="display:block;content-visibility:hidden">First</span>
		<a hidden=until-found style="display:inline-block">Second</a><div hidden=until-found>Third</div>`)
	v.Expect(v.opened, "page", "^Shown$")
}
