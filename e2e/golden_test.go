package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

var update = flag.Bool("update", false, "rewrite the golden files and the examples in docs/")

// varying is what differs from run to run, or with the machine's fonts.
var varying = []struct{ pattern, stands string }{
	{`http://127\.0\.0\.1:\d+`, "http://localhost:3000"},
	{`"127\.0\.0\.1"`, `"localhost"`},
	{`\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`, "…"},
	{`\b[0-9a-f]{64}\b`, "…"},
	{`\b[0-9a-f]{12}\b`, "3f1c9a70b2de"},
	{`("session":")[a-z0-9]{20}`, "${1}…"},
	{`("timestamp":|Timestamp: )\d+`, "${1}1790000000"},
	{`("speculative":|Speculative: )true`, "${1}false"},
	{`("bytes":)\d{4,}`, "${1}…"},
	{`"bbox":\[[^\]]*\]`, `"bbox":[…]`},
}

func steady(text string) string {
	for _, v := range varying {
		text = regexp.MustCompile(v.pattern).ReplaceAllString(text, v.stands)
	}
	return text
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		testkit.Must(t, os.WriteFile(path, []byte(got), 0o600))
	}
	want, err := os.ReadFile(path)
	testkit.Must(t, err)
	if got != string(want) {
		t.Errorf("%s is not what the agent sees; if the change is meant, run go test ./e2e -run Golden -update\n%s", path, got)
	}
}

func testdata(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	testkit.Must(t, err)
	return string(data)
}

func TestGoldenViews(t *testing.T) {
	v := visit(t, testdata(t, "gallery.html"))
	compareGolden(t, "testdata/gallery.outline.golden", v.opened.Str("page")+"\n")
	compareGolden(t, "testdata/gallery.markdown.golden", steady(v.Call("get_state", obj{"format": "markdown"}).Str("markdown"))+"\n")
	compareGolden(t, "testdata/gallery.json.golden", strings.ReplaceAll(steady(v.Call("get_state", obj{}).Text), `{"id"`, "\n"+`{"id"`)+"\n")

	list, err := v.Session.ListTools(t.Context(), nil)
	testkit.Must(t, err)
	var tools strings.Builder
	for _, tool := range list.Tools {
		line, err := json.Marshal(tool)
		testkit.Must(t, err)
		fmt.Fprintf(&tools, "%s\n", line)
	}
	compareGolden(t, "testdata/tools.golden", tools.String())
}

// The examples of a page of the manual are one session. Each "→" line is a call, and the "←" line after it is the real result.
func TestGoldenExamplesInTheManual(t *testing.T) {
	t.Parallel()
	for manual, page := range map[string]string{"tools.md": "expense.html", "inspect.md": "orders.html", "artifacts.md": "orders.html"} {
		t.Run(manual, func(t *testing.T) {
			t.Parallel()
			replayExamples(t, "../docs/"+manual, page)
		})
	}
}

func replayExamples(t *testing.T, manual, page string) {
	doc, err := os.ReadFile(manual)
	testkit.Must(t, err)
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(testdata(t, page)), "/orders.csv": attachment("id,total\n17,900\n"), "/api/orders": http.NotFound})
	a := rig.NewHome(t, allowDownloads).Agent()
	example := regexp.MustCompile(`(?m)^→ (\w+) (.*)\n←.*$`)
	held := ""
	compareGolden(t, manual, example.ReplaceAllStringFunc(string(doc), func(lines string) string {
		call := example.FindStringSubmatch(lines)
		var args obj
		testkit.Must(t, json.Unmarshal([]byte(strings.ReplaceAll(call[2], "http://localhost:3000", site.URL)), &args))
		if call[1] == "ask_human" {
			a.Run("approvals", "approve", held)
		}
		r := a.Call(call[1], args)
		held = r.Str("approval_id")
		return fmt.Sprintf("→ %s %s\n← %s", call[1], call[2], steady(r.Text))
	}))
}
