package e2e

import (
	"bytes"
	"compress/zlib"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const allowDownloads = "FILES_ALLOW_DOWNLOADS=true"

func attachment(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", "attachment")
		_, _ = io.WriteString(w, content)
	}
}

// told waits for a text in any result, since a download may end after the call that began it.
func (v browsing) told(text string) {
	v.T.Helper()
	defer func() {
		if v.T.Failed() {
			v.T.Log(v.Transcript())
		}
	}()
	testkit.Eventually(v.T, "the agent is told "+text, func() bool {
		return strings.Contains(v.Transcript(), text) || strings.Contains(v.Read(obj{}).Text, text)
	})
}

// resource reads an artifact as an MCP client does.
func (v browsing) resource(name string) []byte {
	v.T.Helper()
	r, err := v.Session.ReadResource(v.T.Context(), &mcp.ReadResourceParams{URI: "artifact:" + name})
	testkit.Must(v.T, err)
	return append(r.Contents[0].Blob, r.Contents[0].Text...)
}

// kept checks that the agent is told of an artifact's size and hash, and can read it.
func (v browsing) kept(name, content string) {
	v.T.Helper()
	v.told(fmt.Sprintf(`{"name":%q,"uri":"artifact:%[1]s","bytes":%d,"sha256":"%x"}`, name, len(content), sha256.Sum256([]byte(content))))
	if got := v.resource(name); string(got) != content {
		v.T.Errorf("%s holds %.100q", name, got)
	}
}

const (
	threeLinks = `<a href=/manual.pdf target=_blank>Manual</a> <a href=/report.csv>Report</a> <a id=b download=made.txt>Blob</a>
		<input type=file id=f onchange="files[0].text().then(text => out.textContent = 'Got ' + files[0].name + ' ' + text)"><p id=out></p>
		<script>b.href = URL.createObjectURL(new Blob(['made here']))</script>`
	manualPDF = "%PDF-1.4\n\xe2\xe3\n%%EOF\n"
)

var threeFiles = rig.Routes{"/manual.pdf": func(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/pdf")
	_, _ = io.WriteString(w, manualPDF)
}, "/report.csv": attachment("a,b")}

// hasOneTab waits for the popup that a download left blank to close.
func (v browsing) hasOneTab() {
	testkit.Eventually(v.T, "one tab is left", func() bool { return strings.Count(v.Call("session", obj{"op": "list"}).Text, `"tab":`) == 1 })
}

func TestTheAgentsDownloadsAskAndAPagesAreDenied(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	v := visitFrom(home, threeLinks+`<a href=/setup.exe>Setup</a>`, threeFiles,
		rig.Routes{"/setup.exe": attachment("MZ"), "/pushy": rig.HTML(`<a id=a href=/report.csv>x</a><script>a.click()</script>`)})
	v.Run("approvals", "reject", v.Held(v.On("click", "Manual", nil)))
	v.Expect(v.Ask().In("result"), "status", "^rejected$")
	v.hasOneTab()
	hasAll(t, v.inspect("artifacts").Text, `"artifacts":[]`)
	v.approve(v.On("click", "Blob", nil))
	v.kept("made.txt", "made here")
	held := v.navigate(v.site.URL + "/report.csv")
	hasAll(t, v.Run("approvals", "show", v.Held(held)), `Download "report.csv"`, "the agent's downloads from "+v.site.URL)
	v.approve(held, "--for", "always")
	v.kept("report.csv", "a,b")

	v = v.anew(home)
	v.Open(v.site.URL)
	v.Click("Report")
	v.kept("report-2.csv", "a,b")
	v.Click("Setup")
	v.told("an executable")
	v.Open(v.site.URL + "/pushy")
	v.told("started it by itself")
	lacks(t, "the artifacts", v.inspect("artifacts").Text, "report-3", "setup")
}

func TestDownloadsBecomeArtifacts(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t, allowDownloads), threeLinks, threeFiles)
	for _, d := range []struct{ link, name, content string }{
		{"Manual", "manual.pdf", manualPDF}, {"Report", "report.csv", "a,b"}, {"Blob", "made.txt", "made here"}, {"Report", "report-2.csv", "a,b"},
	} {
		v.Click(d.link)
		v.kept(d.name, d.content)
		v.hasOneTab()
	}
	hasAll(t, v.Open(v.site.URL+"/report.csv").Text, `"downloads":[{"name":"report-3.csv"`)
	for _, name := range []string{"made.txt", "artifact:report.csv"} {
		v.OK(v.Act(obj{"action": "upload", "target": obj{"css": "#f"}, "value": name}))
		v.told("Got " + strings.TrimPrefix(name, "artifact:"))
	}
	v.told("Got report.csv a,b")
	v.Fails(v.Act(obj{"action": "upload", "target": obj{"css": "#f"}, "value": "artifact:../report.csv"}), "upload_refused", "no artifact")
	if n := len(regexp.MustCompile(`effect.started.*"verb":"download"`).FindAllString(v.logged(), -1)); n != 5 {
		t.Errorf("the log has %d downloads, want 5", n)
	}
	noFileHas(t, []string{"made here"}, v.Tmp)
}

func TestADownloadPassesTheGateAndItsLimits(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, allowDownloads, "FILES_MAX_DOWNLOAD_BYTES=1000").Policy(`[
		{"id":"no-sheets","on":["action"],"when":"verb == 'download' && request.path.endsWith('.xlsx')","action":"block"},
		{"id":"ask","on":["action"],"when":"verb == 'download' && value.files[0].endsWith('.csv')","action":"require_human_approval","scope":{"type":"action_only"}}]`)
	routes := rig.Routes{"/report.csv": attachment("a,b"), "/other.csv": attachment("c,d"), "/fits.txt": attachment(strings.Repeat("x", 1000)), "/over.txt": attachment(strings.Repeat("x", 1001)),
		"/endless.txt": func(w http.ResponseWriter, r *http.Request) {
			for attachment("")(w, r); r.Context().Err() == nil; {
				_, _ = w.Write(make([]byte, 1<<14))
			}
		},
		"/escape": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Disposition", `attachment; filename="../../x y.txt"`)
			_, _ = io.WriteString(w, "inside")
		},
	}
	refused := map[string]string{
		"/setup.EXE": "an executable", "/app.deb": "an installer", "/run.sh": "a script", "/lib.so.6": "a library", "/disk.iso": "a disk image", "/book.xlsx": "no-sheets",
	}
	for path := range refused {
		routes[path] = attachment("\x00\x01")
	}
	refused["/over.txt"], refused["/endless.txt"] = "max_download_bytes", "max_download_bytes"
	v := visitFrom(home, `<a href=/report.csv>Report</a>`, routes)
	for path, why := range refused {
		v.Fails(v.Call("navigate", obj{"url": v.site.URL + path}), "download_denied", why)
	}

	v.Run("approvals", "reject", v.Held(v.Call("navigate", obj{"url": v.site.URL + "/other.csv"})))
	v.Expect(v.Ask().In("result"), "status", "^rejected$")
	id := v.Held(v.On("click", "Report", nil))
	hasAll(t, v.inspect("artifacts").Text, `"artifacts":[]`)
	hasAll(t, v.Run("approvals", "show", id), `download "report.csv" from `+v.site.URL)
	v.Run("approvals", "approve", id)
	v.OK(v.Ask().In("result"))
	v.kept("report.csv", "a,b")

	v.Open(v.site.URL + "/fits.txt")
	v.kept("fits.txt", strings.Repeat("x", 1000))
	v.Open(v.site.URL + "/escape")
	v.kept("x-y.txt", "inside")
}

func TestASavedPictureIsPrivateAndNeverOverwritten(t *testing.T) {
	v := visit(t, inks+`<div><p class=k>Invoice</p><p class=s>kim@example.com</p></div><p style="margin-top:1800px" class=k>Card</p><p class=s>4111 1111 1111 1111</p>`)
	s := v.paintedOver(obj{"save_as": "page.png", "target": obj{"css": "div"}})
	png := v.resource("page.png")
	if digest := fmt.Sprintf("%x", sha256.Sum256(png)); digest != s.Str("image_sha256") || digest != s.In("artifact").Str("sha256") {
		t.Errorf("the artifact is not the picture: %s", s.Text)
	}
	v.Fails(v.Call("get_visual", obj{"save_as": "page.png", "target": obj{"css": "div .k"}}), "artifact_exists", "another name")
	for _, name := range []string{"../x.png", filepath.Join(v.Dir, "x.png"), "a/x.png", `a\x.png`, ".x.png", "x.html"} {
		v.Fails(v.Call("get_visual", obj{"save_as": name}), "invalid_arguments", "save_as")
	}

	hasAll(t, v.OK(v.Call("get_visual", obj{"save_as": "page.pdf"})).Text, `"sheets":2`)
	sheets := regexp.MustCompile(`(?s)/FlateDecode /Length \d+ >>\nstream\n(.*?)\nendstream\nendobj`).FindAllSubmatch(v.resource("page.pdf"), -1)
	for i, sheet := range sheets {
		r, err := zlib.NewReader(bytes.NewReader(sheet[1]))
		testkit.Must(t, err)
		pixels, err := io.ReadAll(r)
		testkit.Must(t, err)
		magenta, green := false, false
		for p := string(pixels); p != ""; p = p[3:] {
			magenta, green = magenta || p[:3] == "\xff\x00\xff", green || p[:3] == "\x00\xff\x00"
		}
		if magenta || !green {
			t.Errorf("sheet %d shows what it must not, or not what it must", i+1)
		}
	}
	list, err := v.Session.ListResources(t.Context(), nil)
	testkit.Must(t, err)
	if len(sheets) != 2 || len(list.Resources) != 2 || list.Resources[1].MIMEType != "application/pdf" {
		t.Errorf("%d sheets, and the resources %v", len(sheets), list.Resources)
	}

	var stored string
	testkit.Must(t, filepath.WalkDir(filepath.Join(v.Dir, "state", "artifacts"), func(path string, entry fs.DirEntry, err error) error {
		testkit.Must(t, err)
		info, err := entry.Info()
		if err == nil && info.Mode() != 0o600 && info.Mode() != fs.ModeDir|0o700 {
			t.Errorf("%s is %v", path, info.Mode())
		}
		if entry.Name() == "page.png" {
			stored = path
		}
		return err
	}))
	_, err = artifact.Open(&config.Config{Home: filepath.Join(v.Dir, "state")}, nil).Put(t.Context(), artifact.Info{Name: "theirs.png", Caller: "another"}, png)
	testkit.Must(t, err)
	lacks(t, "the list", v.inspect("artifacts").Text, "theirs")
	v.Fails(v.Act(obj{"action": "upload", "target": obj{"css": "div"}, "value": "theirs.png"}), "upload_refused", "no artifact")
	private := v.Write("private.png", "private")
	testkit.Must(t, os.Symlink(private, filepath.Join(filepath.Dir(stored), "link.png")))
	v.Fails(v.Call("get_visual", obj{"save_as": "link.png", "target": obj{"css": "div .k"}}), "artifact_exists", "")
	for _, name := range []string{"theirs.png", "link.png", "../../../private.png", "..%2F..%2F..%2Fprivate.png", private, ".page.png.json"} {
		if _, err := v.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "artifact:" + name}); err == nil || v.Command("artifacts", "get", name, "copy").Run() == nil {
			t.Errorf("%s can be read", name)
		}
	}
	if readFile(t, private) != "private" || readFile(t, stored) != string(png) {
		t.Error("a file was overwritten")
	}
	v.fetchedAndRemoved("page.png", string(png))
}

// fetchedAndRemoved is the operator's work on an artifact.
func (v browsing) fetchedAndRemoved(name, content string) {
	v.T.Helper()
	if list := v.Run("artifacts", "list", "--json"); !strings.Contains(list, fmt.Sprintf(`"name":%q`, name)) {
		v.T.Errorf("the list is %s", list)
	}
	v.Run("artifacts", "get", name)
	if readFile(v.T, filepath.Join(v.Dir, name)) != content {
		v.T.Error("the copy differs")
	}
	for _, args := range [][]string{{"get", name}, {"get", name, "other", "--caller", "somebody-else"}, {"remove", name, "--caller", "somebody-else"}} {
		if v.Command(append([]string{"artifacts"}, args...)...).Run() == nil {
			v.T.Errorf("artifacts %v succeeds", args)
		}
	}
	v.Run("artifacts", "remove", name)
	if r := v.inspect("artifacts"); strings.Contains(r.Text, name) {
		v.T.Errorf("it is still there: %s", r.Text)
	}
}

func TestArtifactsCrossAnExternalBus(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, allowDownloads)
	home.UseBus()
	for _, name := range []string{"policy", "hitl", "browser"} {
		home.Serve(name)
	}
	largest := strings.Repeat("\x00\xff12345.", 1_000_000)
	v := visitFrom(home, "Files", rig.Routes{"/large.dat": attachment(largest), "/report.csv": attachment("a,b")})
	v.Open(v.site.URL + "/report.csv")
	v.kept("report.csv", "a,b")
	v.Open(v.site.URL + "/large.dat")
	v.told(`"bytes":8000000`)
	v.fetchedAndRemoved("large.dat", largest)
	if _, err := os.Stat(filepath.Join(v.Dir, "state", "artifacts")); err == nil {
		t.Error("the artifact was kept on this machine")
	}
}
