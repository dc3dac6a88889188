package e2e

import (
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// eachPage opens pages one after another in one session, and checks each in a subtest.
func eachPage(t *testing.T, pages map[string]string, check func(t *testing.T, v browsing)) {
	routes := rig.Routes{}
	for name, html := range pages {
		routes["/"+name] = rig.HTML(html)
	}
	v := visit(t, "", routes)
	for name := range pages {
		t.Run(name, func(sub *testing.T) {
			v.T = sub
			defer func() { v.T = t }()
			v.opened = v.Open(v.site.URL + "/" + name)
			check(sub, v)
		})
	}
}

func TestCodeKeepsItsIndentation(t *testing.T) {
	const code = "  if a:\n    # note\n\tb  = 1\nend"
	each := func(open, end string, text func(string) string) (html string) {
		for line := range strings.SplitSeq(code, "\n") {
			html += open + text(line) + end
		}
		return html
	}
	plain := func(line string) string { return line }
	spans := func(line string) string {
		words := strings.TrimLeft(line, " \t")
		return "<span>" + line[:len(line)-len(words)] + "</span><b>" + words + "</b>"
	}
	pages := map[string]string{
		"pre":         "<pre id=c>" + code + "</pre>",
		"pre-wrap":    "<div id=c style=white-space:pre-wrap>" + code + "</div>",
		"highlighted": "<pre id=c><code>" + each("<span>", "\n</span>", spans) + "</code></pre>",
		"boxes":       "<div id=c style=white-space:break-spaces>" + each("<div>", "\n</div>", spans) + "</div>",
		"rows":        "<table id=c>" + each("<tr><td style=white-space:pre>", "</td></tr>\n", spans) + "</table>",
		"in a cell":   "<table><tr><td><pre id=c>" + code + "</pre></table>",
		"in a flex":   "<div style=display:flex><div id=c style=white-space:pre>" + each("<div>", "</div>", plain) + "</div></div>",
		"no-break":    "<p id=c style=font-family:monospace>" + each("\n", "<br>", strings.NewReplacer(" ", "&nbsp;", "\t", "<span style=white-space:pre>\t</span>").Replace) + "</p>",
	}
	for name, html := range pages {
		pages[name] = `<button onclick="out.hidden = false">Show</button><div id=out hidden>` + html + `</div>`
	}
	eachPage(t, pages, func(t *testing.T, v browsing) {
		const shown = "  if a:\n    \\# note\n\tb  = 1\nend"
		if got := v.Click("Show").Str("changes"); got != "+ "+strings.ReplaceAll(shown, "\n", "\n+ ") {
			t.Errorf("the changes are %q", got)
		}
		hasAll(t, outline(v).Str("page"), "]\n"+shown)
		if got := v.extract(`{"selector":"#c"}`).Str("result"); got != code {
			t.Errorf("extract gives %q", got)
		}
	})
}

func TestNumberedAndClickableLinesKeepTheirIndentation(t *testing.T) {
	v := visit(t, `<style>.code{white-space:pre}</style><table><tr><td>1<td class=code>a:<tr><td>2<td class=code><span>    </span><a href=/b>b</a>: 1</table>
		<div class=code><div onclick=1>c:</div><div onclick=1>  d: 2</div></div><pre id=gap><div>e</div><div><br></div><div>  f</div></pre><p>Not&nbsp;&nbsp;code,   this</p>
		<pre>Card  4111  1111  1111  1111</pre>`)
	v.Expect(outline(v), "page", `^1 \| a:\n2 \|     \[\d+ b\]: 1\n\[\d+ clickable c:\]\n  \[\d+ clickable d: 2\]\ne\n  f\nNot code, this\nCard +\[\w+\]$`)
	v.gave(v.extract(`{"selector":"#gap"}`), `"e\n\n  f"`)
}
