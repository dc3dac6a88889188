package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func (v browsing) extract(rule string) rig.Reply {
	v.T.Helper()
	return v.Call("extract", obj{"inline": json.RawMessage(rule)})
}

// gave fails the test unless the reply's result is exactly some JSON.
func (v browsing) gave(r rig.Reply, want string) rig.Reply {
	v.T.Helper()
	var reply struct{ Result json.RawMessage }
	if err := json.Unmarshal([]byte(r.Text), &reply); err != nil || string(reply.Result) != want {
		v.T.Errorf("want the result %s in\n%.2000s", want, r.Text)
	}
	return r
}

const catalogue = `<title>Tools</title><meta name=description content="All our tools"><h1> Hand  tools </h1><h2>In <b>stock</b></h2>
	<ul><li data-sku=A1><a href="/saw?x=1">Saw</a> <i>$12.50</i><li data-sku=B2><a href=/awl>Awl</a><li><span>Adze</span> <i>$30</i></ul>
	<input id=q value=old><script>q.value = 'new'</script>`

func TestExtractModesAndBuiltIns(t *testing.T) {
	v := visit(t, catalogue)
	for name, want := range map[string]string{
		"page_title": `"Tools"`, "meta_description": `"All our tools"`,
		"all_links": `[{"text":"Saw","href":"/saw?x=1"},{"text":"Awl","href":"/awl"}]`,
		"headings":  `[{"level":"H1","text":"Hand tools"},{"level":"H2","text":"In stock"}]`,
	} {
		r := v.Expect(v.gave(v.Call("extract", obj{"rule_name": name}), want), "rule", "^"+name+"$")
		if !strings.Contains(r.Text, `"security_flags":[]`) || r.Fields["untrusted_content"] != true || r.Fields["errors"] != nil || r.Fields["script"] != nil {
			t.Error(r.Text)
		}
	}
	v.gave(v.extract(`{"selector":"h1","attribute":"textContent"}`), `" Hand  tools "`)
	v.gave(v.extract(`{"selector":"#q","attribute":"value"}`), `"new"`)
	v.gave(v.extract(`{"selector":"ul","attribute":"text"}`), `"Saw $12.50\nAwl\nAdze $30"`)
	r := v.gave(v.extract(`{"items":{"selector":"li","fields":{"all":"&","img":"img","price":"i","sku":"@data-sku"}}}`),
		`[{"all":"Saw $12.50","img":null,"price":"$12.50","sku":"A1"},{"all":"Awl","img":null,"price":null,"sku":"B2"},{"all":"Adze $30","img":null,"price":"$30","sku":null}]`)
	v.Expect(r.In("errors"), "sku", `^AttributeNotFound: .* within 1 of 3 items$`)
	v.Expect(r.In("errors"), "img", `^SelectorNoMatch: .* within all 3 items$`)
	v.Expect(v.gave(v.extract(`{"selector":"dl","fields":{"a":"&"}}`), `[]`).In("errors"), "$selector", `^SelectorNoMatch: `)
	v.Expect(v.gave(v.extract(`{"selector":"h1","attribute":"lang"}`), `null`).In("errors"), "$selector", `^AttributeNotFound: `)
	v.Expect(v.Call("extract", obj{"rule_name": "headings", "debug": true}), "script", `(?s)function.*h1,h2`)

	v.Fails(v.extract(`{"selector":"dl","fields":{"a":"');fetch('/ran');('"}}`), "invalid_arguments", `"ScriptEvalError: `)
	v.gave(v.extract(`{"selector":"[title=\"');fetch('/ran');('\"]"}`), `null`)
	v.Fails(v.extract(`{"selector":"li","fields":{"a":"@"}}`), "invalid_arguments", `fields.*expected a CSS selector`)
	v.Fails(v.Call("extract", obj{"rule_name": "nope"}), "unknown_rule", "all_links")
	v.Fails(v.Call("extract", obj{}), "invalid_arguments", "exactly one")
	v.arrived("GET /ran", 0)
}

func TestExtractRulesFromFiles(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Config("[extract]\nfiles = [\"first_link.json\", \"shop.json\"]")
	home.Write("config/dragon-head/first_link.json", "\ufeff{\"selector\": \"a\",\r\n\"attribute\": \"href\"}\r\n")
	home.Write("config/dragon-head/shop.json", `{"skus": {"selector": "[data-sku]", "fields": {"sku": "@data-sku"}}}`)
	v := visitFrom(home, catalogue)
	v.gave(v.Call("extract", obj{"rule_name": "first_link"}), `"/saw?x=1"`)
	v.gave(v.Call("extract", obj{"rule_name": "skus"}), `[{"sku":"A1"},{"sku":"B2"}]`)

	home.Write("config/dragon-head/shop.json", `{"skus": {"selektor": "li"}}`)
	if err := home.Command("--self-test").Run(); err == nil {
		t.Error("the self-test passed with a broken rule")
	}
}

func TestExtractATable(t *testing.T) {
	v := visit(t, `<div id=wrap><table><thead><tr><th rowspan=2><th colspan=2>Price<th rowspan=2>Note<th rowspan=2>Note<tr><th>Net<th>Gross</thead>
		<tr><th rowspan=2>Saw<td>10<td>12<td colspan=2>Sharp<tr hidden><td>Gone<tr><td>9<td style="display:none">Gone<td>11<td><table><tr><td>Inner</table></table></div>
		<div role=grid><div role=row><b role=columnheader>kim@example.com</b></div><div role=row><b role=gridcell>Owner</b></div></div>`)
	v.gave(v.extract(`{"table":"#wrap"}`), `[{"column_1":"Saw","Price / Net":"10","Price / Gross":"12","Note":"Sharp","Note_2":"Sharp"},`+
		`{"column_1":"Saw","Price / Net":"9","Price / Gross":"11","Note":"Inner","Note_2":null}]`)
	v.gave(v.extract(`{"table":"[role=grid]"}`), `[{"[EMAIL_1]":"Owner"}]`)
	v.Expect(v.gave(v.extract(`{"table":"b"}`), `[]`).In("errors"), "$selector", "no table")
}

func TestExtractGivesOnlyTextThatShows(t *testing.T) {
	v := visit(t, `<p class=a hidden>Ghost</p><div class=a>One <span hidden>Ghost</span><span style="color:#fff">Ghost</span><span style="opacity:0">Ghost</span>
		<span style="position:absolute;left:-9999px">Ghost</span><span style="font-size:0">Ghost</span>two&#xE0041;<script>'Ghost'</script>
		<details><summary>Three</summary>Ghost<p>Ghost</p></details></div><div style="opacity:0"><p id=deep>Ghost</div>
		<p id=host></p><iframe srcdoc="<h3>Framed</h3>"></iframe><script>host.attachShadow({mode:'closed'}).innerHTML='<em>Shadowed</em>'</script>`)
	v.gave(v.extract(`{"selector":".a"}`), `"One two\nThree"`)
	v.Expect(v.gave(v.extract(`{"selector":"#deep"}`), `null`).In("errors"), "$selector", "^NotVisible: ")
	v.gave(v.extract(`{"selector":"#deep","attribute":"textContent"}`), `"Ghost"`)
	v.gave(v.extract(`{"selector":"em"}`), `"Shadowed"`)
	v.gave(v.extract(`{"selector":"h3"}`), `"Framed"`)
}

func TestExtractPagesGiveEachItemOnce(t *testing.T) {
	v := visit(t, `<button onclick="document.querySelector('li').remove()">Drop</button><ul>`+rows(3000, `<li>Größe %d`)+`</ul>`)
	r := v.Call("extract", obj{"inline": obj{"selector": "li", "fields": obj{"t": "&"}}, "budget": 100})
	if len(r.Text) > 700 || r.Str("left") == "" {
		t.Errorf("a budget of 100 gave %s", r.Text)
	}
	v.Click("Drop")
	items := r.List("result")
	for r.Str("next_cursor") != "" {
		r = v.Call("extract", obj{"cursor": r.Str("next_cursor"), "budget": 5000})
		items = append(items, r.List("result")...)
	}
	if len(items) != 3000 {
		t.Fatalf("%d items", len(items))
	}
	for i, item := range items {
		if item["t"] != fmt.Sprint("Größe ", i+1) {
			t.Fatalf("item %d is %v", i+1, item)
		}
	}
	r = v.Call("extract", obj{"inline": obj{"selector": "ul"}, "budget": 1000})
	text := r.Str("result")
	for ; r.Str("next_cursor") != ""; text += r.Str("result") {
		r = v.Call("extract", obj{"cursor": r.Str("next_cursor"), "budget": 3000})
	}
	if "Größe 1\n"+text+"\n" != rows(3000, "Größe %d\n") {
		t.Errorf("the parts of one long value do not add up to it: %.200q", text)
	}
	v.Expect(v.Call("extract", obj{"inline": obj{"selector": "ul", "fields": obj{"t": "&"}}, "budget": 100}), "warning", "comes in parts")
	v.Fails(v.Call("extract", obj{"cursor": "x99.0.0"}), "stale_cursor", "again")
}

func TestExtractKeepsSecrets(t *testing.T) {
	v := visit(t, `<input type=password id=p value=first-canary><input type=password hidden value=unseen-canary><input type=hidden name=ref value=ref-canary>
		<label>CVC <input id=c value=737></label><meta name=csrf-token content=meta-canary><b data-api-key=attr-canary>ref</b>
		<a href="/in?token=url-canary">unseen-canary</a><table><tr><th>Password<tr><td>cell-canary</table><script>p.value = 'live-canary'</script>`)
	r := v.extract(`{"selector":"input","fields":{"a":"@value","b":"@VALUE","c":"&"}}`)
	if len(r.List("result")) != 4 || strings.Count(r.Text, "[SECRET") != 8 {
		t.Error(r.Text)
	}
	for _, rule := range []string{`{"selector":"meta","attribute":"content"}`, `{"selector":"b","attribute":"data-api-key"}`, `{"selector":"a","attribute":"href"}`,
		`{"selector":"a"}`, `{"table":"table"}`, `{"selector":"script","attribute":"textContent"}`} {
		if r := v.extract(rule); !strings.Contains(r.Text, "[SECRET_") || strings.Contains(r.Text, "canary") {
			t.Errorf("%s gave %s", rule, r.Text)
		}
	}
}
