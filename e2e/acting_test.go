package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAnOldReferenceNeverHitsTheNeighbour(t *testing.T) {
	for name, render := range map[string]string{
		"new nodes":      `t.innerHTML = names.map(n => '<div><span>'+n+'</span> <button>Delete</button></div>').join('')`,
		"recycled nodes": `names.forEach((n, i) => { if (!t.children[i]) t.insertAdjacentHTML('beforeend', '<div><span></span> <button>Delete</button></div>'); t.children[i].firstChild.textContent = n })`,
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, `<div id=t onclick="if (event.target.localName=='button') out.textContent='Deleted '+event.target.parentNode.firstChild.textContent"></div>
				<p id=out></p><button onclick="names.unshift('Zed'); render()">Prepend</button>
				<script>names=['Ana','Ben','Cy']; function render(){`+render+`}; render()</script>`)
			ben := v.Elements(obj{"query": "Ben"})[0]
			v.Click("Prepend")
			v.Expect(v.Act(obj{"action": "click", "target_id": ben["id"]}), "changes", `Deleted Ben$`)
			v.Click("Prepend")
			v.OK(v.Act(obj{"action": "click", "target": obj{"name": "Delete", "row": "Cy"}}))
			v.Expect(v.Act(obj{"action": "click", "target_stable_key": ben["stable_key"]}), "changes", `Deleted Ben$`)
			v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Delete"}}), "ambiguous_target", `Delete\] in Ana`)
		})
	}
}

func TestAnIDFromThePageBeforeNamesTheNavigation(t *testing.T) {
	v := visit(t, `<button>Stay</button><a href=/two>Next</a>`, rig.Routes{"/two": rig.HTML(`<button onclick="fetch('/clicked')">Stay</button>`)})
	key := v.Elements(obj{})[0]["stable_key"]
	v.Expect(v.Click("Next"), "url", `/two$`)
	v.Fails(v.Act(obj{"action": "click", "target_id": 1}), "stale_target", `a navigation has since loaded .*/two`)
	v.Expect(v.Act(obj{"action": "back"}), "page", `button Stay\].*Next`)
	v.OK(v.Act(obj{"action": "reload"}))
	v.OK(v.Act(obj{"action": "click", "target_stable_key": key}))
	v.Expect(v.Act(obj{"action": "forward"}), "url", `/two$`)
	v.Fails(v.Act(obj{"action": "forward"}), "no_history", "")
	if v.site.Hits("GET /clicked") != 0 {
		t.Error("the stale id clicked the new page's button")
	}
}

func TestAButtonSurvivesConstantRerendering(t *testing.T) {
	v := visit(t, `<div id=a></div><p id=n>0</p><script>const draw = () => a.innerHTML = '<p><button class="c'+Math.random()+'" onpointerdown="n.textContent++">Go</button></p>'; draw(); setInterval(draw, 200)</script>`)
	key := v.Elements(obj{})[0]["stable_key"]
	for i := 1; i <= 12; i++ {
		target := obj{"action": "click", "target_stable_key": key}
		if i%2 == 0 {
			target = obj{"action": "click", "target_id": 1}
		}
		v.Expect(v.Act(target), "changes", fmt.Sprintf(`^~ %d$`, i))
	}
}

func TestACoveredTargetNamesItsBlocker(t *testing.T) {
	v := visit(t, `<button onclick="fetch('/clicked')">Buy</button><button disabled>Later</button>
		<input type=checkbox id=c style="display:none"><label for=c>Agree</label>
		<label><input type=checkbox style="position:absolute;opacity:0;width:0;height:0"><span>Updates</span></label>
		<div id=consent style="position:fixed;inset:0;background:#0008">We use cookies <button onclick="consent.remove()">Accept</button></div>`)
	v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Buy"}}), "covered", `div#consent> We use cookies.*button Accept`)
	if v.site.Hits("GET /clicked") != 0 {
		t.Error("the covered button was clicked")
	}
	v.Click("Accept")
	v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Later"}}), "disabled", "Later")
	v.Expect(v.Act(obj{"action": "check", "target": obj{"name": "Agree"}}), "changes", `checkbox Agree ✓`)
	v.Expect(v.Act(obj{"action": "check", "target": obj{"name": "Agree"}}), "changes", `^$`)
	v.Expect(v.Act(obj{"action": "check", "target": obj{"name": "Updates"}}), "changes", `checkbox Updates ✓`)
	v.Expect(v.Act(obj{"action": "uncheck", "target": obj{"name": "Agree"}}), "changes", `checkbox Agree\]`)
}

func TestAClickThatWouldLandElsewhereIsSwallowed(t *testing.T) {
	v := visit(t, `<button id=a style="position:absolute;top:20px" onmousemove="b.style.top='20px'">Look</button>
		<button id=b style="position:absolute;top:200px;width:200px" onclick="fetch('/bought')">Buy</button>`)
	v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Look"}}), "covered", "Buy")
	if v.site.Hits("GET /bought") != 0 {
		t.Error("the button that jumped in was clicked")
	}
}

func TestFramesAreMergedAndClicksLandInThem(t *testing.T) {
	inner := `<div style="height:500px"></div><input aria-label=Inner><div style="cursor:pointer" id=d>Tap</div><p id=out></p><script>d.onclick=()=>out.textContent='Tapped'</script>`
	for name, host := range map[string]string{"cross-site": "localhost", "same-site": "127.0.0.1"} {
		t.Run(name, func(t *testing.T) {
			other := strings.Replace(rig.NewSite(t, rig.Routes{"/": rig.HTML(inner)}).URL, "127.0.0.1", host, 1)
			v := visit(t, `<p>Outer</p><iframe src="`+other+`/" style="margin:1500px 0 0 130px;border:9px solid;padding:7px;height:200px"></iframe>`)
			v.Expect(v.opened, "page", `^Outer\n--- frame `+other+` ---\n\[1 textbox Inner\]\n\[2 clickable Tap\]\n--- end of frame ---$`)
			v.Expect(v.Act(obj{"action": "type", "target_id": 1, "value": "hi"}), "changes", `Inner =hi`)
			v.Expect(v.Act(obj{"action": "click", "target_id": 2}), "changes", `^\+ Tapped$`)
		})
	}
}

func TestShadowRootsAndScriptedControls(t *testing.T) {
	v := visit(t, `<p id=a></p><p id=b><i>slotted</i></p><input aria-label=Plain><div id=app><div id=l>Listens</div></div><script>
		a.attachShadow({mode:'open'}).innerHTML='<input aria-label=Open>';
		const outer = b.attachShadow({mode:'closed'}); outer.innerHTML='<slot></slot> <span></span>';
		outer.lastChild.attachShadow({mode:'closed'}).innerHTML='<input aria-label=Closed>';
		l.addEventListener('click', () => l.after('Heard')); app.addEventListener('click', () => {})</script>`)
	v.Expect(v.opened, "page", `^\[1 textbox Open\]\nslotted \[2 textbox Closed\]\n\[3 textbox Plain\]\n\[4 clickable Listens\]$`)
	for _, name := range []string{"Open", "Closed", "Plain"} {
		v.Expect(v.Act(obj{"action": "fill", "target": obj{"name": name}, "value": "x"}), "changes", name+" =x")
	}
	v.Expect(v.Click("Listens"), "changes", "Heard")
}

func TestSelectInAnARIAListChecksTheCommittedValue(t *testing.T) {
	widget := func(commit string) string {
		return `<div id=c role=combobox tabindex=0 aria-label=Fruit aria-expanded=false>Pick one</div><script>
		c.onpointerdown = () => setTimeout(() => {
			c.ariaExpanded = 'true';
			document.body.insertAdjacentHTML('beforeend', '<ul id=l role=listbox><li role=option>Apple<li role=option>Pear</ul>');
			l.onmouseover = e => e.target.ariaSelected = 'true';
			l.onclick = e => { ` + commit + ` } }, 300)</script>`
	}
	v := visit(t, widget(`c.textContent = e.target.textContent; c.ariaExpanded = 'false'; l.remove()`))
	choose := func(v browsing, value string) rig.Reply {
		return v.Act(obj{"action": "select", "target_id": 1, "value": value})
	}
	v.Fails(choose(v, "Plum"), "no_such_option", `"choices":\["Apple","Pear"\]`)
	v.Expect(choose(v, "pear"), "changes", `combobox Fruit =Pear\]`)

	t.Run("a highlight is not a choice", func(t *testing.T) {
		v := visit(t, widget(""))
		v.Fails(choose(v, "Pear"), "value_mismatch", "does not show it")
	})
}

func TestFillReplacesTheTextOfAnEditorWithItsOwnModel(t *testing.T) {
	v := visit(t, `<div id=e contenteditable aria-label=Body>old text</div><p id=m></p><script>
		let model = 'old text';
		e.addEventListener('beforeinput', event => {
			event.preventDefault();
			const range = getSelection().getRangeAt(0), all = !range.collapsed;
			model = (all ? '' : model) + (event.data ?? '');
			requestAnimationFrame(() => { e.textContent = model; m.textContent = 'Model: <' + model + '>'; getSelection().selectAllChildren(e); getSelection().collapseToEnd() });
		})</script>`)
	v.Expect(v.Act(obj{"action": "fill", "target_id": 1, "value": "Hello there"}), "changes", `Model: <Hello there>`)
	v.Expect(v.Act(obj{"action": "type", "target_id": 1, "value": "!"}), "changes", `Model: <Hello there!>`)
}

func TestControlledInputsSeeTheChangeAndARefusalIsReported(t *testing.T) {
	v := visit(t, `<input id=a aria-label=Name><select id=b aria-label=Size><option>S<option value=l>Large</select><input id=d type=date aria-label=Day>
		<input aria-label=Short maxlength=3><input aria-label=Stuck oninput="this.value=''"><input aria-label=Pretty oninput="this.value=this.value.replace(/^(..)(..)$/,'$1/$2')">
		<input type=checkbox aria-label=Fixed onclick="return false"><p id=out></p><script>
		const state = {};
		for (const el of [a, b, d]) {
			let known = el.value;
			const native = Object.getOwnPropertyDescriptor(Object.getPrototypeOf(el), 'value');
			Object.defineProperty(el, 'value', {get() { return native.get.call(el) }, set(value) { known = value; native.set.call(el, value) }});
			el.addEventListener('input', () => { if (el.value !== known) { state[el.id] = known = el.value; out.textContent = 'State ' + Object.values(state) } });
		}</script>`)
	v.Expect(v.On("fill", "Name", "Zoë 😀"), "changes", `State Zoë 😀`)
	v.Expect(v.On("select", "Size", "large"), "changes", `State Zoë 😀,l`)
	v.Expect(v.On("fill", "Day", "2031-02-03"), "changes", `,l,2031-02-03`)
	v.Expect(v.On("type", "Pretty", "1229"), "changes", `Pretty =12/29`)
	v.Fails(v.On("select", "Size", "XL"), "no_such_option", `\["S","Large"\]`)
	v.Fails(v.On("fill", "Day", "tomorrow"), "invalid_value", "YYYY-MM-DD")
	v.Fails(v.On("fill", "Short", "abcdef"), "value_mismatch", `held \\"abc\\". That was undone`)
	v.Fails(v.On("type", "Stuck", "abc"), "value_mismatch", "")
	v.Fails(v.On("type", "Name", "a\n"), "invalid_arguments", "Enter")
	v.Fails(v.On("fill", "Fixed", "a"), "not_editable", "")
	v.Fails(v.Act(obj{"action": "check", "target": obj{"name": "Fixed"}}), "value_mismatch", "")
	v.Expect(v.On("fill", "Name", ""), "changes", `textbox Name\]`)
}

func TestAFieldThatLeavesThePageIsJudgedAsItLeft(t *testing.T) {
	v := visit(t, `<input type=checkbox aria-label=Done onchange="this.remove()">
		<input type=checkbox aria-label=Refused onclick="this.remove(); return false">
		<span role=checkbox aria-checked=false tabindex=0 onclick="this.ariaChecked = true; this.remove()">Drawn</span>
		<span role=checkbox aria-checked=false tabindex=0 onclick="this.remove()">Silent</span>
		<select aria-label=Taken onchange="this.remove()"><option>S<option>L</select>
		<select aria-label=Reset onchange="this.value = 'S'; this.remove()"><option>S<option>L</select>`)
	for _, r := range []rig.Reply{v.On("check", "Done", nil), v.On("check", "Drawn", nil), v.On("select", "Taken", "L")} {
		hasNone(t, v.OK(r).Text, "warning")
	}
	v.Fails(v.On("check", "Refused", nil), "value_mismatch", "not left it checked")
	v.Fails(v.On("select", "Reset", "L"), "value_mismatch", "changed the selection")
	v.Expect(v.OK(v.On("check", "Silent", nil)), "warning", "before the field could be read back")
}

func TestAVirtualListScrollsAndItsRecycledRowsAreNew(t *testing.T) {
	v := visit(t, `<div id=box style="height:300px;overflow:auto" aria-label=Records><div id=pad style="height:30000px;position:relative"></div></div><script>
		for (let i = 0; i < 12; i++) pad.insertAdjacentHTML('beforeend', '<div style="position:absolute;height:30px"><span></span> <button>Open</button></div>');
		const draw = () => [...pad.children].forEach((row, i) => {
			const n = Math.min(Math.floor(box.scrollTop / 30), 988) + i;
			row.style.top = n * 30 + 'px'; row.firstChild.textContent = 'Record ' + n });
		box.onscroll = draw; draw()</script>`)
	v.Expect(v.opened, "page", `^\[1 scrollable Records \(more below\)\]\nRecord 0 \[2 button Open\]`)
	first := v.Elements(obj{})[1]
	v.Expect(v.Act(obj{"action": "scroll"}), "changes", `(?s)more above, more below.*Record 20 `)
	v.Expect(v.Act(obj{"action": "scroll", "target_id": 1, "value": "bottom"}), "changes", `(?s)\(more above\).*Record 999 `)
	if r := v.Act(obj{"action": "scroll", "target_id": 1, "value": "down"}); r.Fields["at_end"] != true {
		t.Errorf("at the end: %s", r.Text)
	}
	v.Fails(v.Act(obj{"action": "click", "target_id": first["id"]}), "stale_target", "")
	v.Expect(v.Act(obj{"action": "click", "target_stable_key": first["stable_key"]}), "status", "ask_human_required")
}

func TestHoverDoubleClickDragAndPress(t *testing.T) {
	v := visit(t, `<style>#menu a{display:none} #menu:hover a{display:inline}</style><p id=menu><button>Menu</button><a href=/>Hidden item</a></p>
		<p><button ondblclick="out.textContent='Twice'">Cell</button></p>
		<p draggable=true ondragstart="event.dataTransfer.setData('text','Card')">Card</p>
		<p id=bin style="height:60px" ondragover="event.preventDefault()" ondrop="out.textContent='Dropped '+event.dataTransfer.getData('text')">Bin</p>
		<p style="cursor:pointer" onpointerdown="window.held=true">Knob</p><p id=slot onpointerup="if (window.held) out.textContent='Slid'">Slot</p>
		<input aria-label=Keys value=abc onkeydown="if (event.key=='Escape') out.textContent='Escaped'"><p id=out>-</p>`)
	v.Expect(v.On("hover", "Menu", nil), "changes", "Hidden item")
	v.Expect(v.On("double_click", "Cell", nil), "changes", "Twice")
	v.Expect(v.On("drag", "Card", "#bin"), "changes", "Dropped Card")
	v.Expect(v.On("drag", "Knob", "#slot"), "changes", "Slid")
	v.Expect(v.On("press", "Keys", "Escape"), "changes", "Escaped")
	v.Expect(v.Act(obj{"steps": []obj{{"action": "press", "value": "Control+a"}, {"action": "press", "value": "Z"}}}), "changes", `Keys =Z\]`)
	v.Fails(v.On("press", "Keys", "Hyperdrive"), "invalid_arguments", "not a key")
	v.Fails(v.On("press", "Keys", "Control+v"), "empty_clipboard", "copied")
}

func TestEnterAndSpaceAreJudgedAsTheClickThatTheyMake(t *testing.T) {
	v := visit(t, `<form method=post action=/pay><p>Total: $900</p><input aria-label=Note><button><b>Pay now</b></button></form>`)
	for _, step := range []obj{
		{"action": "press", "target": obj{"name": "Note"}, "value": "Enter"},
		{"action": "press", "target": obj{"name": "Pay now"}, "value": "Space"},
		{"action": "click", "target": obj{"css": "b"}},
		{"steps": []obj{{"action": "click", "target": obj{"name": "Note"}}, {"action": "press", "value": "Tab"}, {"action": "press", "value": "Enter"}}},
	} {
		v.Expect(v.Act(step), "message", `^Held for a person: click on "Pay now"`)
	}
	if v.site.Hits("POST /pay") != 0 {
		t.Error("the payment was sent")
	}
}

func TestStepsStopAtTheFirstThatFails(t *testing.T) {
	v := visit(t, `<input aria-label=A><input aria-label=B>`)
	r := v.Act(obj{"steps": []obj{
		{"action": "fill", "target_id": 1, "value": "one"}, {"action": "click", "target_id": 99}, {"action": "fill", "target_id": 2, "value": "two"},
	}})
	if v.Fails(r, "stale_target", `A =one\]\[2 textbox B\]`); r.Fields["steps_done"] != 1.0 {
		t.Errorf("got %s", r.Text)
	}
	v.Expect(v.Act(obj{"action": "click"}), "status", "verify_required")
}

func TestAnActionWaitsForItsRequestAndWaitForText(t *testing.T) {
	release := make(chan struct{})
	v := visit(t, `<button onclick="fetch('/slow').then(r => r.text()).then(text => { out.textContent = text; setTimeout(() => out.after('Later'), 700) })">Load</button><p id=out></p>`,
		rig.Routes{"/slow": rig.Gated(release, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "Answer") })})
	go func() {
		testkit.Eventually(t, "the request has come", func() bool { return v.site.Hits("GET /slow") == 1 })
		close(release)
	}()
	v.Expect(v.Click("Load"), "changes", `^\+ Answer`)
	v.OK(v.Act(obj{"action": "wait", "value": "later", "timeout_ms": 30000}))
	v.Fails(v.Act(obj{"action": "wait", "value": "never", "timeout_ms": 100}), "timeout", "")
}

func TestUploadsComeOnlyFromTheConfiguredFolders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	allowed, outside := filepath.Join(dir, "out"), filepath.Join(dir, "private.txt")
	testkit.Must(t, os.Mkdir(allowed, 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(allowed, "a.txt"), []byte("first"), 0o600))
	testkit.Must(t, os.WriteFile(outside, []byte("private"), 0o600))
	testkit.Must(t, os.Symlink(outside, filepath.Join(allowed, "link.txt")))
	home := rig.NewHome(t).Config(fmt.Sprintf("[files]\nupload_dirs = [%q]\n", allowed))
	v := visitFrom(home, `<input type=file id=f hidden onchange="show(this)"><p id=out></p><button onclick="pick()">Attach</button><script>
		const show = async input => out.textContent += ' ' + input.files[0].name + ':' + await input.files[0].text();
		function pick() { const i = document.createElement('input'); i.type = 'file'; i.onchange = () => show(i); document.body.append(i); i.click(); i.remove() }</script>`)
	upload := func(target obj, file string) rig.Reply {
		return v.Act(obj{"action": "upload", "target": target, "value": file})
	}
	v.OK(upload(obj{"css": "#f"}, "a.txt"))
	v.OK(upload(obj{"name": "Attach"}, filepath.Join(allowed, "a.txt")))
	v.OK(v.Act(obj{"action": "wait", "value": "a.txt:first a.txt:first", "timeout_ms": 30000}))
	for _, file := range []string{outside, "../private.txt", "link.txt", "."} {
		v.Fails(upload(obj{"css": "#f"}, file), "upload_refused", "")
	}
}

func TestAPopupIsAnnouncedAndFocusReturnsToItsOpener(t *testing.T) {
	login := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<button onclick="opener.postMessage('Signed in', '*'); window.close()">Allow</button>`)})
	v := visit(t, `<button onclick="window.open('`+login.CrossSiteURL()+`/')">Log in</button><p id=out></p><script>onmessage = e => out.textContent = e.data</script>`)
	if r := v.Click("Log in"); !strings.Contains(r.Text, "tab 2 opened and is now current") || !strings.Contains(r.Str("page"), "button Allow") {
		t.Fatalf("got %s", r.Text)
	}
	v.Fails(v.Act(obj{"action": "click", "target_id": 1}), "stale_target", "in tab 1")
	if r := v.Click("Allow"); !regexp.MustCompile(`tab 2 closed; tab 1 is current.*Signed in`).MatchString(r.Text) {
		t.Errorf("got %s", r.Text)
	}
}

func TestOKIsNotSaidOfWhatDidNotHappen(t *testing.T) {
	v := visit(t, `<input aria-label=Digits oninput="this.value = this.value.replace(/\D/g, '')"><input aria-label=Price oninput="this.value = Number(this.value).toFixed(2)">
		<button onclick="setTimeout(() => alert('Declined'), 900); this.after(' Working')">Try</button><form method=post action=/comment><button>Send</button></form>`)
	v.Fails(v.On("fill", "Digits", "9.00"), "value_mismatch", "900")
	v.Expect(v.On("fill", "Price", "900"), "changes", "=900.00")
	v.Fails(v.Act(obj{"steps": []obj{{"action": "click", "target": obj{"name": "Try"}}, {"action": "wait", "value": "Confirmed", "timeout_ms": 30000}}}), "dialog_open", "Declined")
	v.OK(v.Act(obj{"action": "accept_dialog"}))
	v.approve(v.On("click", "Send", nil))
	v.Fails(v.Act(obj{"action": "reload"}), "would_resend", "")
	v.arrived("POST /comment", 1)
}
