package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestNodesMovedBetweenFramesAreReadAndOperated(t *testing.T) {
	const form = `<h1>New contact</h1><label>First name <input></label><select aria-label=Kind><option>Person<option>Firm</select><table><tr><th>Tag<tr><td>new</table>`
	for name, move := range map[string]string{
		"there and back":     `const box = document.body.appendChild(document.createElement('div')); setTimeout(() => { box.append(...inner.childNodes); inner.append(box) }, 100)`,
		"out of the frame":   `document.body.append(...inner.childNodes); pane.remove()`,
		"made by the parent": `const box = document.createElement('div'); box.innerHTML = inner.innerHTML; inner.replaceChildren(box)`,
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, `<button id=create>Create</button><iframe id=pane width=600 height=300 srcdoc="`+form+`"></iframe>
				<script>create.onclick = () => { const inner = pane.contentDocument.body; `+move+`; setTimeout(() => create.after('Moved'), 150) }</script>`)
			v.Click("Create")
			v.OK(v.Act(obj{"action": "wait", "value": "Moved"}))
			hasAll(t, outline(v).Str("page"), "# New contact", "textbox First name")
			v.Expect(v.On("fill", "First name", "Ada"), "changes", "=Ada")
			v.Expect(v.On("select", "Kind", "Firm"), "changes", "=Firm")
			hasAll(t, v.Call("extract", obj{"inline": obj{"table": "table"}}).Text, `{"Tag":"new"}`)
		})
	}
}

// late answers as a slow site does.
func late(delay time.Duration, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-time.After(delay):
			then(w, r)
		case <-r.Context().Done():
		}
	}
}

func TestAClickWaitsForTheFrameThatItLoads(t *testing.T) {
	const add = `document.body.append(Object.assign(document.createElement('iframe'), {src: to`
	for name, load := range map[string]string{
		"new":             add + `}))`,
		"new and lazy":    add + `, loading: 'lazy'}))`,
		"src":             `document.getElementById('pane').src = to`,
		"src, from afar":  `far.src = to`,
		"target":          `open(to, 'pane')`,
		"shown when done": add + `, hidden: true, onload() { this.hidden = false }}))`,
	} {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			t.Run(name+" "+host, func(t *testing.T) {
				v := visit(t, `<button id=go>Open</button><iframe id=pane name=pane></iframe><iframe id=far></iframe><script>
					const at = host => 'http://' + host + ':' + location.port, to = at('`+host+`') + '/pane'; far.src = at('localhost') + '/first'; go.onclick = () => { `+load+` }</script>`, rig.Routes{
					"/first":  rig.HTML(`First`),
					"/pane":   late(400*time.Millisecond, rig.HTML(`<h1>Invoices</h1><script src=/app.js></script>`)),
					"/app.js": late(200*time.Millisecond, script(`fetch('/rows').then(r => r.text()).then(text => { let left = 4; const draw = () => { document.body.append(--left ? '.' : text); if (left) requestAnimationFrame(draw) }; draw() })`)),
					"/rows":   late(200*time.Millisecond, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("Three are due")) }),
				})
				got := v.Click("Open")
				if !strings.Contains(got.Str("changes"), "Three are due") {
					t.Errorf("the frame had not loaded: %s", got.Text)
				}
			})
		}
	}
}

func TestAClickWaitsForASlowFrameAndItsData(t *testing.T) {
	v := visit(t, `<button onclick="pane.src = '/pane'">Open</button><iframe id=pane></iframe>`, rig.Routes{
		"/pane": late(3500*time.Millisecond, rig.HTML(`<body><script>fetch('/rows').then(r => r.text()).then(text => document.body.innerHTML = text)</script>`)),
		"/rows": late(300*time.Millisecond, rig.HTML(`Three are due`)),
	})
	v.Expect(v.Click("Open"), "changes", "Three are due")
}

func TestASharedWorkerDoesNotKeepAPageLoading(t *testing.T) {
	v := visit(t, `<button onclick="window.worker = new SharedWorker('/worker.js'); worker.port.onmessage = e => this.after(e.data)">Start</button>`,
		rig.Routes{"/worker.js": script(`onconnect = e => e.ports[0].postMessage('Connected')`)})
	lacks(t, "the click", v.Click("Start").Text, "loading")
	lacks(t, "the wait", v.OK(v.Act(obj{"action": "wait", "value": "Connected"})).Text, "loading")
}
