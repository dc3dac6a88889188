package arguments_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/arguments"
)

func schemaOf(name string) *jsonschema.Schema {
	for _, tool := range toolspec.Tools() {
		if tool.Name == name {
			return tool.Input
		}
	}
	return nil
}

func encode(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

var cases = []struct{ tool, args, want string }{
	{"get_state", ``, `{}`},
	{"get_state", `{"urls":"true","budget":" 500 ","within":12,"query":null,"other":null}`, `{"budget":500,"urls":true,"within":"12"}`},
	{"act", `{"steps":"[{\"action\":\"fill\",\"target\":\"{\\\"row\\\":7}\",\"value\":1.50}]"}`, `{"steps":[{"action":"fill","target":{"row":"7"},"value":"1.50"}]}`},
	{"act", `{"value":"true","target_id":3.0}`, `{"target_id":3,"value":"true"}`},
	{"act", `{"target_id":1.5}`, `target_id must be of type integer`},
	{"act", `{"target_id":9007199254740993}`, `target_id must be of type integer`},
	{"act", `{"steps":[{"action":"click"},{"value":"canary"}]}`, `steps[1] lacks the required key "action"`},
	{"act", `{"steps":[],"target":{"name":""},"target_id":"0","at":[0,0],"values":"[]","value":"","wait_for_previous":true}`, `{"at":[0,0],"value":""}`},
	{"act", `{"steps":[{"action":"","value":"","target":{}}],"action":"back"}`, `{"action":"back"}`},
	{"ask_human", `{"reason":"x","wait_ms":0,"context":""}`, `{"reason":"x","wait_ms":0}`},
	{"ask_human", `{"reason":"","wait_ms":""}`, `the length of reason must be at least 1`},
	{"run_skill", `{"skill_name":"a","params":{"note":"","count":0}}`, `{"params":{"count":0,"note":""},"skill_name":"a"}`},
	{"extract", `{"inline":{"table":"t","selector":"","fields":{}},"budget":0}`, `{"inline":{"table":"t"}}`},
	{"act", `{"target":{"nmae":"canary"}}`, `target has an unknown key "nmae"; it takes: css, name, role, row`},
	{"get_state", `{"urls":"canary"}`, `urls must be of type boolean`},
	{"get_state", `{"budget":1}`, `budget must be at least 100`},
	{"get_state", `["canary"]`, `arguments must be of type object`},
	{"session", `{"op":"canary"}`, `op must be one of: open, list, close`},
	{"navigate", `{"url":null}`, `arguments lacks the required key "url"`},
	{"navigate", `{"url":"` + strings.Repeat("a", 8193) + `"}`, `the length of url must be at most 8192`},
}

func TestCoercionsAndRefusals(t *testing.T) {
	for _, tc := range cases {
		args, err := arguments.Check(schemaOf(tc.tool), []byte(tc.args))
		got := string(encode(args))
		if err != nil {
			got = err.Error()
		}
		if got != tc.want {
			t.Errorf("%s %.100s gave %s, want %s", tc.tool, tc.args, got, tc.want)
		}
	}
}

func TestMembersSentAsStringsMeanTheSame(t *testing.T) {
	schema := schemaOf("act")
	rapid.Check(t, func(t *rapid.T) {
		plain := map[string]any{
			"target_id": rapid.Int32().Draw(t, "id"),
			"target":    map[string]any{"name": rapid.String().Draw(t, "name")},
			"values":    rapid.SliceOfN(rapid.String(), 1, 5).Draw(t, "values"),
		}
		quoted := map[string]any{}
		for key, value := range plain {
			quoted[key] = string(encode(value))
		}
		want, plainErr := arguments.Check(schema, encode(plain))
		if got, err := arguments.Check(schema, encode(quoted)); err != nil || plainErr != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s became %s (%v)", encode(quoted), encode(got), err)
		}
	})
}

// FuzzCheck holds what is accepted to an independent validator, and to a second pass changing nothing.
func FuzzCheck(f *testing.F) {
	tools, validators := toolspec.Tools(), map[string]*jsonschema.Resolved{}
	for _, tool := range tools {
		var schema jsonschema.Schema
		testkit.Must(f, json.Unmarshal(encode(tool.Input), &schema))
		resolved, err := schema.Resolve(nil)
		testkit.Must(f, err)
		validators[tool.Name] = resolved
	}
	for _, tc := range cases {
		f.Add([]byte(tc.args))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, tool := range tools {
			args, err := arguments.Check(tool.Input, raw)
			if err != nil {
				continue
			}
			testkit.Must(t, validators[tool.Name].Validate(args))
			if again, err := arguments.Check(tool.Input, encode(args)); err != nil || !reflect.DeepEqual(again, args) {
				t.Fatalf("%s: %v became %v (%v)", tool.Name, args, again, err)
			}
		}
	})
}
