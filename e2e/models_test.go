package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// padded adds to meant the empty value of every other argument, as a model under a strict schema does.
func padded(schema *jsonschema.Schema, meant obj) obj {
	all := maps.Clone(meant)
	for name, property := range schema.Properties {
		inner, _ := meant[name].(obj)
		switch {
		case property.Type == "object" && (inner != nil || meant[name] == nil):
			all[name] = padded(property, map[bool]obj{true: inner, false: {}}[inner != nil])
		case meant[name] == nil:
			all[name] = obj{"string": "", "integer": 0, "boolean": false, "array": []any{}}[property.Type]
		}
	}
	return all
}

func TestEveryToolTakesPaddedArguments(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	home.Write("config/dragon-head/skills/note.json", `{"schema_version": 2, "name": "note", "params": {"text": {"default": "usual"}},
		"steps": [{"type": "act", "action": "fill", "target": {"name": "Note"}, "value": "{{params.text}}"}]}`)
	v := visitFrom(home, `<title>Form</title><input aria-label=Note value=draft><label><input type=checkbox>Paid</label><button onclick="this.textContent='Saved'">Keep</button>`)
	schemas, called := map[string]*jsonschema.Schema{}, map[string]bool{}
	for _, tool := range toolspec.Tools() {
		schemas[tool.Name] = tool.Input
	}
	step := func(meant obj) []obj { return []obj{padded(schemas["act"].Properties["steps"].Items, meant)} }
	named := func(name string) obj { return obj{"name": name} }
	for _, c := range []struct {
		tool  string
		meant obj
		want  string
	}{
		{"navigate", obj{"url": v.site.URL}, "Note =draft"},
		{"get_state", obj{}, `"interactive_elements"`},
		{"act", obj{"action": "fill", "target": named("Note")}, `~ [4 textbox Note]`},
		{"verify", obj{"target": named("Paid"), "expected": obj{"enabled": true}}, `{"matched":true}`},
		{"act", obj{"action": "click", "steps": step(obj{"action": "check", "target": named("Paid")})}, "Paid ✓"},
		{"verify", obj{"target": named("Paid"), "expected": obj{"enabled": true}}, `"actual":{"checked":true}`},
		{"act", obj{"action": "click", "target": named("Keep"), "at": []int{0, 0}, "to": []int{0, 0}, "modifiers": []string{""}, "steps": step(obj{})}, "Saved"},
		{"verify", obj{"target": named("Saved"), "expected": obj{"text": "Saved"}}, `{"matched":true,"not_checked":["value","checked","enabled"]}`},
		{"verify", obj{"expected": obj{"contains": "Paid"}}, `{"matched":true}`},
		{"act", obj{"action": "scroll", "target": named("Saved")}, `"ok"`},
		{"act", obj{"action": "close_tab", "value": "9"}, `"failed"`},
		{"run_skill", obj{"skill_name": "note"}, `"completed"`},
		{"verify", obj{"target": named("Note"), "expected": obj{"value": "usual"}}, `"matched":true`},
		{"run_skill", obj{"skill_name": "note", "params": obj{"text": ""}}, `"completed"`},
		{"verify", obj{"target": named("Note"), "expected": obj{"enabled": true}}, `{"matched":true}`},
		{"extract", obj{"rule_name": "page_title"}, `"result":"Form"`},
		{"extract", obj{"inline": obj{"selector": "button", "table": "", "fields": obj{}, "attribute": ""}}, `"result":"Saved"`},
		{"get_visual", obj{}, `"marks"`},
		{"inspect", obj{"what": "network"}, `"document"`},
		{"ask_human", obj{"reason": "anything?"}, `"pending":false`},
		{"get_usage_report", obj{}, `"actions_executed"`},
		{"session", obj{"op": "open"}, `"ok"`},
	} {
		args := padded(schemas[c.tool], c.meant)
		args["wait_for_previous"], called[c.tool] = true, true
		if r := v.Call(c.tool, args); !strings.Contains(r.Text, c.want) || r.Str("code") == "invalid_arguments" {
			t.Errorf("%s %v gave %.400s, want %s", c.tool, c.meant, r.Text, c.want)
		}
	}
	if len(called) != len(schemas) {
		t.Errorf("only %v were called", called)
	}
	v.Fails(v.Act(obj{"action": "reload", "steps": []obj{{"action": "back"}}}), "invalid_arguments", "either action or steps")
}

// paged follows the cursors from a call's result. No result may be so long that a client cuts it.
func (v browsing) paged(tool string, args obj) (results []rig.Reply) {
	v.T.Helper()
	for ; args["cursor"] != ""; args = (obj{"cursor": results[len(results)-1].Str("next_cursor")}) {
		r := v.Call(tool, args)
		if len(r.Text) >= 30_000 || r.IsError {
			v.T.Fatalf("%s %v gave %d bytes: %.300s", tool, args, len(r.Text), r.Text)
		}
		results = append(results, r)
	}
	return results
}

// rest returns the members that were too long for a result.
func (v browsing) rest(r rig.Reply) (rest rig.Reply) {
	v.T.Helper()
	for _, part := range v.paged("extract", obj{"cursor": r.Str("rest_cursor")}) {
		rest.Text += part.Str("result")
	}
	testkit.Must(v.T, json.Unmarshal([]byte(rest.Text), &rest.Fields))
	return rest
}

func TestDefaultResultsAreShortAndCursorsLoseNothing(t *testing.T) {
	t.Parallel()
	const links = 1500
	var page strings.Builder
	for i := range links {
		fmt.Fprintf(&page, `<a href="/articles/%d">The "article" numbered %d</a> `, i, i)
	}
	essay := strings.TrimSpace(strings.Repeat(`She said "déjà vu" \ twice. `, 3000))
	home := rig.NewHome(t, allowDownloads)
	home.Write("config/dragon-head/skills/links.json", `{"schema_version": 2, "name": "links", "steps": [{"type": "extract", "key": "all", "rule": {"selector": "a", "fields": {"text": "&"}}}]}`)
	v := visitFrom(home, page.String()+"<article><h1>Essay</h1><p>"+essay+"</p><i>End</i></article>", rig.Routes{
		"/essay.csv": attachment("Title,Body,Last\nEssay,\"" + strings.ReplaceAll(essay, `"`, `""`) + "\",End\n"),
	})
	count := func(results []rig.Reply, key, text string) (n int) {
		for _, r := range results {
			encoded, _ := json.Marshal(r.Fields[key])
			n += strings.Count(string(encoded), text)
		}
		return n
	}
	for name, got := range map[string]int{
		"json":     count(v.paged("get_state", obj{}), "interactive_elements", `"aria_role":"link"`),
		"markdown": count(v.paged("get_state", obj{"format": "markdown"}), "markdown", "- id="),
		"outline":  count(v.paged("get_state", obj{"format": "outline", "urls": true}), "page", "/articles/"),
		"extract":  count(v.paged("extract", obj{"rule_name": "all_links"}), "result", "/articles/"),
	} {
		if got != links {
			t.Errorf("%s gave %d links", name, got)
		}
	}
	v.paged("get_visual", obj{"full_page": true})

	ran := v.paged("run_skill", obj{"skill_name": "links"})[0]
	if got := len(v.rest(v.Expect(ran, "status", "completed")).In("outputs").List("all")); got != links {
		t.Errorf("the skill's result led to %d links", got)
	}
	if got := len(v.Call("run_skill", obj{"skill_name": "links", "whole": true}).In("outputs").List("all")); got != links {
		t.Errorf("the skill's whole result has %d links", got)
	}

	wantEssay := func(args obj) {
		t.Helper()
		joined := map[string]string{}
		for i, r := range v.paged("extract", args) {
			for key, value := range r.List("result")[0] {
				joined[key] += value.(string)
			}
			if (r.Fields["continued"] == true) != (i > 0) {
				t.Errorf("part %d is %.200s", i, r.Text)
			}
		}
		if !maps.Equal(joined, map[string]string{"Title": "Essay", "Body": essay, "Last": "End"}) {
			t.Errorf("the parts of %v add up to %.200q", args, joined)
		}
	}
	wantEssay(obj{"inline": obj{"selector": "article", "fields": obj{"Title": "h1", "Body": "p", "Last": "i"}}})
	v.Open(v.site.URL + "/essay.csv")
	wantEssay(obj{"artifact": "essay.csv"})
}

func TestSkillsInTheFolderAreFoundWithoutARestart(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	v := visitFrom(home, "<h1>First</h1><h2>Second</h2>")
	write := func(file, name, selector string) string {
		return home.Write("config/dragon-head/skills/"+file, `{"schema_version": 2, "name": "`+name+`", "steps": [{"type": "extract", "key": "got", "selector": "`+selector+`"}]}`)
	}
	run := func(name string) rig.Reply { return v.Call("run_skill", obj{"skill_name": name}) }
	v.Expect(run("heading"), "status", "not_found")

	path := write("a.JSON", "heading", "h1")
	home.Write("config/dragon-head/skills/README.md", "Not a skill")
	home.Write("config/dragon-head/skills/broken.json", `{"schema_version": 2, "name": "broken", "steps": [{"type": "dance"}]}`)
	v.Expect(run("heading").In("outputs"), "got", "First")
	write("a.JSON", "heading", "h2")
	v.Expect(run("heading").In("outputs"), "got", "Second")

	listed := v.inspect("skills").Text
	hasAll(t, listed, `"name":"heading"`, `"file":"broken.json","error":"step 1`)
	hasNone(t, listed, "README")
	v.Expect(v.Expect(run("broken"), "status", "not_found"), "message", "broken.json: step 1")
	if out, err := home.Command("doctor").Output(); err == nil || !strings.Contains(string(out), "broken.json: step 1") {
		t.Errorf("doctor said (%v)\n%s", err, out)
	}

	twin := write("b.json", "heading", "h1")
	v.Expect(v.Expect(run("heading"), "status", "not_found"), "message", "a.JSON.*b.json")
	testkit.Must(t, os.Remove(path))
	v.Expect(run("heading").In("outputs"), "got", "First")
	testkit.Must(t, os.Remove(twin))
	v.Expect(run("heading"), "status", "not_found")
}
