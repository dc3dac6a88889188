//go:build apps

package apps

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// trickyYAML has what editors indent, close, complete and trim.
const trickyYAML = "  # Zoë 😀\njobs:\n  build:\n    steps:\n      - run: |\n          echo \"(a [b {c\"  \n\n\t\tmake\n    env: {}\nname: 'it\n"

// longYAML is more than an editor draws, with an address near its end.
func longYAML() string {
	var b strings.Builder
	for n := range 200 {
		fmt.Fprintf(&b, "job%d:\n\tsize:  %d\n", n, n)
	}
	return b.String() + "owner: ops@example.com\n"
}

// widgetSite serves the libraries of testdata/widgets, and some more routes.
func widgetSite(t *testing.T, routes rig.Routes) *rig.Site {
	t.Helper()
	files := http.FileServer(http.Dir("testdata/widgets"))
	site := rig.UnstartedSite(t, routes)
	pages := site.Config.Handler
	site.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/node_modules/") {
			files.ServeHTTP(w, r)
		} else {
			pages.ServeHTTP(w, r)
		}
	})
	site.Start()
	return site
}

// editing is an agent on a page of testdata/widgets/editors.js.
type editing struct {
	*reader
	site *rig.Site
}

func openEditor(t *testing.T, query string, env ...string) editing {
	t.Helper()
	t.Parallel()
	bundle := exec.Command("node_modules/.bin/esbuild", "editors.js", "--bundle", "--format=esm")
	bundle.Dir = "testdata/widgets"
	script := SetUp(t, bundle)
	site := widgetSite(t, rig.Routes{
		"/":     rig.HTML(`<input aria-label=Title><div id=host style="height:300px;width:800px"></div><script type=module src=/editors.js></script>`),
		"/text": func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, longYAML()) },
		"/editors.js": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/javascript")
			_, _ = io.WriteString(w, script)
		},
	})
	e := editing{newReader(t, append(env, "POLICY_DEFAULTS=off")...), site}
	e.call("navigate", obj{"url": site.URL + "/?editor=" + query})
	e.act(obj{"action": "wait", "value": "Save", "timeout_ms": 30000})
	e.try("get_state", obj{"format": "outline"})
	return e
}

// holds compares the library's own model with some text.
func (e editing) holds(want string) {
	e.t.Helper()
	e.call("act", obj{"action": "click", "target": obj{"name": "Save"}})
	saved := e.site.Bodies("POST /saved")
	if got := saved[len(saved)-1]; got != want {
		e.t.Fatalf("the model holds\n%q, want\n%q", got, want)
	}
}

// readsAll checks each way to the whole of longYAML.
func (e editing) readsAll(id any) {
	e.t.Helper()
	want := strings.Replace(longYAML(), "ops@example.com", "[EMAIL_1]", 1)
	state := e.try("get_state", obj{"within": fmt.Sprint(id)}).List("interactive_elements")
	if len(state) != 1 || state[0]["value"] != want {
		e.t.Errorf("get_state gave %.300v", state)
	}
	e.Expect(e.try("get_state", obj{"within": fmt.Sprint(id), "format": "outline", "budget": 9000}), "page", "=job0: ⏎ \tsize:  0 ⏎ .* ⏎ owner: .EMAIL_1. ⏎( .readonly.)?]$")
	if got := e.try("extract", obj{"inline": obj{"selector": "#host"}}).Str("result"); got != want {
		e.t.Errorf("extract gave %.300q", got)
	}
	for _, args := range []obj{{"target_id": id, "expected": obj{"value": want}}, {"expected": obj{"contains": "job150: size: 150"}}} {
		if e.try("verify", args).Fields["matched"] != true {
			e.t.Errorf("verify did not match %.100v", args)
		}
	}
}

const codeEditor = "textbox Code editor"

func TestCodeEditorsAreReadAndWrittenExactly(t *testing.T) {
	t.Parallel()
	for _, query := range []string{"monaco", "monaco&textarea", "codemirror6", "codemirror5", "ace"} {
		t.Run(query, func(t *testing.T) {
			e := openEditor(t, query)
			e.sees(`^\[\d+ textbox Title\]\[\d+ textbox Code editor =job0: ⏎ \s+size:  0 ⏎ job1:[^\n]* \(only part shown: get_state within gives all\)\]\[\d+ button Save\]$`)
			id := e.step("fill", codeEditor)["target_id"]

			e.act(obj{"action": "wait", "target": obj{"css": ".view-lines, .cm-content, .CodeMirror-code, .ace_text-layer"}, "value": "job1"})

			// Reading leaves the focus, the caret and the clipboard alone.
			e.act(e.step("fill", "textbox Title", "kept"), obj{"action": "press", "value": "Control+a"}, obj{"action": "press", "value": "Control+c"})
			e.readsAll(id)
			e.act(obj{"action": "press", "value": "x"})
			e.sees("textbox Title =x")
			e.act(e.step("press", codeEditor, "Control+Home"), e.step("press", codeEditor, "ArrowDown"), e.step("press", codeEditor, "ArrowDown"))
			e.try("get_state", obj{"within": fmt.Sprint(id)})
			e.act(obj{"action": "paste"})
			edited := strings.Replace(longYAML(), "job1:", "keptjob1:", 1)
			e.holds(edited)

			e.act(e.step("type", codeEditor, "last: (\n  - [EMAIL_1]"))
			e.holds(edited + "last: (\n  - ops@example.com")
			e.act(e.step("fill", codeEditor, trickyYAML))
			e.holds(trickyYAML)
			e.sees(`textbox Code editor ="  # Zoë 😀 ⏎ jobs: ⏎   build:[^\n]*'it ⏎"\]`)
			filled := e.act(e.step("fill", codeEditor, "a:\r\n  b: 1\r\n"))
			if query == "ace" {
				e.holds("a:\r\n  b: 1\r\n")
			} else {
				e.Expect(filled, "warning", "line endings, which are LF")
			}
			e.act(e.step("fill", codeEditor, ""), e.step("type", codeEditor, "{"))
			e.holds("{")
		})
	}
}

func TestAReviewerSeesTheDiffOfALongEditor(t *testing.T) {
	t.Parallel()
	for _, query := range []string{"monaco", "codemirror6", "codemirror5", "ace"} {
		t.Run(query, func(t *testing.T) {
			rules := filepath.Join(t.TempDir(), "rules.json")
			testkit.Must(t, os.WriteFile(rules, []byte(`[{"id":"saves","on":["request"],"action":"require_human_approval","scope":{"type":"action_only"}}]`), 0o600))
			e := openEditor(t, query, "POLICY_FILE="+rules)
			home, erase := e.step("press", codeEditor, "Control+Home"), e.step("press", codeEditor, "Delete")
			e.act(home, erase, e.step("type", codeEditor, "last: "), home, erase)
			shown := e.Run("approvals", "show", e.Held(e.try("act", obj{"action": "click", "target": obj{"name": "Save"}})))
			if !regexp.MustCompile(`Code editor:\n +- job0:\n +\+ b0:\n(.*\n){3} +@ 394 unchanged lines\n(.*\n){2} +owner: ops@example.com\n +- \n +\+ last: \n`).MatchString(shown) {
				t.Errorf("the reviewer sees\n%.1500s", shown)
			}
		})
	}
}

func TestReadingAnEditorKeepsItsSelection(t *testing.T) {
	t.Parallel()
	for _, query := range []string{"monaco", "codemirror6", "codemirror5", "ace"} {
		t.Run(query, func(t *testing.T) {
			e := openEditor(t, query)
			// overtype presses some keys, reads the editor, and replaces what is selected.
			overtype := func(keys ...string) {
				t.Helper()
				for _, key := range keys[:len(keys)-1] {
					e.act(e.step("press", codeEditor, key))
				}
				e.Expect(e.try("extract", obj{"inline": obj{"selector": "#host"}}), "result", "job199")
				e.act(obj{"action": "press", "value": keys[len(keys)-1]}, obj{"action": "press", "value": "Delete"})
			}
			overtype("Control+Home", "ArrowDown", "ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight")
			want := strings.Replace(longYAML(), "job1:", "1:", 1)
			e.holds(want)
			overtype("Control+Home", "End", "Shift+ArrowLeft", "Shift+ArrowLeft")
			e.holds(strings.Replace(want, "job0:", "job", 1))
			e.act(e.step("fill", codeEditor, strings.Repeat("job199: 0\n", 400)))
			overtype("Control+a", "Shift")
			e.holds("")
		})
	}
}

func TestSelectingAnEditorsTextToReadItPassesTheGate(t *testing.T) {
	t.Parallel()
	for name, action := range map[string]string{"blocked": `"block"`, "held": `"require_human_approval", "scope": {"type": "action_only"}`} {
		t.Run(name, func(t *testing.T) {
			rules := filepath.Join(t.TempDir(), "rules.json")
			testkit.Must(t, os.WriteFile(rules, []byte(`[{"id": "hands-off", "role": "textbox", "action": `+action+`}]`), 0o600))
			e := openEditor(t, "codemirror5", "POLICY_FILE="+rules)
			e.Expect(e.try("get_state", obj{"within": "#host", "format": "outline"}), "page", "only part can be read")
			e.Expect(e.try("get_state", obj{"format": "outline"}), "page", "job0")
			if log := e.Run("audit", "tail"); !regexp.MustCompile(`(?s)select_text.*hands-off`).MatchString(log) {
				t.Errorf("the log has\n%s", log)
			}
		})
	}
}

func TestReadOnlyEditorsAreReadWhole(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"monaco", "codemirror6", "codemirror5", "ace"} {
		t.Run(name, func(t *testing.T) {
			e := openEditor(t, name+"&readonly")
			fill := e.step("fill", codeEditor+`[^\n]*\(readonly`, "a")
			e.readsAll(fill["target_id"])
			e.Fails(e.try("act", fill), "not_editable", "read-only")
		})
	}
}

func TestATerminalIsTypedIntoAndRead(t *testing.T) {
	t.Parallel()
	for _, query := range []string{"xterm", "xterm&painted"} {
		t.Run(query, func(t *testing.T) {
			const terminal = `textbox Terminal input \(terminal`
			e := openEditor(t, query)
			within := obj{"within": fmt.Sprint(e.step("type", terminal)["target_id"]), "format": "outline"}
			e.Expect(e.try("get_state", within), "page", `\(terminal\)\]\nWelcome, \[EMAIL_1\]\n\$$`)
			e.Fails(e.try("act", e.step("fill", terminal, "ls")), "not_editable", "Use type")
			e.Fails(e.try("act", e.step("type", terminal, "ls\n")), "invalid_arguments", "press")

			e.act(e.step("type", terminal, "count 50"), obj{"action": "press", "value": "Enter"}, obj{"action": "wait", "value": "row 50 of 50"})
			e.Expect(e.try("get_state", obj{"format": "outline"}), "page", `\(terminal, only part shown`)
			e.Expect(e.try("get_state", within), "page", `(?s)Welcome.*\$ count 50\n  row 1 of 50\n.*row 50 of 50\n\$$`)
			e.act(e.step("press", terminal, "Control+c"), obj{"action": "wait", "value": "Interrupted"})
			e.holds("count 50\r\x03")
		})
	}
}
