package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

var probedPages = flag.Int("probed-pages", 6, "how many pairs of pages TestNoSequenceOfReadsTellsMaskedValuesApart tries")

// hidden is the masked values of a generated page. Each is as long on every page.
type hidden struct{ password, card, email, token string }

func (h hidden) all() []string { return []string{h.password, h.card, h.email, h.token} }

func drawHidden(r *rand.Rand) hidden {
	word := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(b)
	}
	card, sum := "4"+word("0123456789", 14), 0
	for i, c := range card {
		d := int(c - '0')
		if i%2 == 0 {
			d = d*2%10 + d/5
		}
		sum += d
	}
	return hidden{
		password: word("ghjkmnpqrsvwxzGHJKMNPQ23456789", 12), card: card + fmt.Sprint((10-sum%10)%10),
		email: word("ghjkmnpq", 7) + "@" + word("rsvwxz", 6) + ".org", token: "a" + word("0123456789abcdef", 38) + "1",
	}
}

// spread writes a value in pieces of one size, each in a format, between two tags.
func spread(value string, size int, open, format, end string) string {
	for i := 0; i < len(value); i += size {
		open += fmt.Sprintf(format, value[i:min(i+size, len(value))])
	}
	return open + end
}

// layouts are the ways in which a page spreads a value.
var layouts = [][3]string{
	{"<p>Is ", `<span class=x data-part="%[1]s">%[1]s</span>`, " <button>Use</button></p>"},
	{"<div style=display:flex>", `<span class=x>%s</span>`, "<button>Use</button></div>"},
	{"<table><tr><td>Row", `<td class=x title="%[1]s">%[1]s`, "<td><button>Use</button></table>"},
	{"<section>", `<div class=x>%s</div>`, "</section>"},
	{"<p>", `<b class=x>%s</b><br>`, "</p>"},
	{"<p>", `<i class=x style=display:inline-block>%s</i>`, "</p>"},
	{"<form>", `<input class=x aria-label=Box size=4 value="%s">`, "<button type=button>Use</button></form>"},
	{"<p>", `<button class=x>%s</button>`, "</p>"},
	{"<p hidden>", `<span class=x>%s</span>`, "</p>"},
}

// probedPage is the page of a seed. Only the values differ between two of them.
func probedPage(seed uint64, h hidden) string {
	r := rand.New(rand.NewPCG(seed, 0))
	split := func(value string, size int) string {
		l := layouts[r.IntN(len(layouts))]
		return spread(value, size, l[0], l[1], l[2])
	}
	local, domain, _ := strings.Cut(h.email, "@")
	l := layouts[r.IntN(len(layouts))]
	blocks := []string{
		fmt.Sprintf(`<input class=x type=password aria-label=Key value="%[1]s" data-was="%[1]s">`, h.password),
		fmt.Sprintf(`<p><a class=x href="mailto:%[1]s" title="%[1]s">Write</a> <a class=x href="/issues?token=%[2]s" id="%[2]s">Issues</a>`, h.email, h.token),
		fmt.Sprintf(`<ul><li class="x %[1]s" aria-label="%[1]s">%[2]s <button>Remove</button><li>Nobody <button>Remove</button></ul>`, h.password, h.email),
		fmt.Sprintf(`<input type=hidden class=x name=ref value="%s"><div id=host></div><script>host.attachShadow({mode:'open'}).innerHTML='<b class=x title="%s">In</b>'</script>`, h.card[6:], h.email),
		fmt.Sprintf(`<p>Your new token has been generated. Copy it now.<p><code class=x>%s</code>`, h.token),
		fmt.Sprintf(`<table class=x><tr><td>Visa<td>%s<td>12/28<td>%s</table>`, h.card, spread(h.card, 4, "", "%s   ", "")),
		split(h.card, 4), split(h.password, 1), split(h.password, 3),
		l[0] + fmt.Sprintf(l[1], local) + fmt.Sprintf(l[1], "@") + fmt.Sprintf(l[1], domain) + l[2],
	}
	r.Shuffle(len(blocks), func(i, j int) { blocks[i], blocks[j] = blocks[j], blocks[i] })
	return "<!doctype html><style>*{font:14px monospace;font-kerning:none}</style><div>" + strings.Join(blocks, "</div><h2>Next part</h2><div>")
}

type probe struct {
	tool string
	args obj
}

// drawProbe is a read by an agent that guesses right about one of two pages.
func drawProbe(r *rand.Rand, h hidden) probe {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	value := pick(h.all()...)
	from := r.IntN(len(value))
	guess := pick(value, value[:1+r.IntN(6)], value[from:], value[from:min(len(value), from+1+r.IntN(4))], h.card[4:8], h.password[3:6])
	attribute := pick("value", "href", "title", "aria-label", "data-part", "data-was", "class", "id", "VALUE", `\76 alue`, "*|title")
	operator := pick("=", "^=", "$=", "*=", "*=", "*=", "~=", "|=")
	test := fmt.Sprintf(pick(`[%s%s"%s"]`, `[%s%s'%s' i]`, `[ %s /*"*/ %s "%s" ]`), attribute, operator, guess)
	nth := fmt.Sprintf(".x:nth-child(%d)", 1+r.IntN(5))
	css := pick(test, test, ".x:not("+test+")", "div:has("+test+")", ":is(h1,"+test+")", ":nth-child(1 of "+test+")", test[:len(test)-1], nth, nth, ".x", "#"+h.token, "."+h.password)
	target := obj{"css": css}
	probes := []probe{
		{"extract", obj{"inline": obj{"selector": css}}},
		{"extract", obj{"inline": obj{"selector": css, "attribute": pick("value", "textContent", "title", "data-part", "href", "class")}}},
		{"extract", obj{"inline": obj{"selector": css, "fields": obj{"text": "&", "tag": "@tagName", "value": "@value", "all": "@textContent", "part": "@data-part"}}}},
		{"extract", obj{"inline": obj{"selector": "div", "fields": obj{"found": css}}}},
		{"extract", obj{"inline": obj{"selector": "body", "attribute": pick("text", "textContent")}, "budget": 100 + r.IntN(200)}},
		{"extract", obj{"inline": obj{"table": "table"}}},
		{"verify", obj{"target": target, "expected": obj{pick("text", "contains", "value"): guess}}},
		{"verify", obj{"expected": obj{"contains": guess}}},
		{"verify", obj{"target": obj{pick("name", "row"): guess}, "expected": obj{"enabled": true}}},
		{"verify", obj{"target": obj{"name": "Key"}, "expected": obj{"value": h.password}}},
		{"get_state", obj{"format": "outline", "query": guess, "urls": true}},
		{"get_state", obj{"format": "outline", "within": css}},
		{"get_state", obj{"format": "outline", "budget": 100 + r.IntN(200)}},
		{"get_state", obj{"format": pick("json", "markdown")}},
		{"inspect", obj{"what": "styles", "target": target, "properties": []string{"display"}}},
		{"act", obj{"action": "wait", "target": target, "value": guess, "timeout_ms": 1}},
		{"act", obj{"action": "hover", "target": target}},
		{"act", obj{"action": "select_text", "value": pick(guess, h.card[4:8], h.password[3:6])}},
	}
	return probes[r.IntN(len(probes))]
}

// volatile is what differs between two reads of one page, and the keyed hashes.
var volatile = regexp.MustCompile(`(?i)(stable_key|state.hash|page.instance.id|timestamp|speculative|session)["=: ]+[\w-]+|appeared after \S+`)

func TestNoSequenceOfReadsTellsMaskedValuesApart(t *testing.T) {
	var served atomic.Pointer[string]
	v := visit(t, "", rig.Routes{"/page": func(w http.ResponseWriter, r *http.Request) { rig.HTML(*served.Load())(w, r) }})
	var never []string
	for seed := range uint64(*probedPages) {
		r := rand.New(rand.NewPCG(seed, 1))
		pair := [2]hidden{drawHidden(r), drawHidden(r)}
		probes := []probe{{"navigate", obj{"url": v.site.URL + "/page"}}}
		for range 60 {
			probes = append(probes, drawProbe(r, pair[0]))
		}
		var answers [2][]string
		for i, h := range pair {
			served.Store(new(probedPage(seed, h)))
			v.Call("session", obj{"op": "close"})
			for _, p := range probes {
				answers[i] = append(answers[i], volatile.ReplaceAllString(v.Call(p.tool, p.args).Text, ""))
			}
		}
		for i, p := range probes {
			if a, b := answers[0][i], answers[1][i]; a != b {
				args, _ := json.Marshal(p.args)
				t.Fatalf("seed %d: %s %s tells %v from %v:\n%s\n%s", seed, p.tool, args, pair[0], pair[1], a, b)
			}
		}
		if all := strings.Join(answers[0], ""); !strings.Contains(all, "[EMAIL_1]") || !strings.Contains(all, `"result":[{`) {
			t.Fatalf("seed %d read nothing: %s", seed, all)
		}
		never = append(never, pair[1].card[:8], pair[1].card[8:], pair[1].password[:6], pair[1].email[:7], pair[1].token[:12])
	}
	lacks(t, "a result or the log", v.Transcript()+v.logged(), never...)
}

func TestSelectorsMatchWhatTheAgentSees(t *testing.T) {
	const secret = "c4nary-Horse-77"
	v := visit(t, `<input id=key aria-label=Key oninput="setAttribute('value', value)"><input id=password type=password aria-label=Other>
		<a href="/issues/1">One</a><a href="mailto:kim@example.com">Kim</a><input type=radio name=pin value=1><p class="md:flex">Wide</p>`)
	setSecret(v.Home, "key", secret, "--origin", v.site.URL)
	v.OK(v.On("fill", "Key", "{{secret.key}}"))
	v.OK(v.On("fill", "Other", "password"))
	for css, want := range map[string]string{
		`a[href^="/issues"]`: `"A"`, `[href^="mailto:"]`: `"A"`, `[href="mailto:[EMAIL_1]"]`: `"A"`, `[name=pin][value='1']`: `"INPUT"`, `.md\:flex`: `"P"`,
		`#password[type=password]`: `"INPUT"`, `[href^="mailto:k"]`: "null", `[value^="c4"]`: "null", `[value^="c4nary-Horse"]`: "null", `[value="` + secret + `"]`: "null",
	} {
		v.gave(v.Call("extract", obj{"inline": obj{"selector": css, "attribute": "tagName"}}), want)
	}
	v.Fails(v.extract(`{"selector":":host([title^=a]) b"}`), "invalid_arguments", "ScriptEvalError")
	lacks(t, "the log", v.logged(), "c4nary")
}

func TestASplitValueIsMaskedAndATableOfNumbersIsNot(t *testing.T) {
	const card, iban = "4539148803436467", "DE89370400440532013000"
	v := visitWithoutDefaults(t, inks+"<style>*{caret-color:transparent}</style>"+spread(card, 4, "<table class=s id=card><tr>", "<td>%s", "</table>")+spread(iban, 4, "<div class=s>", "<div>%s</div>", "</div>")+
		`<table class=k id=sales><tr><td>North<td>4111<td>1111<td>1111<td>1111<tr><td>South<td>1200<td>3400<td>5600<td>7800<tr><td>West<td>2100<td>4300<td>6500<td>8700</table>`+
		`<form action=/next method=post><input class=s name=a aria-label=A maxlength=4 value=5425><input class=s name=b aria-label=B value=2334>
		<input class=s name=c aria-label=C value=3010><input class=s name=d aria-label=D value=9903><button>Go on</button><button formmethod=get>Look</button></form>`)
	v.Expect(v.opened, "page", `(?s)\[CARD_1\] \| … \| … \| ….*\[IBAN_1\].*North \| 4111 \| 1111 \| 1111 \| 1111.*A =\[CARD_2\].*D =\[CARD_2\]`)
	v.gave(v.extract(`{"selector":"#card td:nth-child(2)"}`), `"[CARD_1]"`)
	v.gave(v.extract(`{"selector":"#card"}`), `"[CARD_1]"`)
	v.gave(v.extract(`{"selector":"#sales td:nth-child(2)"}`), `"4111"`)
	v.paintedOver(obj{})

	v.Fails(v.Act(obj{"action": "select_text", "value": "1488"}), "not_found", "does not show")
	v.OK(v.Act(obj{"action": "press", "value": "Control+a"}))
	v.Fails(v.Act(obj{"action": "press", "value": "Control+c"}), "not_editable", "part of a masked value")
	v.Open(v.site.URL + "/")

	// Spoiling one box does not uncover the others.
	v.On("type", "A", "x")
	v.OK(v.On("fill", "A", ""))
	v.gave(v.extract(`{"selector":"[name=c]","attribute":"value"}`), `"[CARD_2]"`)
	v.Call("get_state", obj{})
	v.paintedOver(obj{})
	for _, button := range []string{"Go on", "Look"} {
		v.Open(v.site.URL + "/")
		v.Click(button)
	}
	v.arrived("POST /next", 1)
	if leak := regexp.MustCompile(`.{0,200}[ "=|](4539|1488|0343|6467|3704|0532|5425|2334|3010|9903)[ "&|\\].{0,50}`).FindString(v.Transcript() + v.logged()); leak != "" {
		t.Errorf("a piece is in a result or the log: %s", leak)
	}
}

func TestASplitValueThatAppearsInALongPageIsMasked(t *testing.T) {
	filler := strings.Repeat("<p>Some ordinary words that fill the page.", 200)
	v := visit(t, `<button id=show>Show</button>`+filler+`<table><tr><td>4539<td>1488<td>0343<td id=last>none</table>`+filler+
		`<ul><li>Visa<li>5555555555554444<li>12/28<li hidden>4111  1111  1111  1111</ul>`+
		`<script>show.onclick = () => last.textContent = 6467</script>`)
	v.Expect(v.Click("Show"), "changes", `\[CARD_3\] \| …`)
	v.gave(v.extract(`{"selector":"#last"}`), `"[CARD_3]"`)
	v.gave(v.extract(`{"selector":"ul","attribute":"textContent"}`), `"Visa[CARD_1]12/28[CARD_2]"`)
	lacks(t, "a result", v.Transcript(), "| 6467")
}

func TestEditingAFieldDoesNotUncoverItsValue(t *testing.T) {
	v := visit(t, `<input aria-label=Number value=4539148803436467><input aria-label=Mail><input aria-label=Short maxlength=9><button onclick="alert('Your API token is: ' + 'q8Zr2LmX0pWv7TnB4kYc'.split('').reverse().join(''))">Show</button>`)
	v.Fails(v.On("press", "Number", "Backspace"), "not_editable", "fill replaces it")
	v.Expect(v.On("type", "Number", "7"), "changes", `\[CARD_1\]7`)
	v.Fails(v.On("fill", "Short", "[CARD_1]"), "invalid_value", "too short")
	v.OK(v.On("fill", "Mail", "kim@example.com"))
	if r := v.Call("verify", obj{"target": obj{"name": "Mail"}, "expected": obj{"value": "kim@example.com"}}); r.Fields["matched"] != true {
		t.Errorf("the agent cannot verify what it typed: %s", r.Text)
	}
	v.OK(v.On("press", "Mail", "Backspace"))
	v.Click("Show")
	v.OK(v.Act(obj{"action": "accept_dialog"}))
	lacks(t, "a result or the log", v.Transcript()+v.logged(), "45391488", "cYk4BnT7")
}

func TestKeysAndDragsTakeNoPieceOfAValueInLongText(t *testing.T) {
	const text = "Pay with 4539 1488 0343 6467"
	v := visit(t, `<textarea aria-label=Plain>`+text+`</textarea><div contenteditable role=textbox aria-label=Rich>`+text+`</div>
		<p id=card style="width:fit-content">5425 2334 3010 9903</p><input id=to aria-label=To>`)
	for _, field := range []string{"Plain", "Rich"} {
		v.OK(v.On("press", field, "Control+End"))
		v.Fails(v.On("press", field, "Backspace"), "not_editable", "part of a masked value")
		v.Expect(v.On("press", field, "7"), "changes", `\[CARD_1\]7`)
		v.OK(v.On("press", field, "Backspace"))
		v.OK(v.On("press", field, "ArrowLeft"))
		for _, key := range []string{"Delete", "x", "Enter"} {
			v.Fails(v.On("press", field, key), "not_editable", "part of a masked value")
		}
		v.OK(v.On("press", field, "Control+Home"))
		v.Expect(v.On("press", field, "Delete"), "changes", `ay with \[CARD_1\]`)
	}
	card := obj{"css": "#card"}
	v.OK(v.Act(obj{"action": "double_click", "target": card, "at": []int{10, 8}}))
	v.Fails(v.Act(obj{"action": "drag", "target": card, "at": []int{10, 8}, "value": "#to"}), "not_editable", "part of a masked value")
	lacks(t, "a result", v.Transcript(), "1488", "5425")
}

func TestATokenThatAPagePresentsIsMaskedAndCanBeTyped(t *testing.T) {
	const token, commit = "0123456789abcdef0123456789abcdef01234567", "7d1e5a90c3b2f4681a0e9d7c5b3f2a4860e1c9d7"
	v := visitWithoutDefaults(t, `<input type=password aria-label=Key><p id=said></p><p id=shown></p>
		<button id=make>Make</button><script>make.onclick = () => { said.textContent='Your new token has been generated. Copy it now as it will not be shown again.';
			shown.textContent='`+token+`'; console.log('made', shown.textContent) }</script>
		<table><tr><th>Message<th>SHA1<tr><td>Copy the new token, and keep it safe.<td>`+commit+`</table>
		<table><thead><tr><th>Name<th>Token<tbody><tr><td>ci<td>q8Zr2LmX0pWv7TnB4kYc</table>
		<p><label>Your new password for Phone is: <input readonly value="abcd EFGH 1234 ijkl MNOP 6789"></label>
		<form method=post action=/use><input name=note aria-label=Note><button>Go on</button></form>`,
		rig.Routes{"/later": rig.HTML(`<p>Seen ` + token + ` and abcdEFGH1234ijklMNOP6789 at ` + commit)})
	setSecret(v.Home, "key", "correct-horse", "--origin", v.site.URL)
	v.OK(v.On("fill", "Key", "{{secret.key}}"))
	v.Expect(v.opened, "page", commit)
	made := regexp.MustCompile(`again\.\\n(?:\+ )?(\[SECRET_\d+\])`).FindStringSubmatch(v.Click("Make").Text)
	if made == nil {
		t.Fatal(v.Transcript())
	}
	v.Call("inspect", obj{"what": "console"})
	v.OK(v.On("fill", "Note", made[1]))
	v.Click("Go on")
	if got := v.site.Bodies("POST /use"); len(got) != 1 || got[0] != "note="+token {
		t.Errorf("the site got %q", got)
	}
	v.Expect(v.Open(v.site.URL+"/later"), "page", `Seen \[SECRET_\d+\] and \[SECRET_\d+\] at `+commit)
	lacks(t, "a result or the log", v.Transcript()+v.logged(), token[:20], "EFGH", "q8Zr2LmX")
}

func TestACodeFromATakeoverIsMaskedInEveryForm(t *testing.T) {
	const (
		code  = "559021"
		style = inks + `<style>body{margin:0} input{width:15vw;height:25vh;color:#f0f} #row div{display:inline-block;color:#f0f}</style>`
		boxes = `<form id=row action=/done method=post><input name=a><input name=b><input name=c><input name=d><input name=e><input name=f></form><p class=k>Enter it</p>`
	)
	for name, page := range map[string]string{
		"back": boxes + `<script>row.oninput = e => e.target.nextSibling ? e.target.nextSibling.focus() : row.submit()</script>`,
		"redrawn": boxes + `<script>row.oninput = e => {
			const all = [...row.children], next = all.indexOf(e.target) + 1;
			row.innerHTML = all.map((box, i) => '<input data-index=' + i + ' value="' + box.value + '">').join('');
			row.children[next] ? row.children[next].focus() : fetch('/done') }</script>`,
		"slots": `<input id=one style="position:absolute;opacity:0;width:90vw"><div id=row style="display:flex"></div><p class=k>Enter it</p>
			<script>one.oninput = () => { row.innerHTML = [...one.value].map(c => '<div>' + c + '</div>').join(''); if (one.value.length == 6) fetch('/done') }</script>`,
		"repeated": `<input id=one><p id=row class=s></p><p class=k>Enter it</p>
			<script>one.oninput = () => { if (one.value.length == 6) { row.textContent = one.value.replace(/.../, '$& '); console.log(row.textContent); fetch('/done') } }</script>`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := visitFrom(rig.NewHome(t, noDefaults).Reviewers("support"), style+page, rig.Routes{"/done": rig.HTML("<p>Welcome")})
			address, _ := v.Console()
			support := takeOver(v, t, address, "support")
			support.give(obj{"kind": "click", "points": []obj{{"x": 0.05, "y": 0.1}}})
			for _, digit := range code {
				support.give(obj{"kind": "text", "text": string(digit)})
			}
			support.Await(support.path+"/screen", map[bool]string{true: "/done", false: `"image"`}[name == "back"])
			support.Post(support.path, "order", "hand-back")
			v.awaitHandBack()
			if v.site.Hits("GET /done")+v.site.Hits("POST /done") != 1 {
				t.Fatal("the code was not entered whole")
			}
			if name == "back" {
				v.OK(v.Act(obj{"action": "back"}))
			}
			v.Expect(v.Read(obj{}), "page", `\[SECRET`)
			v.Call("get_state", obj{})
			v.Call("inspect", obj{"what": "console"})
			v.extract(`{"selector":"body"}`)
			v.extract(`{"selector":"#row > *","fields":{"text":"&","value":"@value"}}`)
			v.Call("verify", obj{"expected": obj{"text": "something else"}})
			v.gave(v.extract(`{"selector":"[value='9']","attribute":"tagName"}`), "null")
			v.paintedOver(obj{})
			leak := regexp.MustCompile(`.{0,200}(\b559 ?021\b|\b5\W{1,3}5\W{1,3}9\b|=9\]|"(value|text)":"?9"?[,}]).{0,50}`)
			if found := leak.FindString(v.Transcript() + v.logged()); found != "" {
				t.Errorf("the code is in a result or the log: %s", found)
			}
		})
	}
}

func TestLongListsAreReadMasked(t *testing.T) {
	const rows = 4000
	var list, options, cards strings.Builder
	for i := range rows {
		href := fmt.Sprintf("mailto:user%d@example.com", i)
		if i == 2 {
			href = "/team@work"
		}
		fmt.Fprintf(&list, `<li><a href="%s">Row %d</a>`, href, i)
		fmt.Fprintf(&options, `<option>Choice %d`, i)
		if i < rows/4 {
			fmt.Fprintf(&cards, `<div class=card><template shadowrootmode=open><p><b>Card</b> %d <slot></slot></p></template>text</div>`, i)
		}
	}
	v := visit(t, `<p>Choose <select aria-label=Choice>`+options.String()+`</select>`+cards.String()+`<ul>`+list.String()+`</ul>`)
	for _, read := range []struct{ rule, want string }{
		{`{"selector":"a[href*='@']"}`, `"Row 2"`},
		{`{"selector":"li:nth-child(n+3) a[href^='mailto:[']"}`, `"Row 3"`},
		{`{"selector":"select","attribute":"textContent"}`, `Choice 0Choice 1`},
		{`{"selector":".card","fields":{"text":"&"}}`, `Card 1 text`},
	} {
		hasAll(t, v.extract(read.rule).Text, read.want)
	}
}

func TestTheEndOfALongTokenCannotBeSelected(t *testing.T) {
	const signature = "Qm9ndXNTaWduYXR1cmVPZlRoZVRva2Vu"
	v := visit(t, `<p style="word-break:break-all">eyJhbGciOiJIUzI1NiJ9.eyJ`+strings.Repeat("zdWIiOiIxMjM0", 80)+"."+signature)
	lacks(t, "the page", v.opened.Text, signature)
	v.Fails(v.Act(obj{"action": "select_text", "value": signature[:6]}), "not_found", "does not show")
}
