package skill

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

type obj = map[string]any

// sound decides by walking every path from every step, with no notion of an edge's source but the step just taken.
func sound(steps []obj) bool {
	at := map[any]int{}
	for i, step := range steps {
		if _, twice := at[step["id"]]; twice {
			return false
		} else if step["id"] != nil {
			at[step["id"]] = i
		}
	}
	ok, entered := true, map[int]bool{}
	var walk func(here int, proved any, depth int)
	leave := func(here, depth int) {
		step := steps[here]
		for _, outcome := range []string{"on_success", "on_failure"} {
			jump, jumps := step["control"].(obj)[outcome]
			to, exists := at[jump]
			switch {
			case jumps && !exists:
				ok = false
				continue
			case outcome == "on_failure" && !jumps, outcome == "on_success" && step["type"] == Handoff:
				continue
			case !jumps:
				to = here + 1
			}
			var proved any
			if step["type"] == Verify && outcome == "on_success" {
				proved = step["target"]
			}
			walk(to, proved, depth+1)
		}
	}
	walk = func(here int, proved any, depth int) {
		if here == len(steps) || depth > len(steps) {
			return
		}
		if entered[here] = true; steps[here]["type"] == Act && proved != steps[here]["target"] {
			ok = false
		}
		leave(here, depth)
	}
	walk(0, nil, 0)
	for i := range steps {
		leave(i, 0)
	}
	for i, step := range steps {
		ok = ok && (step["type"] != Act || entered[i])
	}
	return ok
}

func TestTheValidatorAgreesWithAWalkOfTheGraph(t *testing.T) {
	seen := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			steps := make([]obj, rapid.IntRange(1, 5).Draw(t, "steps"))
			acts := false
			for i := range steps {
				target := rapid.SampledFrom([]string{"id:1", "id:1", "id:1", "id:2"}).Draw(t, "target")
				steps[i] = rapid.SampledFrom([]obj{
					{"type": Verify, "target": target, "expected": "x"}, {"type": Act, "target": target, "action": "click"},
					{"type": Locate, "query": target}, {"type": Handoff, "reason": "x"},
				}).Draw(t, "step")
				control := obj{"max_retries": i}
				for _, outcome := range []string{"on_success", "on_failure"} {
					if to := rapid.IntRange(-12, len(steps)).Draw(t, outcome); to > 0 {
						control[outcome] = fmt.Sprint(to)
					}
				}
				if steps[i]["control"] = control; rapid.IntRange(0, 9).Draw(t, "named") < 9 {
					steps[i]["id"] = fmt.Sprint(min(i+1, 4))
				}
				acts = acts || steps[i]["type"] == Act
			}
			data, _ := json.Marshal(obj{"schema_version": rapid.IntRange(1, 2).Draw(t, "version"), "name": "s", "steps": steps})
			if _, err := Parse(data); (err == nil) != sound(steps) {
				t.Fatalf("%s: %v", data, err)
			} else if acts {
				seen[err == nil]++
			}
		}
	})
	if seen[true] < 10 || seen[false] < 10 {
		t.Errorf("too few skills with acts were tried: %v", seen)
	}
}

func file(version int, steps string) []byte {
	params := map[int]string{2: `"params":{"p":{},"q":{"default":7},"blank":{}},`}[version]
	return fmt.Appendf(nil, `{"schema_version":%d,"name":"s",%s"steps":[%s]}`, version, params, steps)
}

const (
	stores = `{"type":"extract","key":"k","selector":"p"},`
	fills  = `{"type":"act","action":"fill","target":{"css":"a"},"value":`
)

var mistakes = []struct {
	version     int
	steps, says string
}{
	{3, `{"type":"locate","query":"x"}`, "schema_version: expected 1 or 2"},
	{1, ``, "at least one"},
	{1, `null`, "step 1: type: expected one of"},
	{1, `{"type":"locate","query":"hunter2",}`, "line 1: expected JSON"},
	{1, `{"type":"locate","query":"x", }`, "remove the trailing comma before }"},
	{1, `{"type":"locate","query":"x"},`, "remove the trailing comma before ]"},
	{1, `{"type":"locate","query":"a","query":"b"}`, "duplicate"},
	{1, `{"type":"locate","Query":"hunter2"}`, `"Query": unknown key; expected type, id, control, query`},
	{1, `{"type":"locate","query":""}`, "query: missing or empty"},
	{1, `{"type":"locate","query":"x","control":{"retries":1}}`, `"steps/0/control/retries": unknown key`},
	{1, `{"type":"wait","condition":"x","timeout_ms":"hunter2"}`, "expected a whole number"},
	{1, `{"type":"wait","condition":"x","timeout_ms":-1}`, "not negative"},
	{1, `{"type":"navigate","url":"https://a.test"}`, `needs "schema_version": 2`},
	{1, `{"type":"verify","target":{"css":"a"},"expected":"x"}`, `needs "schema_version": 2`},
	{2, `{"type":"act","action":"click","target":"#save"}`, "expected an object such as"},
	{2, `{"type":"act","action":"click","target":{"label":"x"}}`, "unknown key"},
	{2, `{"type":"act","action":"click"}`, "click needs one"},
	{2, `{"type":"act","action":"{{params.p}}","target":{"css":"a"}}`, "there is no action"},
	{2, `{"type":"navigate","url":"file:///etc/passwd"}`, "begin with http"},
	{2, `{"type":"locate","query":"#save"}`, "query: expected id:N"},
	{2, `{"type":"wait","condition":"visible"}`, "condition: expected"},
	{2, `{"type":"wait"}`, "any of text, url and target"},
	{2, fills + `"{{params.x}}"}`, "does not declare x"},
	{2, fills + `"{{p}}"}`, "expected {{params.NAME}}"},
	{2, fills + `"{{extracted.k}}"}`, "no extract step"},
	{2, `{"type":"navigate","url":"https://a.test/{{secret.S}}"}`, "a secret goes only"},
	{2, stores + `{"type":"navigate","url":"https://a.test/{{extracted.k}}"}`, "never chooses"},
	{2, stores + `{"type":"act","action":"click","target":{"name":"{{extracted.k}}"}}`, "never chooses"},
	{2, stores + `{"type":"act","action":"drag","target":{"name":"a"},"value":"{{extracted.k}}"}`, "never chooses"},
	{2, stores + `{"type":"act","action":"press","value":"{{extracted.k}}"}`, "never chooses"},
}

func TestAMistakeIsNamedAndItsValueIsNot(t *testing.T) {
	for _, m := range mistakes {
		if _, err := Parse(file(m.version, m.steps)); err == nil || !strings.Contains(err.Error(), m.says) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", m.steps, err, m.says)
		}
	}
}

func TestTemplates(t *testing.T) {
	const v1 = `{"type":"verify","target":"id:1","expected":"x"},{"type":"act","target":"id:1",`
	values := Values{Params: obj{"p": `a b/"{{params.q}}`, "q": 7.0, "verb": "drag", "list": []any{}}, Extracted: obj{"k": "page", "trap": "{{secret.BANK}}", "half": "{", "none": " "}}
	values.Params["blank"] = ""
	for _, c := range []struct {
		version     int
		steps, want string
	}{
		{1, v1 + `"action":"type","value":" {{ params.q }} "}`, "7"},
		{1, v1 + `"action":"type","value":"{{q}}"}`, "7"},
		{1, v1 + `"action":"type","value":"{{list}}"}`, "{{list}}"},
		{1, v1 + `"action":"type","value":"x {{q}}"}`, "x {{q}}"},
		{1, v1 + `"action":"type","value":"{{extracted.k}}"}`, "page"},
		{1, v1 + `"action":"type","value":"{{params.list}}"}`, "!is missing"},
		{1, v1 + `"action":"type","value":"{{extracted.trap}}"}`, "!names a secret"},
		{1, v1 + `"action":"{{verb}}","value":"{{extracted.k}}"}`, "!never chooses"},
		{1, `{"type":"locate","query":"{{extracted.k}}"}`, "!never chooses"},
		{1, `{"type":"verify","target":"{{blank}}","expected":"x"}`, "!target: {{blank}} is blank"},
		{2, `{"type":"act","action":"click","target":{"name":"Delete","row":"{{params.blank}}"}}`, "!is blank"},
		{2, `{"type":"verify","expected":{"contains":"{{params.blank}}"}}`, "!is blank"},
		{2, `{"type":"extract","key":"none","selector":"p"},{"type":"wait","text":"{{extracted.none}}"}`, "!is blank"},
		{2, fills + `"{{params.blank}}"}`, ""},
		{2, stores + fills + `"{{params.p}}:{{extracted.k}} {{secret.S}} {{{{x"}`, `a b/"{{params.q}}:page {{secret.S}} {{x`},
		{2, `{"type":"extract","key":"half","selector":"p"},` + fills + `"{{extracted.half}}{secret.BANK}}"}`, "!names a secret"},
		{2, `{"type":"navigate","url":"https://a.test/{{params.p}}"}`, "https://a.test/a%20b%2F%22%7B%7Bparams.q%7D%7D"},
		{2, `{"type":"locate","target":{"css":"#row{{params.q}}[x='{{params.p}}']"}}`, `#row7[x='a\20 b\2f \22 \7b \7b params\2e q\7d \7d ']`},
	} {
		s, err := Parse(file(c.version, c.steps))
		if err != nil {
			t.Fatalf("%s: %v", c.steps, err)
		}
		for range 2 { // filling leaves the skill as it was
			step, err := s.Fill(len(s.Steps)-1, values)
			got := step.URL + step.Target.CSS
			if step.Value != nil {
				got = *step.Value
			}
			if problem, fails := strings.CutPrefix(c.want, "!"); fails && !strings.Contains(fmt.Sprint(err), problem) || !fails && (err != nil || got != c.want) {
				t.Errorf("%s: got %q, %v; want %q", c.steps, got, err, c.want)
			}
		}
	}
}

func TestParametersAreCheckedBeforeARun(t *testing.T) {
	s, err := Parse(file(2, fills+`"x"}`))
	if err != nil {
		t.Fatal(err)
	}
	for says, given := range map[string]obj{
		"a boolean for blank, p": {"p": []any{}},
		`no parameter "P"`:       {"P": "x"},
		"give it as a string":    {"blank": "", "p": 9007199254740993.0},
		"<nil>":                  {"blank": "", "p": 9007199254740991.0},
	} {
		if _, err := s.Bind(given); !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("%v: got %v, want %q", given, err, says)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, m := range mistakes {
		f.Add(file(m.version, m.steps))
	}
	f.Add(file(2, stores+fills+`"{{params.p}}{{extracted.k}}","control":{"max_retries":1}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse(data)
		for i := 0; err == nil && i < len(s.Steps); i++ {
			if to, _ := s.Fallback(i); s.Next(i) > len(s.Steps) || to >= len(s.Steps) {
				t.Fatal("a jump leads nowhere")
			}
			_, _ = s.Fill(i, Values{Params: obj{"p": "{{"}})
		}
	})
}
