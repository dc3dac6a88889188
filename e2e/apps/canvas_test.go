//go:build apps

package apps

import (
	"strconv"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// The page judges the drawing by its pixels, so a stroke beside the right place shows.
func TestAStrokeIsDrawnAndASeatChosenOnACanvas(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<h1>Choose a seat, and sign</h1><div style="height:1200px"></div><canvas id=c width=500 height=200></canvas><p id=out></p><script>
		const g = c.getContext('2d'), inked = (x, y) => g.getImageData(x, y, 1, 1).data[3] > 0; g.lineWidth = 4;
		c.onpointerdown = e => { g.beginPath(); g.moveTo(e.offsetX, e.offsetY) };
		c.onpointermove = e => { if (e.buttons) { g.lineTo(e.offsetX, e.offsetY); g.stroke() } };
		c.onpointerup = e => out.textContent = e.offsetY < 100 ? 'Seat ' + 'ABCDE'[e.offsetX / 100 | 0] : 'Signed ' + [inked(52, 150), inked(250, 150), inked(448, 150), inked(250, 160)]</script>`)})
	a := newReader(t)
	a.call("navigate", obj{"url": site.URL})
	width, _ := strconv.Atoi(a.sees(`canvas \(hint: (\d+)x200\)`)[1]) // digits
	seat, stroke := a.step("click", "clickable canvas"), a.step("drag", "clickable canvas")
	seat["at"], stroke["at"], stroke["to"] = []int{width * 3 / 10, 50}, []int{50, 150}, []int{width - 50, 150}
	a.Expect(a.act(seat), "changes", "Seat B")
	a.Expect(a.act(stroke), "changes", "Signed true,true,true,false")
}
