package edge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	edge "github.com/dragonhead/dragon-head/services/mcp-edge"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/workertest"
)

type client struct {
	*mcp.ClientSession
	t        *testing.T
	progress atomic.Int32
}

func connect(t *testing.T, w *workertest.Worker, protocol string, trust bool) *client {
	in, toEdge := io.Pipe()
	fromEdge, out := io.Pipe()
	cfg := edge.Config{Bus: w.As(events.Edge), Version: "1.2.3", Caller: "owner", TrustClient: trust, Log: testkit.Logger(t)}
	done := make(chan error, 1)
	go func() { done <- edge.Run(context.Background(), cfg, in, out) }()
	c := &client{t: t}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test agent"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { c.progress.Add(1) },
	}).Connect(t.Context(), &mcp.IOTransport{Reader: fromEdge, Writer: toEdge}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	testkit.Must(t, err)
	t.Cleanup(func() {
		cfg.Bus.Close() // spares the wait for a worker to close the sessions
		_ = c.Close()
		if err := <-done; err != nil {
			t.Errorf("Run gave %v at the end of input", err)
		}
	})
	return c
}

// start sends a call, and returns a function that waits for its result.
func (c *client) start(tool, args string, meta mcp.Meta) func() *mcp.CallToolResult {
	var result *mcp.CallToolResult
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = c.CallTool(c.t.Context(), &mcp.CallToolParams{Meta: meta, Name: tool, Arguments: json.RawMessage(args)})
		done <- err
	}()
	return func() *mcp.CallToolResult {
		c.t.Helper()
		testkit.Must(c.t, <-done)
		return result
	}
}

func text(r *mcp.CallToolResult) string { return r.Content[0].(*mcp.TextContent).Text }

func eachProtocol(t *testing.T, test func(*testing.T, *workertest.Worker, *client)) {
	t.Parallel()
	for _, protocol := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			w := workertest.New(t)
			c := connect(t, w, protocol, false)
			if got := c.InitializeResult(); got.ProtocolVersion != protocol || got.ServerInfo.Name != "dragon-head-mcp" || got.ServerInfo.Version != "1.2.3" {
				t.Fatalf("the handshake gave %+v", got)
			}
			test(t, w, c)
		})
	}
}

func TestToolsAreListedByNameAndOnlyHarmlessOnesAsReadOnly(t *testing.T) {
	t.Parallel()
	for _, trust := range []bool{false, true} {
		list, err := connect(t, workertest.New(t), "", trust).ListTools(t.Context(), nil)
		testkit.Must(t, err)
		for i, want := range slices.SortedFunc(slices.Values(toolspec.Tools()), func(a, b toolspec.Tool) int { return strings.Compare(a.Name, b.Name) }) {
			harmless := !want.Acts && (want.Name != toolspec.AskHuman || !trust)
			if got := list.Tools[i]; got.Name != want.Name || got.Annotations.ReadOnlyHint != harmless {
				t.Errorf("with trust %v, tool %d is %s with %+v", trust, i, got.Name, got.Annotations)
			}
		}
	}
}

func TestACallTravelsEncryptedInTheClientsTraceAndReportsProgress(t *testing.T) {
	eachProtocol(t, func(t *testing.T, w *workertest.Worker, c *client) {
		const trace = "0af7651916cd43dd8448eb211c80319c"
		wait := c.start("act", `{"action":"fill","target_id":"7","value":"canary","call_id":"a","session":null}`,
			mcp.Meta{"progressToken": "p", "traceparent": "00-" + trace + "-b7ad6b7169203331-01"})
		request := w.Open()
		call := w.Take()
		if call.Args != `{"action":"fill","call_id":"a","target_id":7,"value":"canary"}` || bytes.Contains(call.Request.Args, []byte("canary")) {
			t.Errorf("the arguments are %s, stored as %q", call.Args, call.Request.Args)
		}
		if call.Session != request.Session || call.Caller != "owner" || !strings.Contains(call.TraceParent, trace) ||
			!bytes.Contains(request.Data, []byte("test agent")) || time.Until(call.Request.Deadline) >= toolspec.CallLimit {
			t.Errorf("the call is %+v after %s", call, request.Data)
		}
		w.Say(call.Event, events.CallAccepted{Args: json.RawMessage("{}")})
		w.Say(call.Event, events.EffectStarted{})
		testkit.Eventually(t, "both steps were reported", func() bool { return c.progress.Load() >= 2 })
		const result = `{"status":"ok","changes":"<b> & more"}`
		w.Complete(call, result)
		if r := wait(); text(r) != result || r.IsError || !reflect.DeepEqual(r.StructuredContent, map[string]any{"status": "ok", "changes": "<b> & more"}) {
			t.Errorf("the result is %s and %+v", text(r), r)
		}
	})
}

func TestResultShapes(t *testing.T) {
	eachProtocol(t, func(t *testing.T, w *workertest.Worker, c *client) {
		opened := c.start("get_state", `{}`, nil)
		w.Open()
		w.Complete(w.Take(), `{}`)
		opened()
		exchange := func(change func(workertest.Call, *events.Reply)) *mcp.CallToolResult {
			wait := c.start("get_state", `{}`, nil)
			call := w.Take()
			reply := call.Reply(events.StatusOK, `{"page":"[EMAIL_1]"}`)
			change(call, &reply)
			w.Say(call.Event, events.CallCompleted{Reply: reply})
			return wait()
		}
		for status, isError := range map[events.Status]bool{
			events.StatusFailed: true, events.StatusUnknown: true, events.StatusBlocked: false, events.StatusRejected: false, events.StatusVoid: false,
		} {
			if r := exchange(func(_ workertest.Call, r *events.Reply) { r.Status = status }); r.IsError != isError || r.StructuredContent == nil {
				t.Errorf("%s gave %+v", status, r)
			}
		}
		const plain = `{"page":"a@example.com"}`
		if r := exchange(func(call workertest.Call, r *events.Reply) { r.Plain = w.Seal(call, plain) }); text(r) != plain {
			t.Errorf("the unmasked result came as %s", text(r))
		}
		picture, err := blob.Put(t.Context(), w.Conn, []byte("pixels"))
		testkit.Must(t, err)
		r := exchange(func(_ workertest.Call, r *events.Reply) { r.Image = picture })
		if len(r.Content) != 2 || string(r.Content[1].(*mcp.ImageContent).Data) != "pixels" || r.StructuredContent != nil {
			t.Errorf("a result with a picture came as %+v", r)
		}
	})
}

func TestTheClientsCancellationReachesTheLog(t *testing.T) {
	eachProtocol(t, func(t *testing.T, w *workertest.Worker, c *client) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go func() { _, _ = c.CallTool(ctx, &mcp.CallToolParams{Name: "get_state"}) }()
		w.Open()
		call := w.Take()
		cancel()
		if e := w.Next(events.KindCallCancelled); e.Call != call.Call {
			t.Errorf("cancelled %s, want %s", e.Call, call.Call)
		}
	})
}

const handshake = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"1999-01-01","capabilities":{},"clientInfo":{"name":"sh","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func callLine(id any, tool, args string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, args)
}

// pipe feeds the edge a script, and returns a function that waits for its output.
func pipe(t *testing.T, w *workertest.Worker, grace time.Duration, lines ...string) func() string {
	var out bytes.Buffer
	in := strings.NewReader(handshake + strings.Join(lines, "\r\n"))
	cfg := edge.Config{Bus: w.As(events.Edge), Log: testkit.Logger(t)}
	done := make(chan error, 1)
	go func() { done <- edge.RunWithGrace(t.Context(), cfg, in, &out, grace) }()
	return func() string {
		testkit.Must(t, <-done)
		return out.String()
	}
}

func closeSession(t *testing.T, w *workertest.Worker) {
	t.Helper()
	call := w.Take()
	if call.Args != `{"op":"close"}` {
		t.Fatalf("got %s, want the session closed", call.Args)
	}
	w.Complete(call, `{"status":"ok"}`)
}

func TestBadLinesAreAnsweredAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	w := workertest.New(t)
	for _, tc := range []struct{ line, want string }{
		{"{not json", `"id":null,"error":{"code":-32700`},
		{"\"\xff\"", `"id":null,"error":{"code":-32700`},
		{strings.Repeat("x", 10<<20+1), `"id":null,"error":{"code":-32600`},
		{`[1]`, `"id":null,"error":{"code":-32600`},
		{`{"jsonrpc":"2.0","id":1,"method":"no/such"}`, `"id":1,"error":{"code":-32601`},
		{callLine(1, "no_such_tool", `{}`), `"id":1,"error":{"code":-32602`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":5}}`, `"id":1,"error":{"code":-32602`},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"act","_meta":"canary"}}`, `"id":1,"error":{"code":-32602`},
		{callLine(1, "act", `{"action":"canary"}`), `call_page_tool."},"isError":true`},
		{callLine("null", "get_state", `{}`), ""},
		{" \t", ""},
	} {
		out := pipe(t, w, testkit.Patience, tc.line, callLine(2, "ask_human", `{"reason":"a < b"}`))()
		lines := 3
		if tc.want == "" {
			lines = 2
		}
		if !strings.Contains(out, tc.want) || strings.Count(out, "\n") != lines || strings.Contains(out, "canary") ||
			!strings.Contains(out, `"protocolVersion":"2025-11-25"`) || !strings.Contains(out, `"structuredContent":{"approved":false,"pending":false`) {
			t.Errorf("%.80q gave\n%s", tc.line, out)
		}
	}
	if head, err := w.Conn.Head(t.Context()); head != 0 || err != nil {
		t.Errorf("the log has %d events (%v)", head, err)
	}
}

func TestCallsReachTheLogInOrderAndRunConcurrentlyInOneSession(t *testing.T) {
	t.Parallel()
	w := workertest.New(t)
	lines := make([]string, 50)
	for i := range lines {
		lines[i] = callLine(i+1, "act", fmt.Sprintf(`{"target_id":%d}`, i+1))
	}
	wait := pipe(t, w, testkit.Patience, lines...)
	w.Open()
	calls := make([]workertest.Call, len(lines))
	for i := range calls {
		if calls[i] = w.Take(); calls[i].Args != fmt.Sprintf(`{"target_id":%d}`, i+1) {
			t.Fatalf("call %d is %s", i, calls[i].Args)
		}
	}
	for _, call := range calls {
		w.Complete(call, `{"z":1,"a":2}`)
	}
	closeSession(t, w)
	if out := wait(); strings.Count(out, `"structuredContent":{"z":1,"a":2}`) != len(lines) {
		t.Errorf("the output is\n%s", out)
	}
}

func TestACallThatOutlastsTheInputIsCancelledAndStillAnswered(t *testing.T) {
	t.Parallel()
	w := workertest.New(t)
	wait := pipe(t, w, 3*time.Second, callLine(1, "act", `{"action":"reload"}`))
	w.Open()
	w.Take()
	w.Next(events.KindCallCancelled)
	closeSession(t, w)
	if out := wait(); !strings.Contains(out, `{"status":"outcome_unknown","code":"cancelled"`) {
		t.Errorf("the output is\n%s", out)
	}
}
