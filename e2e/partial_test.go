package e2e

import (
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

func TestNothingIsCalledAbsentFromAPageThatWasPartlyRead(t *testing.T) {
	v := visit(t, `<p>Start</p><button>Go</button><div id=deep></div><script>
		let at = deep; for (let i = 0; i < 650; i++) at = at.appendChild(document.createElement('div'));
		at.innerHTML = '<button>Finish</button>'</script>`)
	v.Expect(v.opened, "partial", "missing")
	v.Fails(v.Call("verify", obj{"expected": obj{"contains": "Finish"}}), "partly_read", "may be in the rest")
	v.Fails(v.Act(obj{"action": "click", "target": obj{"name": "Finish"}}), "partly_read", "may be in the rest")
	v.Fails(v.Act(obj{"action": "wait", "value": "Finish", "timeout_ms": 100}), "partly_read", "may be in the rest")
	hasAll(t, v.Call("verify", obj{"expected": obj{"contains": "Start"}}).Text, `"matched":true`)
	hasAll(t, v.Call("verify", obj{"target": obj{"name": "Go"}, "expected": obj{"contains": "Stop"}}).Text, `"matched":false`)
}

func TestAHugeTextGivesItsBeginning(t *testing.T) {
	v := visit(t, "", rig.Routes{"/log": func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/"+r.URL.RawQuery)
		if r.URL.RawQuery == "html" {
			_, _ = io.WriteString(w, "<!doctype html><div><pre>")
		}
		_, _ = io.WriteString(w, "The first line\n"+strings.Repeat(strings.Repeat("all is well ", 8)+"\n", 210_000))
	}})
	for _, kind := range []string{"html", "plain"} {
		v.Expect(v.Open(v.site.URL+"/log?"+kind), "page", "^The first line\nall is well")
	}
	v.Expect(v.Call("get_state", obj{"format": "outline"}), "partial", "8 MB")
}

func TestAHugePreThatIsDataOrCanBeEditedIsLeftAsItIs(t *testing.T) {
	rest := ` id=p>` + strings.Repeat(strings.Repeat("all is well ", 8)+"\n", 11_000) + `</pre><h1 id=h></h1>
		<script>onload = () => { h.textContent = p.childElementCount + ' blocks'; p.remove() }</script>`
	eachPage(t, map[string]string{"hidden": `<pre hidden` + rest, "editable": `<pre contenteditable` + rest}, func(_ *testing.T, v browsing) {
		v.Expect(v.opened, "page", "^# 0 blocks$")
	})
}

func TestAPagesScriptGetsAllOfAHugePre(t *testing.T) {
	text := strings.Repeat(strings.Repeat("all is well ", 8)+"\n", 11_000)
	pages := map[string]string{}
	for name, read := range map[string]string{
		"textContent": "p.textContent", "innerText": "p.innerText", "outerText": "p.outerText", "around": "p.parentNode.innerText",
		"innerHTML": "p.innerHTML", "outerHTML": "p.outerHTML.replace(/<.?pre.*?>/g, '')",
	} {
		pages[name] = `<h1 id=h></h1><div><pre id=p>` + text + `</pre></div>
			<script>onload = () => { const cut = p.childElementCount > 0; h.textContent = cut + ' ' + ` + read + `.length; p.remove() }</script>`
	}
	eachPage(t, pages, func(_ *testing.T, v browsing) {
		v.Expect(v.opened, "page", fmt.Sprintf("^# true %d$", len(text)))
	})
}

func TestAFullPagePictureSaysWhereItIsCut(t *testing.T) {
	const tall = `<div style='height:1800px'>Panel</div>`
	eachPage(t, map[string]string{
		"region": `<body style="margin:0;height:100vh;overflow:hidden;display:flex"><main style="flex:1;overflow:auto">` + tall + `</main>`,
		"frame":  `<iframe srcdoc="` + tall + `"></iframe>`,
		"whole":  tall,
	}, func(t *testing.T, v browsing) {
		for _, args := range []obj{{"full_page": true}, {"save_as": path.Base(t.Name()) + ".pdf"}} {
			if got := v.Call("get_visual", args); strings.Contains(got.Str("warning"), "is cut") == strings.HasSuffix(t.Name(), "whole") {
				t.Errorf("%v gives %s", args, got.Text)
			}
		}
	})
}
