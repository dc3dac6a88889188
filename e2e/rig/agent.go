package rig

import (
	"context"
	"encoding/json"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// Obj is a JSON object.
type Obj = map[string]any

// Agent is an MCP client of a `dragon-head mcp` of its own, or of an HTTP edge.
type Agent struct {
	*Home
	Session *mcp.ClientSession
	Cmd     *exec.Cmd
	Handle  string // if set, the session of every call

	mu      sync.Mutex
	results []string
}

// Agent starts a server, with any flags of `dragon-head mcp`, and connects to it with the newest protocol.
func (h *Home) Agent(flags ...string) *Agent { return h.AgentWith("", nil, flags...) }

// AgentWith is Agent with a protocol version and client options.
func (h *Home) AgentWith(protocol string, opts *mcp.ClientOptions, flags ...string) *Agent {
	h.T.Helper()
	a := &Agent{Home: h, Cmd: h.Command(append([]string{"mcp"}, flags...)...)}
	a.connect(&mcp.CommandTransport{Command: a.Cmd, TerminateDuration: testkit.Patience}, protocol, opts)
	return a
}

// AgentUnder is Agent for a server that another program runs, such as a tracer.
func (h *Home) AgentUnder(program string, flags ...string) *Agent {
	h.T.Helper()
	path, err := exec.LookPath(program)
	testkit.Must(h.T, err)
	a := &Agent{Home: h, Cmd: h.Command("mcp")}
	a.Cmd.Path, a.Cmd.Args = path, slices.Concat([]string{program}, flags, a.Cmd.Args)
	a.connect(&mcp.CommandTransport{Command: a.Cmd, TerminateDuration: testkit.Patience}, "", nil)
	return a
}

func (a *Agent) connect(transport mcp.Transport, protocol string, opts *mcp.ClientOptions) {
	a.T.Helper()
	client := mcp.NewClient(&mcp.Implementation{Name: "test agent", Version: "1"}, opts)
	var err error
	a.Session, err = client.Connect(a.T.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	testkit.Must(a.T, err)
	a.T.Cleanup(func() { _ = a.Session.Close() })
}

// Reply is a tool's result.
type Reply struct {
	*mcp.CallToolResult
	Text   string
	Fields Obj
}

// Str returns a member that is a string, or "".
func (r Reply) Str(key string) string {
	s, _ := r.Fields[key].(string)
	return s
}

// List returns a member that is a list of objects.
func (r Reply) List(key string) []Obj {
	items, _ := r.Fields[key].([]any)
	list := make([]Obj, len(items))
	for i, item := range items {
		list[i], _ = item.(Obj)
	}
	return list
}

// In returns a member that is an object.
func (r Reply) In(key string) Reply {
	fields, _ := r.Fields[key].(Obj)
	return Reply{r.CallToolResult, r.Text, fields}
}

// Try calls a tool, and returns a protocol error rather than failing the test.
func (a *Agent) Try(ctx context.Context, tool string, args Obj) (Reply, error) {
	if a.Handle != "" {
		given := args
		args = Obj{"session": a.Handle}
		maps.Copy(args, given)
	}
	result, err := a.Session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return Reply{}, err
	}
	r := Reply{CallToolResult: result}
	if text, ok := result.Content[0].(*mcp.TextContent); ok {
		r.Text = text.Text
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.results = append(a.results, r.Text)
	err = json.Unmarshal([]byte(r.Text), &r.Fields)
	return r, err
}

// Call calls a tool.
func (a *Agent) Call(tool string, args Obj) Reply {
	a.T.Helper()
	r, err := a.Try(a.T.Context(), tool, args)
	testkit.Must(a.T, err)
	return r
}

// Transcript is the text of every result so far, one a line.
func (a *Agent) Transcript() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Join(a.results, "\n")
}

// Open navigates, which must succeed.
func (a *Agent) Open(url string) Reply {
	a.T.Helper()
	return a.OK(a.Call("navigate", Obj{"url": url}))
}

// Act calls act.
func (a *Agent) Act(args Obj) Reply {
	a.T.Helper()
	return a.Call("act", args)
}

// On does something to the control with a name. A nil value is left out.
func (a *Agent) On(action, name string, value any) Reply {
	a.T.Helper()
	return a.Act(Obj{"action": action, "target": Obj{"name": name}, "value": value})
}

// Click clicks the control with a name, which must succeed.
func (a *Agent) Click(name string) Reply {
	a.T.Helper()
	return a.OK(a.On("click", name, nil))
}

// ID returns the id of the one control that a result's outline shows with a label, such as "button Save".
func (a *Agent) ID(r Reply, label string) int {
	a.T.Helper()
	found := regexp.MustCompile(`\[(\d+) `+regexp.QuoteMeta(label)+`( [=✓][^\]]*)?\]`).FindAllStringSubmatch(r.Str("page")+r.Str("changes"), -1)
	if len(found) != 1 {
		a.T.Fatalf("%d controls are shown as %q in\n%.3000s", len(found), label, r.Text)
	}
	id, err := strconv.Atoi(found[0][1])
	testkit.Must(a.T, err)
	return id
}

// Read reads the outline.
func (a *Agent) Read(args Obj) Reply {
	a.T.Helper()
	args["format"] = "outline"
	return a.Call("get_state", args)
}

// Elements reads the JSON state's controls.
func (a *Agent) Elements(args Obj) []Obj {
	a.T.Helper()
	return a.Call("get_state", args).List("interactive_elements")
}

// Ask waits for a person.
func (a *Agent) Ask() Reply {
	a.T.Helper()
	return a.Call("ask_human", Obj{"reason": "please decide", "wait_ms": 40000})
}

// OK ends the test unless the status is ok.
func (a *Agent) OK(r Reply) Reply {
	a.T.Helper()
	return a.Expect(r, "status", "^ok$")
}

// Held ends the test unless the call was held, and returns the approval's id.
func (a *Agent) Held(r Reply) string {
	a.T.Helper()
	return a.Expect(r, "status", "^requires_human_approval$").Str("approval_id")
}

// Expect ends the test unless a member is a string that matches a regular expression.
func (a *Agent) Expect(r Reply, key, pattern string) Reply {
	a.T.Helper()
	if s, ok := r.Fields[key].(string); !ok || !regexp.MustCompile(pattern).MatchString(s) {
		a.T.Fatalf("%s does not match %s in\n%.3000s", key, pattern, r.Text)
	}
	return r
}

// Fails ends the test unless the call failed with a code, and its text matches a regular expression.
func (a *Agent) Fails(r Reply, code, pattern string) {
	a.T.Helper()
	if r.Str("status") != "failed" || r.Str("code") != code || !r.IsError || !regexp.MustCompile(pattern).MatchString(r.Text) {
		a.T.Fatalf("want the failure %s matching %s, got\n%.3000s", code, pattern, r.Text)
	}
}
