package e2e

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestBothProtocolGenerations(t *testing.T) {
	for _, version := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<p>A &lt;b&gt; &amp; more</p><button>Go</button>`)})
			var progress atomic.Int32
			a := rig.NewHome(t).AgentWith(version, &mcp.ClientOptions{
				ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { progress.Add(1) },
			})
			if got := a.Session.InitializeResult(); got.ProtocolVersion != version || got.ServerInfo.Name != "dragon-head-mcp" {
				t.Errorf("the handshake gave %+v", got)
			}
			const trace = "0af7651916cd43dd8448eb211c80319c"
			_, err := a.Session.CallTool(t.Context(), &mcp.CallToolParams{
				Meta: mcp.Meta{"progressToken": "p", "traceparent": "00-" + trace + "-b7ad6b7169203331-01"}, Name: "navigate", Arguments: obj{"url": site.URL},
			})
			testkit.Must(t, err)
			testkit.Eventually(t, "progress has been reported", func() bool { return progress.Load() >= 2 })
			if n := strings.Count(a.Run("audit", "export"), trace); n < 6 {
				t.Errorf("%d events continue the client's trace", n)
			}

			// A client may keep only the text or only the structured part, of results and of failures.
			for _, r := range []rig.Reply{a.Expect(a.Read(obj{}), "page", "A <b> & more"), a.Act(obj{"action": "click", "target_id": 9})} {
				if !reflect.DeepEqual(r.StructuredContent, any(r.Fields)) || strings.Contains(r.Text, `\u003c`) || r.IsError != (r.Str("status") == "failed") {
					t.Errorf("the text is %s and the structured part %v", r.Text, r.StructuredContent)
				}
			}
		})
	}
}

func TestSchemasAreFlatAndStringsAreCoerced(t *testing.T) {
	v := visit(t, `<input aria-label=Qty>`)
	tools, err := v.Session.ListTools(t.Context(), nil)
	testkit.Must(t, err)
	for _, tool := range tools.Tools {
		schema, _ := json.Marshal(tool.InputSchema)
		if strings.Contains(string(schema), `Of"`) || !strings.Contains(string(schema), `"session"`) || tool.Annotations == nil || tool.Description == "" {
			t.Errorf("%s is defined as %s", tool.Name, schema)
		}
	}
	if tools.Tools[0].Name != "act" || tools.Tools[1].Name != "ask_human" {
		t.Error("the tools are out of order")
	}
	v.Expect(v.Act(obj{"steps": `[{"action":"fill","target_id":"1","value":42}]`}), "changes", "Qty =42")
	v.Expect(v.Read(obj{"force_refresh": "true", "budget": "500"}), "page", "Qty")

	before := v.Run("audit", "tail", "-n", "1000", "--json")
	for want, args := range map[string]obj{
		"action must be one of: click":      {"action": "canary"},
		`unknown key "tagret"`:              {"action": "click", "tagret": "canary"},
		"target_id must be of type integer": {"action": "click", "target_id": "canary"},
		"steps[0] lacks":                    {"steps": []obj{{"value": "canary"}}},
	} {
		if r := v.Act(args); !r.IsError || r.Str("code") != "invalid_arguments" || !strings.Contains(r.Str("message"), want) || strings.Contains(r.Text, "canary") {
			t.Errorf("%v gave %s, want %q", args, r.Text, want)
		}
	}
	if v.Run("audit", "tail", "-n", "1000", "--json") != before {
		t.Error("a call with bad arguments reached the log")
	}
}

func TestAPipedScriptIsAnsweredInOrderDespiteBadLines(t *testing.T) {
	t.Parallel()
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<input aria-label=Word>`)})
	call := func(id, tool, args string) string {
		return `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + args + `}}`
	}
	cmd := rig.NewHome(t).Command("mcp")
	cmd.Stdin = strings.NewReader(strings.Join([]string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "", "{not json", strings.Repeat("x", 11<<20),
		call("2", "no_such_tool", "{}"),
		call("3", "navigate", `{"url":"`+site.URL+`"}`),
		call("4", "act", `{"action":"type","target_id":1,"value":"a"}`),
		call("5", "act", `{"action":"type","target_id":1,"value":"b"}`),
	}, "\r\n"))
	out, err := cmd.Output()
	testkit.Must(t, err)
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, `{"jsonrpc":"2.0"`) || !json.Valid([]byte(line)) {
			t.Errorf("stdout has %q", line)
		}
	}
	for _, want := range []string{`"id":null,"error":{"code":-32700`, `"id":null,"error":{"code":-32600`, `"id":2,"error":{"code":-32602`, `Word =ab]`} {
		if !strings.Contains(string(out), want) {
			t.Errorf("no %s in\n%s", want, out)
		}
	}
}
