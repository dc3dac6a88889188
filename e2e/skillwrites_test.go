package e2e

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func answerWith(status int, page string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, page)
	}
}

func hangUp(w http.ResponseWriter, _ *http.Request) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.Close()
	}
}

func TestARunSucceedsOnlyIfItsWritesDid(t *testing.T) {
	t.Parallel()
	const (
		click  = `{"type":"act","action":"click","target":{"name":"Save"}}`
		accept = `,{"type":"act","action":"accept_dialog"}`
	)
	form := func(action, more string) string {
		return `<form method=post action=` + action + `>` + more + `<input name=title aria-label=Title value=x><button>Save</button></form>`
	}
	script := func(code string) string {
		return `<p id=said></p><button onclick="const post = (to) => fetch(to, {method: 'POST', body: 'title=x'}); ` + code + `">Save</button>`
	}
	answerJSON := func(parts ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			for _, part := range parts {
				_, _ = io.WriteString(zipped, part)
				_, _ = zipped.Flush(), http.NewResponseController(w).Flush()
			}
			_ = zipped.Close()
		}
	}
	redirect := func(to string) http.HandlerFunc { return http.RedirectHandler(to, http.StatusSeeOther).ServeHTTP }
	var tries atomic.Int32
	routes := rig.Routes{
		"/broken": answerWith(500, "<h1>Down</h1>"), "/unprocessable": answerWith(422, form("/ok", "")), "/dropped": hangUp,
		"/again":  answerWith(200, form("/ok", `<ul class=errorlist><li>Dieses Feld ist zwingend.</ul>`)),
		"/sorry":  answerWith(200, `<h1>Sorry, your card was declined</h1>`),
		"/marked": answerWith(200, form("/ok", `<input aria-label=Code aria-invalid=true>`)),
		"/kept":   answerWith(200, form("/ok", `<p>Saved. Titles must be short.</p><p class=error hidden>Wrong</p>`)),
		"/sure":   answerWith(200, `<p>Are you sure?</p><form method=post action=/ok><button>Yes</button></form>`),
		"/refusé": answerWith(200, `<p>Ce titre est déjà utilisé.</p>`), "/拒否": answerWith(200, `<h1>保存できませんでした</h1>`),
		"/red":      answerWith(200, `<div style="background: oklch(93.6% 0.032 17.717)"><p>Kichwa hiki kimeshatumika.</p></div>`),
		"/returned": answerWith(200, form("/ok", `<p>Kichwa hiki kimeshatumika.</p>`)+`<a href=/ok>Home</a>`),
		"/behalten": answerWith(200, form("/ok", `<p style="color: red">Der Titel wurde gespeichert.</p>`)),
		"/asante":   answerWith(200, `<h1 style="color: red">Duka la Amani</h1><p>Asante kwa agizo lako.</p>`),
		"/api/no":   answerJSON(`{"ok":fal`, `se,"why":"canary"}`), "/api/yes": answerJSON(`{"ok":true}`), "/api/wiki": answerWith(200, `{"error":{"code":"badtoken"}}`),
		"/api/large": answerJSON(`{"text":"`, strings.Repeat("x", 1<<20), `"}`),
		"/expired":   redirect("/login?next=/expired"), "/login": answerWith(200, `<input type=password aria-label=Nenosiri>`),
		"/bounced": redirect("/ok?error=7"), "/closed": redirect("/login"),
		"/flaky": func(w http.ResponseWriter, r *http.Request) {
			answerWith(map[bool]int{true: 503, false: 200}[tries.Add(1) == 1], "")(w, r)
		},
	}
	cases := map[string]struct{ page, steps, want string }{
		"saved":             {form("/ok", ""), click, `"completed"`},
		"form-kept":         {form("/kept", ""), click, `"completed"`},
		"retried-by-page":   {script(`post('/flaky').then(() => post('/flaky'))`), click, `"completed"`},
		"confirmed":         {script(`confirm('Sure?') && post('/ok')`), click + accept, `"completed"`},
		"no-errors":         {script(`post('/ok').then(() => said.textContent = 'No errors found')`), click, `"completed"`},
		"link-500":          {`<a href=/broken>Save</a>`, click, `"page_error".*status 500`},
		"form-500":          {form("/broken", ""), click, `"write_refused".*status 500`},
		"form-422":          {form("/unprocessable", ""), click, `"write_refused".*status 422`},
		"fetch-500":         {script(`post('/ok'); post('/broken')`), click + `,{"type":"extract","key":"said","selector":"p"}`, `"write_refused".*"step":1`},
		"confirmed-500":     {script(`confirm('Sure?') && post('/broken')`), click + accept, `"write_refused".*"step":2`},
		"dropped":           {script(`post('/dropped')`), click, `"outcome_unknown"`},
		"blocked":           {script(`post('/ok').then(() => post('/never'))`), click, `"failed".*never`},
		"confirm-open":      {script(`confirm('Sure?') && post('/ok')`), click, `"dialog_open".*Sure`},
		"confirm-left":      {script(`confirm('Sure?') && post('/ok')`), click + `,{"type":"navigate","url":"SITE/"}`, `"dialog_open".*"step":2`},
		"modal-open":        {script(`box.showModal()`) + `<dialog id=box>Delete it? <button>Yes</button><button>No</button></dialog>`, click, `"dialog_open".*Delete it`},
		"asks-on-next-page": {form("/sure", ""), click, `"dialog_open".*Are you sure`},
		"error-markup":      {form("/again", ""), click, `"form_refused".*zwingend`},
		"error-words":       {form("/sorry", ""), click, `"form_refused".*declined`},
		"french":            {form("/refusé", ""), click, `"form_refused".*déjà utilisé`},
		"japanese":          {form("/拒否", ""), click, `"form_refused".*保存できません`},
		"german-saved":      {form("/behalten", ""), click, `"completed"`},
		"swahili-saved":     {form("/asante", ""), click, `"completed"`},
		"red-box":           {form("/red", ""), click, `"outcome_unknown".*"not_confirmed".*kimeshatumika`},
		"red-by-script":     {script(`post('/ok').then(() => said.innerHTML = '<font color=#c00>Kichwa hiki kimeshatumika</font>')`), click, `"not_confirmed".*kimeshatumika`},
		"plain-by-script":   {script(`post('/ok').then(() => said.textContent = 'Asante sana')`), click, `"completed"`},
		"form-returned":     {form("/returned", ""), click, `"outcome_unknown".*"not_confirmed".*kimeshatumika`},
		"returned-and-left": {form("/returned", ""), click + `,{"type":"act","action":"click","target":{"name":"Home"}},` + click, `"not_confirmed".*"step":2`},
		"returned-and-sent": {form("/returned", ""), click + "," + click, `"completed"`},
		"returned-checked":  {form("/returned", ""), click + `,{"type":"wait","text":"Kichwa"}`, `"completed"`},
		"json-refused":      {script(`post('/api/no').then(r => r.json())`), click, `"write_refused".*status 200, but.*ok.. is false`},
		"json-ignored":      {script(`post('/api/no')`), click, `"write_refused"`},
		"json-by-xhr":       {script(`const x = new XMLHttpRequest(); x.open('POST', '/api/wiki'); x.send('title=x')`), click, `"write_refused".*error.. is set`},
		"json-saved":        {script(`post('/api/yes').then(r => r.json())`), click, `"completed"`},
		"json-large":        {script(`post('/api/large').then(r => r.json()).then(j => said.textContent = j.text.length)`), click + `,{"type":"wait","text":"1048576"}`, `"completed"`},
		"sign-in-expired":   {form("/expired", ""), click, `"not_confirmed".*sign-in page`},
		"error-in-address":  {form("/bounced", ""), click, `"not_confirmed".*error in its query`},
		"account-closed":    {form("/closed", ""), click, `"completed"`},
		"invalid-field":     {form("/marked", ""), click, `"form_refused".*Code`},
		"error-by-script":   {script(`post('/ok').then(() => said.textContent = 'That title is already taken')`), click, `"form_refused".*taken`},
		"refused-unsent":    {`<form onsubmit="alert('A title is required'); return false"><button>Save</button></form>`, click, `"form_refused".*required`},
		"on-failure": {form("/broken", ""), `{"type":"act","action":"click","target":{"name":"Save"},"control":{"on_failure":"on"}},{"id":"on","type":"extract","key":"h","selector":"h1"}`,
			`"write_refused".*went on`},
	}
	for name, c := range cases {
		routes["/page/"+name] = rig.HTML(c.page)
	}
	site, skills := rig.NewSite(t, routes), map[string]string{}
	for name, c := range cases {
		skills[name] = strings.ReplaceAll(c.steps, "SITE", site.URL)
	}
	home := withSkills(rig.NewHome(t, noDefaults), 2, skills).Policy(`[{"id":"never","on":["request"],"path_prefix":"/never","action":"block"}]`)
	v := browsing{Agent: home.Agent(), site: site}
	for name, c := range cases {
		v.Open(site.URL + "/page/" + name)
		if r := v.skill(name, nil); !regexp.MustCompile(c.want).MatchString(r.Text) {
			t.Errorf("%s: want %s, got %s", name, c.want, r.Text)
		}
	}
	v.arrived("POST /dropped", 1)
	testkit.Eventually(t, "the changes have the error that only markup or colour showed", func() bool {
		listed := v.Run("audit", "changes")
		return regexp.MustCompile(`POST /again.*showed an error`).MatchString(listed) && regexp.MustCompile(`POST /red.*showed an error`).MatchString(listed)
	})
	testkit.Eventually(t, "the changes have the failure that an answer reported", func() bool {
		return regexp.MustCompile(`POST /api/no.*reports a failure`).MatchString(v.Run("audit", "changes"))
	})
	lacks(t, "an output", v.Transcript()+v.Run("audit", "export"), "canary")
	if kept := regexp.MustCompile(`POST /kept.*`).FindString(v.Run("audit", "changes")); kept == "" || strings.Contains(kept, "error") {
		t.Errorf("the form that was saved is listed as %q", kept)
	}
	refused(home, "status 500", "skill", "run", "form-500", "--url", site.URL+"/page/form-500")
}

func TestARunAsksAboutAnAutosaveBeforeItEnds(t *testing.T) {
	t.Parallel()
	v := visitFrom(withSkills(rig.NewHome(t), 2, map[string]string{"note": `{"type":"act","action":"fill","target":{"name":"Note"},"value":"call back"}`}),
		`<input aria-label=Note name=note oninput="fetch('/notes/7', {method: 'PUT', body: new URLSearchParams({note: value})})">`)
	v.Run("approvals", "approve", v.Held(v.skill("note", nil)))
	v.Expect(v.Ask().In("result"), "status", "^completed$")
	v.arrived("PUT /notes/7", 1)
}

func TestARecordingChecksWhatItsWritesShowed(t *testing.T) {
	t.Parallel()
	var mode atomic.Value
	mode.Store("")
	v := visitFrom(rig.NewHome(t, noDefaults), "", rig.Routes{
		"/": func(w http.ResponseWriter, r *http.Request) {
			rig.HTML(`<form method=post action=/orders onsubmit="return `+fmt.Sprint(mode.Load() != "silent")+`"><input name=who aria-label=Name><button>Order</button></form>`)(w, r)
		},
		"/orders": func(w http.ResponseWriter, r *http.Request) {
			if mode.Load() == "closed" {
				rig.HTML(`<h1>Heute geschlossen</h1>`)(w, r)
				return
			}
			http.Redirect(w, r, "/orders/"+fmt.Sprint(len(r.FormValue("who")))+"/receipt?who="+r.FormValue("who"), http.StatusSeeOther)
		},
		"/orders/5/receipt": rig.HTML(`<h1>Order 5</h1><p>Thank you, Alice. Order 5 is on its way.</p>`),
		"/orders/3/receipt": rig.HTML(`<h1>Order 3</h1><p>Thank you, Bob. Order 3 is on its way.</p>`),
	})
	v.OK(v.On("fill", "Name", "Alice"))
	v.OK(v.On("click", "Order", nil))
	recorded := v.Run("skill", "record", v.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string))
	hasAll(t, recorded, `"sends": true`, `"text": "Thank you,"`, `"url": "/receipt"`)
	hasNone(t, recorded, "Alice")
	file := v.Write("order.json", recorded)
	testkit.Must(t, v.Session.Close())
	hasAll(t, v.Run("skill", "run", file, "name=Bob"), `"status":"completed"`)
	mode.Store("closed")
	refused(v.Home, "step 4", "skill", "run", file, "name=Bob")
	mode.Store("silent")
	refused(v.Home, "the page sent none", "skill", "run", file, "name=Bob")
	v.arrived("POST /orders", 3)
}
