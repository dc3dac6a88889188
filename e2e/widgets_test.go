package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// A widget is a generated page with a request for the agent. The page reports each effect to say, and want is the only right one.
type widget struct {
	html  string
	steps []obj
	want  string
}

// Names that contain one another, so that a partial match is the wrong one.
var widgetNames = []string{"North", "North Macedonia", "Norway", "New York", "York", "Guinea", "Guinea Bissau", "Papua New Guinea", "Sudan", "South Sudan"}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func someNames(r *rand.Rand) (names []string, chosen string) {
	for _, i := range r.Perm(len(widgetNames))[:1+r.IntN(6)] {
		names = append(names, widgetNames[i])
	}
	return names, oneOf(r, names...)
}

func each(names []string, format string) (html string) {
	for _, name := range names {
		html += strings.ReplaceAll(format, "NAME", name)
	}
	return html
}

// listen has a handler with the item in el run for items that match a selector, from one listener or from many.
func listen(r *rand.Rand, selector, handler string) string {
	event := oneOf(r, "click", "mousedown", "pointerdown")
	return oneOf(r,
		fmt.Sprintf(`<script>box.addEventListener('%s', e => { const el = e.target.closest('%s'); if (el) { %s } })</script>`, event, selector, handler),
		fmt.Sprintf(`<script>for (const el of box.querySelectorAll('%s')) el.addEventListener('%s', e => { e.stopPropagation(); %s })</script>`, selector, event, handler))
}

func act(action, name string, value any) obj {
	step := obj{"action": action, "target": obj{"name": name}}
	if value != nil {
		step["value"] = value
	}
	return step
}

func listWidget(r *rand.Rand) widget {
	names, chosen := someNames(r)
	tag := oneOf(r, "div", "li", "span")
	item := fmt.Sprintf(`<%[1]s class=item data-name="NAME" style="padding:%[2]dpx">%[3]s</%[1]s> `, tag, r.IntN(12), oneOf(r, "NAME", "<b>NAME</b>", "<span><span>NAME</span></span>"))
	style := oneOf(r, "", "cursor:pointer", "display:flex;gap:9px", "height:300px", "height:60px;overflow:auto", "display:grid;grid-template-columns:1fr 1fr")
	html := `<div id=box style="` + style + `">` + fmt.Sprintf(oneOf(r, "%s", "<div>%s</div>", "<h4>Places</h4>%s"), each(names, item)) + `</div>`
	return widget{html + listen(r, ".item", `say(el.dataset.name)`), []obj{act("click", chosen, nil)}, chosen}
}

func iconWidget(r *rand.Rand) widget {
	names, chosen := someNames(r)
	icon := oneOf(r, `<span class="icon %[1]s" title=%[1]s style="display:inline-block;width:14px;height:14px;background:#888"></span>`,
		`<svg class="icon %[1]s" aria-label=%[1]s width=14 height=14><rect width=14 height=14 /></svg>`, `<button class="icon %[1]s" aria-label=%[1]s>*</button>`)
	row := `<div class=row data-name="NAME" style="cursor:pointer;padding:4px">NAME ` + fmt.Sprintf(icon, "star") + fmt.Sprintf(icon, "edit") + `</div>`
	w := widget{html: `<div id=box>` + each(names, row) + `</div>` + listen(r, ".icon,.row", `say(el.classList[1] ?? 'open', el.closest('.row').dataset.name)`)}
	what := oneOf(r, "open", "star", "edit")
	w.steps, w.want = []obj{{"action": "click", "target": obj{"name": what, "row": chosen}}}, what+" "+chosen
	if what == "open" {
		w.steps = []obj{act("click", chosen, nil)}
	}
	return w
}

func restlessWidget(r *rand.Rand) widget {
	names, chosen := someNames(r)
	trouble := oneOf(r,
		`box.addEventListener('mouseover', () => gap.style.height = '35px', {once: true})`,
		`box.addEventListener('mousedown', () => gap.style.height = '35px', {once: true})`,
		`box.addEventListener('mouseover', () => box.append(...[...box.children].reverse()), {once: true})`,
		`box.addEventListener('mouseover', () => gap.style.cssText = 'position:fixed;inset:0', {once: true})`,
		`setInterval(() => gap.style.height = Math.random() * 90 + 'px', 5)`)
	html := `<div id=gap></div><div id=box>` + each(names, `<button style="display:block;height:30px" onclick="say('NAME')">NAME</button>`) + `</div><script>` + trouble + `</script>`
	return widget{html, []obj{act("click", chosen, nil)}, chosen}
}

func choiceWidget(r *rand.Rand) widget {
	names, chosen := someNames(r)
	list, _ := json.Marshal(names) // strings
	html := oneOf(r,
		`<select aria-label=Place onchange="say(value)"><option></option>`+each(names, `<option>NAME</option>`)+`</select>`,
		fmt.Sprintf(`<input id=field role=combobox aria-label=Place aria-controls=box aria-expanded=false><ul id=box role=listbox></ul><script>
			const show = () => setTimeout(() => { field.ariaExpanded = true; box.innerHTML = %s.filter(n => n.includes(field.value)).map(n => '<li role=option>' + n).join('') }, %d);
			field.oninput = field.onclick = show; box.onclick = e => { say(field.value = e.target.textContent); box.innerHTML = ''; field.ariaExpanded = false }</script>`, list, r.IntN(120)))
	return widget{html, []obj{act("select", "Place", chosen)}, chosen}
}

func fieldWidget(r *rand.Rand) widget {
	code := strconv.Itoa(1000 + r.IntN(9000))
	const first = `aria-label=Reference`
	html := oneOf(r,
		`<input `+first+` value=old>`,
		`<input `+first+` maxlength=3>`,
		`<input `+first+` oninput="value = value.replace(/[05]/g, '')">`,
		`<input `+first+` maxlength=1 oninput="nextSibling.focus()">`+strings.Repeat(`<input maxlength=1 oninput="nextSibling?.focus()">`, 3),
		`<div contenteditable `+first+` onkeyup="nextSibling.value = textContent">old</div><input type=hidden>`)
	html = `<div id=box>` + html + `</div><button onclick="say([...box.querySelectorAll('input')].map(f => f.value).join(''))">Done</button>`
	return widget{html, []obj{act("fill", "Reference", code), act("click", "Done", nil)}, code}
}

// WIDGETS=2000 runs more of them.
func TestNoActionOnAGeneratedWidgetIsOKWithAnotherEffect(t *testing.T) {
	count, err := strconv.Atoi(os.Getenv("WIDGETS"))
	if err != nil {
		count = 100
	}
	kinds := []func(*rand.Rand) widget{listWidget, iconWidget, restlessWidget, choiceWidget, fieldWidget}
	generate := func(seed int) widget { return kinds[seed%len(kinds)](rand.New(rand.NewPCG(uint64(seed), 1))) }
	v := visitWithoutDefaults(t, "", rig.Routes{"/widget": func(w http.ResponseWriter, r *http.Request) {
		seed, _ := strconv.Atoi(r.FormValue("seed"))
		rig.HTML(generate(seed).html+`<script>const say = (...words) => location.hash += '/' + encodeURIComponent(words.join(' '))</script>`)(w, r)
	}})
	done := make([]int, len(kinds))
	for seed := range count {
		w := generate(seed)
		page := v.OK(v.Call("navigate", obj{"url": fmt.Sprintf("%s/widget?seed=%d", v.site.URL, seed)}))
		r := v.Act(obj{"steps": w.steps})
		address, err := url.Parse(outline(v).Str("url"))
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		if r.Str("status") == "ok" {
			want = []string{w.want}
			done[seed%len(kinds)]++
		} else if os.Getenv("TRACE") != "" {
			t.Logf("seed %d: %s\n%s", seed, page.Str("page"), r.Text)
		}
		if effects := strings.Split(address.Fragment, "/")[1:]; !slices.Equal(effects, want) {
			t.Errorf("seed %d: %v had the effects %q, want %q\n%s\n%s\n%s", seed, w.steps, effects, want, w.html, page.Str("page"), r.Text)
		}
	}
	// Refusing everything would pass too. Some widgets cannot be operated, and some names are ambiguous.
	if t.Logf("done of each kind: %v", done); slices.Min(done) < count/len(kinds)/2 {
		t.Errorf("of %d widgets of each kind, only %v were operated", count/len(kinds), done)
	}
}
