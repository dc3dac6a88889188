package e2e

import (
	"net/http"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// withSay shows what the page's scripts pass to say.
const withSay = `<p id=out></p><script>const say = (...words) => out.append('<' + words.join(' ') + '>')</script>`

// idOf finds the id of the first control whose text in a result matches.
func idOf(t testing.TB, r rig.Reply, control string) int {
	t.Helper()
	m := regexp.MustCompile(`\[(\d+) ` + control).FindStringSubmatch(r.Str("page") + r.Str("changes"))
	if m == nil {
		t.Fatalf("no control matches %q in\n%s", control, r.Text)
	}
	id, _ := strconv.Atoi(m[1])
	return id
}

func outline(v browsing) rig.Reply { return v.Read(obj{"format": "outline", "budget": 20000}) }

func TestItemsThatShareAListenerEachHaveAnID(t *testing.T) {
	for name, list := range map[string]string{
		"plain boxes":    `<div id=list><div>Norway</div><div>North Macedonia</div></div>`,
		"a pointer":      `<ul id=list style="cursor:pointer"><li>North Macedonia</li><li>Norway</li><li>Peru</li></ul>`,
		"groups":         `<div id=list><div class=title>Europe</div><div class=group><div class=item>Norway</div><div class=item>North Macedonia</div></div><div class=group><div class=item>Peru</div></div></div>`,
		"chips":          `<div id=list><span class=chip>Peru</span> <span class=chip>North Macedonia</span> <span class=chip>Norway</span></div>`,
		"one, tall box":  `<div id=list style="height:200px"><div>Norway</div></div>`,
		"hundreds":       `<div id=list><h3>Countries</h3><ul></ul></div><script>for (let i = 0; i < 300; i++) list.lastChild.insertAdjacentHTML('beforeend', '<li><span>' + (i == 250 ? 'Norway' : 'Land ' + i) + '</span></li>')</script>`,
		"added later":    `<div id=list style="height:60px"></div><script>setTimeout(() => { list.innerHTML = '<div style="height:40px">Norway</div>'; setTimeout(() => list.innerHTML += '<div>North Macedonia</div>', 50) }, 50)</script>`,
		"with bold part": `<div id=list><div class="row first"><b>Nor</b>th Macedonia</div><div class=row><b>Nor</b>way</div></div>`,
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, list+withSay+`<script>list.onmousedown = e => say(e.target.closest('li,.row')?.textContent ?? e.target.textContent)</script>`)
			v.OK(v.Act(obj{"action": "wait", "value": map[bool]string{true: "Macedonia", false: "Norway"}[name == "added later"]}))
			v.Expect(v.Act(obj{"action": "click", "target_id": idOf(t, outline(v), `clickable Norway\]`)}), "changes", "<Norway>")
		})
	}
}

func TestADayOfACalendarAndARowOfATableHaveIDs(t *testing.T) {
	v := visit(t, `<table id=month><tr><td>1<td>2<td>3<tr><td>4<td>5<td>6</table><table id=files><tr><td>notes.txt<td>4 KB<tr><td>plan.txt<td>9 KB</table>`+withSay+`
		<script>month.onclick = e => say(e.target.textContent); files.ondblclick = e => say(e.target.parentNode.cells[0].textContent)</script>`)
	v.Expect(v.Click("5"), "changes", "<5>")
	v.Expect(v.Act(obj{"action": "double_click", "target_id": idOf(t, outline(v), `clickable\] ?plan.txt`)}), "changes", "<plan.txt>")
}

func TestAShapeIsNamedByTheWordsOverIt(t *testing.T) {
	v := visit(t, `<svg><g><rect width=100 height=30 fill=tan onclick="say('pump')"/><text x=9 y=20 pointer-events=none>Pump</text></g>
		<g><rect y=50 width=100 height=30 fill=tan onclick="say('valve')"/><text x=9 y=70 pointer-events=none>Valve</text></g></svg>`+withSay)
	v.Expect(v.Click("Valve"), "changes", "<valve>")
}

func TestIconsInAClickableRowHaveIDs(t *testing.T) {
	const rows = `<style>.mail{cursor:pointer;padding:8px} .mail span{float:right;width:16px;height:16px;background:#888}</style>
		<div class=mail>Quarterly report <span class="icon bin"></span><span class="icon flag"></span><i class=avatar style="padding:8px;background:#888"></i></div>
		<div class=mail>Lunch on Friday <span class="icon bin"></span><span class="icon flag"></span><i class=avatar style="padding:8px;background:#888"></i></div>` + withSay
	for name, listeners := range map[string]string{
		"their own listeners": `for (const el of document.querySelectorAll('.mail, .icon')) el.onclick = e => { e.stopPropagation(); say(el.className, el.closest('.mail').innerText.trim()) }`,
		"the row's listener":  `for (const el of document.querySelectorAll('.mail')) el.onclick = e => say(e.target.className, el.innerText.trim())`,
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, rows+`<script>`+listeners+`</script>`)
			page := outline(v)
			lacks(t, "the outline", page.Text, "avatar")
			v.Expect(v.Act(obj{"action": "click", "target_id": idOf(t, page, `clickable \(hint: bin\)\][^\n]*(\n[^\n]*<|$)`)}), "changes", "<icon bin Lunch on Friday>")
			v.Expect(v.Click("Quarterly report"), "changes", "<mail Quarterly report>")
		})
	}
}

func TestAClickReachesATargetThatMovesUnderThePointer(t *testing.T) {
	dots := func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(100 * time.Millisecond) // the site is slow, not the test
		w.Header().Set("Content-Type", "image/svg+xml")
		_, _ = w.Write([]byte(`<svg xmlns="http://www.w3.org/2000/svg" width="14" height="14"><rect width="14" height="14"/></svg>`))
	}
	for name, page := range map[string]string{
		"its picture is swapped on hover": `<style>#b{content:url(/dots.svg);height:14px;cursor:pointer} #b:hover{content:url(/dots.svg?hover)}</style><p>A post <span id=b></span></p>`,
		"a message shifts it on blur":     `<input autofocus onblur="note.style.height = '80px'"><div id=note></div><button id=b>Save</button><script>document.querySelector('input').focus()</script>`,
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, page+withSay+`<script>let downs = 0; b.onmousedown = () => downs++; document.onclick = e => say(e.target.id || 'beside', downs)</script>`, rig.Routes{"/dots.svg": dots})
			v.OK(v.Act(obj{"action": "click", "target": obj{"css": "#b"}}))
			v.Expect(outline(v), "page", `(^|\n)<b 1>$`)
		})
	}
}

func TestAButtonBetweenTallFixedBarsIsReached(t *testing.T) {
	v := visit(t, `<div style="position:fixed;inset:0 0 auto;height:62vh;background:#eee">Menu</div><div style="position:fixed;inset:auto 0 0;height:20vh;background:#eee">Cookies</div>
		<div style="height:200vh"></div><button onclick="say('saved')">Save</button>`+withSay+`<div style="height:200vh"></div>`)
	v.Expect(v.Click("Save"), "changes", "<saved>")
}

func TestStepsWaitForASlowRoute(t *testing.T) {
	for name, load := range map[string]string{"a request": `fetch('/slow').then(() => show('B'))`, "a timer": `setTimeout(show, 1500, 'B')`} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, `<a href=/b id=go>Team B</a><main id=m></main>`+withSay+`<script>const show = team => m.innerHTML = '<button onclick="say(\'' + team + '\')">Star</button>'; show('A');
				go.onclick = e => { e.preventDefault(); history.pushState(0, '', go.href); `+load+` }</script>`,
				rig.Routes{"/slow": func(http.ResponseWriter, *http.Request) { time.Sleep(4 * time.Second) }}) // longer than an action waits
			v.Expect(v.OK(v.Act(obj{"steps": []obj{{"action": "click", "target": obj{"name": "Team B"}}, {"action": "click", "target": obj{"name": "Star"}}}})), "changes", "<B>")
		})
	}
}

func TestAnArgumentThatAVerbDoesNotUseIsRefused(t *testing.T) {
	v := visit(t, `<button onclick="say('clicked')">Go</button>`+withSay)
	target := obj{"name": "Go"}
	for message, args := range map[string]obj{
		"click does not use value":      {"action": "click", "target": target, "value": "right"},
		"click does not use timeout_ms": {"action": "click", "target": target, "timeout_ms": 100},
		"reload does not use target":    {"action": "reload", "target": target},
		"fill does not use at":          {"action": "fill", "target": target, "value": "x", "at": []int{1, 2}},
		"in its own step":               {"steps": []obj{{"action": "click", "target": target}}, "value": "x"},
		"css, or else":                  {"action": "click", "target": obj{"css": "button", "name": "Stop"}},
		"two numbers":                   {"action": "click", "at": []int{1}},
		"takes Shift":                   {"action": "click", "target": target, "modifiers": []string{"Hyper"}},
		"outside the viewport":          {"action": "click", "at": []int{5000, 10}},
		"such as 390x844":               {"action": "resize", "value": "small"},
	} {
		v.Expect(v.Expect(v.Act(args), "code", "^invalid_arguments$"), "message", message)
	}
	lacks(t, "the page", outline(v).Text, "clicked")
	v.Expect(v.Act(obj{"action": "click", "target": target, "value": "", "values": []string{}, "timeout_ms": 0}), "changes", "<clicked>")
}

func TestRightClicksAndModifiersReachThePage(t *testing.T) {
	v := visit(t, `<div role=grid><div role=row id=row><span role=gridcell>budget.txt</span></div></div>`+withSay+`<script>let down = '';
		onkeydown = e => down += e.key; row.oncontextmenu = e => { e.preventDefault(); say('menu', e.button) }; row.onclick = e => say(e.shiftKey, e.ctrlKey, down)</script>`)
	id := idOf(t, outline(v), `clickable`)
	v.Expect(v.Act(obj{"action": "right_click", "target_id": id}), "changes", "<menu 2>")
	v.Expect(v.Act(obj{"action": "click", "target_id": id, "modifiers": []string{"Shift"}}), "changes", "<true false Shift>")
}

func TestCoordinatesReachACanvasAndTheRulesSeeWhatIsThere(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Policy(`[{"id":"no","text_regex":"(?i)wipe","action":"block"}]`), `<body style="margin:0"><button style="width:100px;height:40px" onclick="say('wiped')">Wipe</button>
		<div style="height:1500px"></div><canvas id=c width=500 height=100 style="margin-left:30px"></canvas>`+withSay+`<script>
		c.onmousedown = c.onmouseup = e => say(e.type, e.offsetX, e.offsetY)</script>`)
	v.Expect(v.Act(obj{"action": "click", "at": []int{50, 20}}), "rule_id", "^no$")
	id := idOf(t, outline(v), `clickable canvas \(hint: 500x100\)`)
	v.Expect(v.Act(obj{"action": "click", "target_id": id, "at": []int{150, 50}}), "changes", "<mousedown 150 50><mouseup 150 50>")
	v.Expect(v.Act(obj{"action": "drag", "target_id": id, "at": []int{10, 20}, "to": []int{400, 80}}), "changes", "<mousedown 10 20><mouseup 400 80>")
	v.Expect(v.Act(obj{"action": "click", "target_id": id, "at": []int{600, 50}}), "code", "^covered$")
	lacks(t, "the results", v.Transcript(), "<wiped>")
}

func TestAListItemIsDraggedByItsID(t *testing.T) {
	v := visit(t, `<style>li{padding:8px;user-select:none}</style><ul id=list><li>Backups</li><li>Billing</li><li>Search</li></ul><script>let held;
		list.onmousedown = e => held = e.target; onmouseup = e => e.target.matches('li') && e.target.after(held)</script>`)
	page := outline(v)
	v.OK(v.Act(obj{"action": "drag", "target_id": idOf(t, page, "clickable Backups"), "value": strconv.Itoa(idOf(t, page, "clickable Search"))}))
	v.Expect(outline(v), "page", `(?s)Billing.*Search.*Backups`)
}

func TestResizingChangesThisTabAndLaterOnes(t *testing.T) {
	v := visit(t, `<style>@media (min-width: 500px) { button { display: none } }</style><button onclick="window.open('/size')">Menu</button>`,
		rig.Routes{"/size": rig.HTML(`<script>document.write(innerWidth + ' by ' + innerHeight)</script>`)})
	v.Expect(v.Act(obj{"action": "resize", "value": "390x844"}), "changes", "Menu")
	v.Expect(v.Click("Menu"), "page", "390 by 844")
}
