package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// inks draws what must be painted over in magenta, and what must stay in green.
const inks = `<style>body{font:20px sans-serif} .s,.s::placeholder,.s::after{color:#f0f;font-size:20px} .k{color:#0f0}</style>`

type shot struct {
	rig.Reply
	image.Image
}

// shoot calls get_visual, and checks what holds for every picture. The test's artifacts keep it.
func (v browsing) shoot(args obj) shot {
	v.T.Helper()
	r := v.Call("get_visual", args)
	content, ok := r.Content[len(r.Content)-1].(*mcp.ImageContent)
	if !ok {
		v.T.Fatalf("no picture: %s", r.Text)
	}
	img, err := png.Decode(bytes.NewReader(content.Data))
	testkit.Must(v.T, err)
	digest := fmt.Sprintf("%x", sha256.Sum256(content.Data))
	testkit.Must(v.T, os.WriteFile(filepath.Join(v.T.ArtifactDir(), digest[:8]+".png"), content.Data, 0o600))
	if size := img.Bounds().Size(); max(size.X, size.Y) > 2000 || len(content.Data) > 8<<20 || r.Str("image_sha256") != digest || r.StructuredContent != nil {
		v.T.Fatalf("a picture of %v in %d bytes: %s", size, len(content.Data), r.Text)
	}
	return shot{r, img}
}

func (s shot) count(matches func(r, g, b int) bool) (n int) {
	for y := range s.Bounds().Dy() {
		for x := range s.Bounds().Dx() {
			if r, g, b, _ := s.At(x, y).RGBA(); matches(int(r>>8), int(g>>8), int(b>>8)) {
				n++
			}
		}
	}
	return n
}

func (s shot) magenta() int {
	return s.count(func(r, g, b int) bool { return r > 240 && b > 240 && g < 200 })
}

func (s shot) green() int {
	return s.count(func(r, g, b int) bool { return g > 240 && r < 200 && b < 200 })
}

// paintedOver fails the test unless a clean picture has none of the magenta and some of the green.
func (v browsing) paintedOver(args obj) shot {
	v.T.Helper()
	args["mode"] = "clean"
	s := v.shoot(args)
	if s.magenta() > 0 || s.green() == 0 {
		v.T.Errorf("%v: %d pixels show that must not, and %d that must: %s", args, s.magenta(), s.green(), s.Text)
	}
	return s
}

func TestMarksAreDrawnForTheControlsInThePicture(t *testing.T) {
	v := visit(t, `<h1>Shop</h1><p><button>Save</button><button>Undo</button> <a href=/a>Help</a> <input aria-label=Note></p>
		<div style="height:40px;overflow:auto"><p style="height:90px"></p><button>Scrolled away</button></div>
		<p style="position:relative"><button>Covered</button><span style="position:absolute;inset:-9px;background:#eee">Banner</span></p>
		<iframe srcdoc="<button>Framed</button>"></iframe><p style="margin-top:1500px"><button>Below</button>
		<script>new MutationObserver(() => fetch('/touched')).observe(document.body, {subtree:true, childList:true, attributes:true})</script>`)
	names := map[any]string{}
	for _, el := range v.Elements(obj{}) {
		names[el["stable_key"]], _ = el["name"].(string)
	}
	marked := func(s shot) string {
		var list []string
		for _, m := range s.List("marks") {
			list = append(list, names[m["stable_key"]])
		}
		return strings.Join(slices.DeleteFunc(list, func(name string) bool { return name == "div" }), ",")
	}
	before := v.site.Hits("GET /touched")
	som, clean := v.shoot(obj{"viewport": "full"}), v.shoot(obj{"mode": "clean"})
	if got := marked(som); got != "Save,Undo,Help,Note,Framed" || !strings.Contains(clean.Text, `"marks":[]`) {
		t.Errorf("marked %s; clean gave %s", got, clean.Text)
	}
	for _, m := range som.List("marks") {
		box, _ := m["bbox"].([]any)
		x, _ := box[0].(float64)
		y, _ := box[1].(float64)
		if som.At(int(x), int(y)+5) == clean.At(int(x), int(y)+5) {
			t.Errorf("no outline at %v", m)
		}
	}
	if got := marked(v.shoot(obj{"full_page": true})); !strings.HasSuffix(got, "Framed,Below") {
		t.Errorf("the full page has marks on %s", got)
	}
	if one := v.shoot(obj{"target": obj{"name": "Below"}}); marked(one) != "Below" || one.Bounds().Dx() > 120 {
		t.Errorf("one element gave %v with %s", one.Bounds(), one.Text)
	}
	v.Fails(v.Call("get_visual", obj{"target": obj{"name": "Scrolled away"}}), "not_visible", "scroll")
	v.Fails(v.Call("get_visual", obj{"target_id": 1, "full_page": true}), "invalid_arguments", "either")
	v.arrived("GET /touched", before)
}

func TestATallPageFitsAndItsMarksAreBounded(t *testing.T) {
	v := visit(t, `<body style="margin:0"><div style="height:19000px">`+rows(400, `<a href=/%[1]d>Link %[1]d</a> `)+`</div><div style="height:1000px;background:#0f0"></div>`)
	s := v.shoot(obj{"full_page": true})
	if s.Bounds().Dy() != 2000 || s.green() == 0 || s.Fields["scale"] != 0.1 || len(s.List("marks")) != 150 || !strings.Contains(s.Str("warning"), "250 more") {
		t.Errorf("%v with %d marks: %.300s", s.Bounds(), len(s.List("marks")), s.Text)
	}
}

func TestADenseScreenDoesNotDoubleThePicture(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	chromium := regexp.MustCompile(`Chrome.* at (/\S+)`).FindStringSubmatch(home.Run("doctor"))
	if chromium == nil {
		t.Fatal("the doctor names no Chromium")
	}
	dense := filepath.Join(home.Tmp, filepath.Base(chromium[1]))
	script := "#!/bin/sh\nexec " + chromium[1] + ` --force-device-scale-factor=2 "$@"`
	testkit.Must(t, os.WriteFile(dense, []byte(script), 0o755))
	v := visitFrom(home.Env("CHROME_PATH="+dense), inks+`<div style="height:20000px"><span class=k>Ratio <b id=r></b></span> <span class=s>kim@example.com</span>
		<p style="height:200px;background:#0f0"></div><script>r.textContent = devicePixelRatio</script>`)
	v.Expect(v.opened, "page", "Ratio 2")
	v.paintedOver(obj{})
	v.paintedOver(obj{"target": obj{"css": "p"}})
	if s := v.paintedOver(obj{"full_page": true}); s.Bounds().Dy() < 1990 {
		t.Errorf("the picture is %v", s.Bounds())
	}
}

func TestWhatIsMaskedIsPaintedOver(t *testing.T) {
	t.Parallel()
	other := rig.NewSite(t, rig.Routes{"/": rig.HTML(inks + `<span class=k>Framed</span> <span class=s>lee@example.org</span>`)})
	v := visitFrom(rig.NewHome(t).Config("[privacy]\nagent_view = \"plain\""), inks+`<p><span class=k>Order 1234567890123 😀</span>
		<span class=s>kim@<b>example</b><span style="font-size:0">junk</span>.com</span> paid with <span class=s>4111   1111 <i> 1111</i>
		1111</span> today
		<p style="display:flex;gap:8px" class=s><span>5555</span><span>5555</span><span>5555</span><span>4444</span>
		<p><input class=s value="ann@example.com"> <input class=s name=otp value=739201> <input class=s id=pw type=password value=hunter2-canary>
		<button onclick="pw.type='text'">Show</button> <span class=s>hunter2-canary</span>
		<p><select class=s><option>bo@example.com</select> <textarea class=s>call +44 20 7946 0958</textarea> <input class=s placeholder="cy@example.com">
		<style>#after::after{content:attr(data-mail)}</style><p><span id=after class=s data-mail="di@example.com"></span> <span id=host></span>
		<svg width=300 height=30><text y=20 fill="#f0f">ed@example.com</text></svg>
		<p><iframe src="`+other.CrossSiteURL()+`" width=400 height=60></iframe> <iframe src="`+other.URL+`" width=400 height=60 style="transform:scale(.7)"></iframe>
		<script>host.attachShadow({mode:'closed'}).innerHTML = '<span style="color:#f0f">flo@example.com</span>'</script>`)
	v.Click("Show")
	if s := v.paintedOver(obj{}); s.Str("warning") != "" {
		t.Errorf("every frame could be read: %s", s.Text)
	}
	v.paintedOver(obj{"target": obj{"css": "iframe[src*=localhost]"}})
}

func TestAFrameThatCannotBeMappedIsPaintedWhole(t *testing.T) {
	v := visit(t, inks+`<p class=k>Kept</p><iframe src=/inner style="rotate:180deg"></iframe> <object data=/inner></object>`,
		rig.Routes{"/inner": rig.HTML(inks + `<p class=s>kim@example.com`)})
	v.Expect(v.paintedOver(obj{}).Reply, "warning", "painted over")
}

func TestMovingTextIsPaintedOver(t *testing.T) {
	v := visit(t, inks+`<style>@keyframes go{to{translate:1000px}}</style><p class=k>Kept<p class=s style="animation:go 20s linear forwards">kim@example.com`)
	for range 3 {
		v.paintedOver(obj{})
	}
}

func TestPaintFollowsTheLayoutBeyondTheViewport(t *testing.T) {
	for _, dir := range []string{"ltr", "rtl"} {
		t.Run(dir, func(t *testing.T) {
			v := visit(t, `<html dir=`+dir+`>`+inks+`<div style="position:fixed;bottom:0;left:40%" class=s>fixed@example.com</div>
				<div style="position:sticky;top:0" class=s>sticky@example.com</div><div style="height:100vh;width:1600px"></div>
				<p class=s style="text-align:center">middle@example.com</p><p><button>Stop</button></p><div style="height:70vh"></div>
				<p id=end><span class=k>Kept</span> <span class=s>end@example.com</span>
				<p id=js class=s style="position:absolute">script@example.com</p>
				<script>(onresize = () => js.style.top = innerHeight / 2 + 'px')()</script>`)
			v.paintedOver(obj{"full_page": true})
			v.paintedOver(obj{"target": obj{"css": "#end"}})
			v.Click("Stop")
			v.paintedOver(obj{"full_page": true})
			v.OK(v.Act(obj{"action": "scroll", "value": "bottom"}))
			v.paintedOver(obj{"target": obj{"css": "#end .k"}})
			v.paintedOver(obj{})
		})
	}
}
