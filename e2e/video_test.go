package e2e

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// filmedPage has three bands that paint it, and an address in magenta.
const filmedPage = bands + `<style>button{background:none;color:#0000} p{font:bold 60px sans-serif;margin:0;color:#f0f} html{background:#0f0}</style>
	<button onclick="paint('#00f'); setTimeout(fetch, 3000, '/still-blue')">Blue</button><button onclick="paint('#ff0')">Yellow</button>
	<button onclick="paint('#f00'); setTimeout(() => { paint('#0ff'); document.body.append('Cyan') }, 1500)">Red</button><p>kim@shop.example</p>
	<script>const paint = (colour) => { document.documentElement.style.background = colour }</script>`

// playVideo steps through the page's video, and leaves in `seen` the colours that it shows, in the order of their first showing.
const playVideo = `void (async () => {
	const video = document.querySelector('video'), pen = new OffscreenCanvas(1280, 800).getContext('2d'), colours = new Set();
	for (let at = 0.05; at < video.duration; at += 0.2) {
		await new Promise((done) => { video.onseeked = done; video.currentTime = at });
		pen.drawImage(video, 0, 0);
		const {data} = pen.getImageData(0, 0, 1280, 800), counts = [0, 0, 0, 0, 0, 0, 0, 0];
		for (let i = 0; i < data.length; i += 4) counts[(data[i] > 200) * 4 + (data[i + 1] > 200) * 2 + (data[i + 2] > 200)]++;
		['', 'blue', 'green', 'cyan', 'red', 'magenta', 'yellow'].forEach((name, i) => name && counts[i] > 1500 && colours.add(name));
	}
	window.seen = [...colours].join(' ');
})()`

func TestAVideoIsMaskedAndLeavesOutTakeovers(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).Reviewers("support")
	v := browsing{site: rig.NewSite(t, rig.Routes{"/": rig.HTML(filmedPage)}), Agent: home.Agent()}
	id := v.OK(v.Call("session", obj{"op": "open", "record": true})).Str("session")
	v.Open(v.site.URL + "/")

	address, _ := v.Console()
	support := takeOver(v, t, address, "support")
	support.give(band(1))
	testkit.Eventually(t, "the page has been blue for long enough to be filmed", func() bool { return v.site.Hits("GET /still-blue") > 0 })
	support.give(band(2))
	support.Post(support.path, "order", "hand-back")
	v.awaitHandBack()
	v.Click("Red")
	v.OK(v.Act(obj{"action": "wait", "value": "Cyan"}))

	videos := v.OK(v.Call("session", obj{"op": "close"})).List("videos")
	name := "session-" + id + ".webm"
	if len(videos) != 1 || videos[0]["name"] != name {
		t.Fatalf("close gave the videos %v", videos)
	}
	v.awaitLogged("session.closed", 1)
	hasAll(t, v.logged(), fmt.Sprintf(`{"name":%q,"sha256":"%x"}`, name, sha256.Sum256(v.resource(name))))

	report := func() string { return filepath.Join(v.Dir, strings.TrimSpace(v.Run("audit", "report", id))) }
	auditor := v.Browser()
	auditor.Do(chromedp.Navigate("file://" + report()))
	auditor.Until(`document.querySelector('video').readyState > 1`)
	rig.Get(auditor, chromedp.Evaluate[any](playVideo))
	auditor.Until(`'seen' in window`)
	seen := rig.Get(auditor, chromedp.Evaluate[string]("seen"))
	if seen != "green yellow red cyan" {
		t.Errorf("the video shows %s", seen)
	}

	v.Run("artifacts", "remove", name)
	page := readFile(t, report())
	hasAll(t, page, name+" has been removed")
	lacks(t, "the report", page, "<video")
}
