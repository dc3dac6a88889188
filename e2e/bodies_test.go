package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const bodyHelpers = `<script>
	const json = '{"amount": 900}', xml = '<order><amount>900</amount></order>';
	const packed = (text, format) => new Response(new Blob([text]).stream().pipeThrough(new CompressionStream(format))).arrayBuffer();
	const utf16 = text => new Uint16Array([...text].map(c => c.charCodeAt()));
	const post = (path, body, headers) => fetch(path, {method: 'POST', body, headers, duplex: 'half'}).catch(() => {});
</script>`

func TestABodyIsReadWhateverItsForm(t *testing.T) {
	const amount = `amount = "900"`
	bodies := [][2]string{
		{`xml, {'Content-Type': 'text/xml'}`, amount},
		{`xml, {'Content-Type': 'application/x-www-form-urlencoded'}`, amount},
		{`utf16('\ufeff<?xml version="1.0" encoding="UTF-16"?>' + xml)`, amount},
		{`utf16(json), {'Content-Type': 'application/json; charset=utf-16le'}`, amount},
		{`await packed(json, 'gzip'), {'Content-Encoding': 'gzip'}`, amount},
		{`await packed(xml, 'gzip')`, amount},
		{`await packed(json, 'deflate'), {'Content-Encoding': 'deflate'}`, amount},
		{`await packed(json, 'deflate-raw'), {'Content-Encoding': 'deflate'}`, amount},
		{`new Blob([json], {type: 'image/png'})`, amount},
		{`'DROP TABLE users'`, `body = "DROP TABLE users"`},
	}
	page := bodyHelpers
	for i, body := range bodies {
		page += fmt.Sprintf(`<button id=b%d disabled>Way %c</button><script type=module>const sent = [%s]; b%d.onclick = () => post('/step', ...sent); b%d.disabled = false</script>`, i, 'A'+i, body[0], i, i)
	}
	v := visit(t, page)
	for i, body := range bodies {
		v.OK(v.On("wait", fmt.Sprintf("Way %c", 'A'+i), nil))
		held := v.Expect(v.On("click", fmt.Sprintf("Way %c", 'A'+i), nil), "class", "^grave$")
		hasAll(t, v.Run("approvals", "show", v.Held(held)), body[1])
		v.arrived(payment, i)
		v.approve(held)
		v.arrived(payment, i+1)
	}
}

// Each would be harmless by its path, and as the page's own traffic, if it could be read.
func TestABodyThatCannotBeReadIsNeverHarmless(t *testing.T) {
	bodies := []string{
		`new Uint8Array([11, 2, 128, 113, 61, 49, 3]), {'Content-Encoding': 'br'}`,
		`'q=1', {'Content-Encoding': 'zstd'}`,
		`new Uint8Array([113, 61, 0, 255, 1]), {'Content-Type': 'application/x-www-form-urlencoded'}`,
		`(await packed('q=lamp', 'gzip')).slice(0, 20)`,
		`await packed('q=' + ' '.repeat(17 << 20), 'gzip')`,
		`new Blob(['q=1']).stream()`,
		`'<a><b></a>'`,
	}
	var sends string
	for i, body := range bodies {
		sends += fmt.Sprintf(`post('/%c/' + last, %s);`, 'a'+i, body)
	}
	v := visit(t, bodyHelpers+`<script>async function send(last) { `+sends+` }; send('search')</script><input aria-label=Note oninput="send('analytics')">`)
	waiting := func(n int) {
		testkit.Eventually(t, "all are held", func() bool { return strings.Count(fmt.Sprint(v.Read(obj{}).Fields["unsent"]), "(waits") == n })
	}
	waiting(len(bodies))
	v.OK(v.On("fill", "Note", "private"))
	waiting(2 * len(bodies))
	for i := range bodies {
		v.arrived(fmt.Sprintf("POST /%c/search", 'a'+i), 0)
		v.arrived(fmt.Sprintf("POST /%c/analytics", 'a'+i), 0)
	}
}

func TestAClicksAmountIsSpentOnce(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, noDefaults).Policy(`[{"id": "limit", "on": ["request"], "when": "session.spent + amount > 130.0", "action": "block"}]`)
	v := visitFrom(home, `<button onclick="(async () => { for (const path of ['/check', '/reserve', '/step']) if (!(await fetch(path, {method: 'POST'})).ok) break })()">Pay $60</button>`)
	v.Click("Pay $60")
	v.Click("Pay $60")
	v.stopped(v.On("click", "Pay $60", nil), "limit", "")
	v.arrived(payment, 2)
}
