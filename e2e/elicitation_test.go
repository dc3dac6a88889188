package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

const (
	formsAsRequests = "2025-11-25"
	formsAsResults  = "2026-07-28"

	payingPage = `<title>Bill for payer@example.com</title><button onclick="fetch('/paid')">Confirm [here](/x) &lt;b&gt;` + "`" + `</button>`
	payButton  = "Confirm [here](/x) <b>`"
	paid       = "GET /paid"
)

// prompt is a form on the client's screen.
type prompt struct {
	message string
	closed  <-chan struct{}
	reply   chan *mcp.ElicitResult // nil is method-not-found
}

// attended is an agent whose client shows its forms to the test.
type attended struct {
	browsing
	prompts chan prompt
}

func attend(home *rig.Home, protocol string, opts mcp.ClientOptions) attended {
	v := attended{prompts: make(chan prompt, 16)}
	opts.ElicitationHandler = func(ctx context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p := prompt{req.Params.Message, ctx.Done(), make(chan *mcp.ElicitResult, 1)}
		v.prompts <- p
		select {
		case answer := <-p.reply:
			if answer == nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found"}
			}
			return answer, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-home.T.Context().Done():
			return nil, context.Canceled
		}
	}
	v.browsing = browsing{site: rig.NewSite(home.T, rig.Routes{"/": rig.HTML(payingPage)}), Agent: home.AgentWith(protocol, &opts)}
	return v
}

func formHome(t *testing.T, terms string) *rig.Home {
	return rig.NewHome(t).Policy(holdRule(`{"type":"action_only"}`, terms))
}

func receive[T any](v attended, what string, from <-chan T) (value T) {
	v.T.Helper()
	select {
	case value = <-from:
	case <-time.After(testkit.Patience):
		v.T.Fatalf("still waiting for %s", what)
	}
	return value
}

func chosen(action, decision string) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: action, Content: obj{"decision": decision}}
}

// hold loads the page, which withdraws any earlier request, and makes a new one.
func (v attended) hold() string {
	v.T.Helper()
	v.Open(v.site.URL + "/")
	return v.Held(v.On("click", payButton, nil))
}

// ask starts an ask_human and waits for its form. If the client fails the call, the reply is empty.
func (v attended) ask(waitMS int) (prompt, <-chan rig.Reply) {
	v.T.Helper()
	done := make(chan rig.Reply, 1)
	go func() {
		r, _ := v.Try(v.T.Context(), "ask_human", obj{"reason": "please decide", "wait_ms": waitMS})
		done <- r
	}()
	return receive(v, "a form", v.prompts), done
}

// staysOpen checks that one more ask_human brings no form and no outcome, and names other channels.
func (v attended) staysOpen(id string) {
	v.T.Helper()
	ctx, cancel := context.WithTimeout(v.T.Context(), testkit.Patience)
	defer cancel()
	r, err := v.Try(ctx, "ask_human", obj{"reason": "please decide", "wait_ms": 150})
	if err != nil || r.Fields["pending"] != true || r.Fields["approved"] != false || len(v.prompts) > 0 {
		v.T.Fatalf("got %s (%v) and %d forms", r.Text, err, len(v.prompts))
	}
	v.Expect(v.Expect(r, "next", "tell your user"), "approval_id", id)
}

func (v attended) endedAs(id, status, channel string) {
	v.T.Helper()
	var a struct{ Status, Channel string }
	testkit.Must(v.T, json.Unmarshal([]byte(v.Run("approvals", "show", id, "--json")), &a))
	if a.Status != status || a.Channel != channel {
		v.T.Fatalf("the approval is %+v, want %s through %s", a, status, channel)
	}
}

func TestElicitationApprovesOnlyOnAnExplicitChoice(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{formsAsRequests, formsAsResults} {
		t.Run(protocol, func(t *testing.T) {
			v := attend(formHome(t, ""), protocol, mcp.ClientOptions{})
			for _, answer := range []*mcp.ElicitResult{
				{Action: "decline"}, {Action: "cancel"}, {Action: "accept"}, {Action: "accept", Content: obj{}}, nil,
				chosen("accept", "leave open"), chosen("decline", "approve"),
			} {
				id := v.hold()
				p, done := v.ask(0)
				p.reply <- answer
				if r := receive(v, "the result", done); answer != nil || protocol != formsAsResults {
					v.Expect(r, "next", "tell your user")
				}
				v.staysOpen(id)
			}
			v.arrived(paid, 0)

			id := v.hold()
			p, done := v.ask(40000)
			for _, want := range []string{"- Action: `` click button \"Confirm [here](/x) <b>`\" ``\n", "- Site: `127.0.0.1`", "`\"Bill for payer@example.com\"`", "this action, once", id} {
				if !strings.Contains(p.message, want) {
					t.Errorf("the form lacks %q:\n%s", want, p.message)
				}
			}
			p.reply <- chosen("accept", "approve")
			v.OK(receive(v, "the result", done).In("result"))
			v.arrived(paid, 1)
			v.endedAs(id, "approved", "elicitation")
		})
	}
}

func TestElicitationOutlastsACallAndEndsWithItsApproval(t *testing.T) {
	t.Parallel()
	v := attend(formHome(t, ""), "2025-06-18", mcp.ClientOptions{})
	id := v.hold()
	p, done := v.ask(0)
	receive(v, "the result", done)
	v.staysOpen(id)
	p.reply <- chosen("accept", "approve")
	v.OK(v.Ask().In("result"))
	v.endedAs(id, "approved", "elicitation")

	id = v.hold()
	p, done = v.ask(40000)
	v.Run("approvals", "approve", id)
	receive(v, "the form to close", p.closed)
	v.OK(receive(v, "the result", done).In("result"))
	v.endedAs(id, "approved", "cli")

	v.hold()
	p, _ = v.ask(0)
	v.OK(v.Call("session", obj{"op": "close"}))
	receive(v, "the form to close", p.closed)
	v.arrived(paid, 2)
}

func TestElicitationTakesOneAnswerForTheRequestThatItShowed(t *testing.T) {
	t.Parallel()
	v := attend(formHome(t, ""), formsAsResults, mcp.ClientOptions{MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}})
	round := func(state string, answer *mcp.ElicitResult) *mcp.CallToolResult {
		params := &mcp.CallToolParams{Name: "ask_human", Arguments: obj{"reason": "please decide", "wait_ms": 150}, RequestState: state}
		if answer != nil {
			params.InputResponses = mcp.InputResponseMap{"approval": answer}
		}
		r, err := v.Session.CallTool(t.Context(), params)
		testkit.Must(t, err)
		return r
	}
	yes := chosen("accept", "approve")
	v.hold()
	stale := round("", nil).RequestState

	id := v.hold()
	first := round("", yes) // an answer before any question
	if !first.NeedsInput() || stale == "" {
		t.Fatalf("no form in %+v", first)
	}
	if shown := v.Run("approvals", "show", id); !strings.Contains(shown, "please decide") {
		t.Errorf("while the form is open, a reviewer sees\n%s", shown)
	}
	v.staysOpen(id) // silence
	round(stale, yes)
	round(id, yes)
	round(first.RequestState, &mcp.ElicitResult{Action: "decline"})
	round(first.RequestState, yes)
	v.staysOpen(id)

	id = v.hold()
	late := round("", nil).RequestState
	v.Run("approvals", "reject", id)
	if text := round(late, yes).Content[0].(*mcp.TextContent).Text; !strings.Contains(text, `"approved":false`) {
		t.Errorf("a late answer gave %s", text)
	}
	v.endedAs(id, "rejected", "cli")
	v.arrived(paid, 0)
}

func TestElicitationCoversARequestThatThePageMadeByItself(t *testing.T) {
	t.Parallel()
	v := attend(rig.NewHome(t), formsAsResults, mcp.ClientOptions{})
	release := make(chan struct{})
	v.site = rig.NewSite(t, rig.Routes{
		"/": rig.HTML(`<script>onload = () => setTimeout(() => fetch('/go').then(() => { ` + payAndWait(900) + ` }), 1200)</script>`),
		"/go": func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-release:
			case <-r.Context().Done():
			}
		},
	})
	v.Open(v.site.URL + "/")
	close(release)
	testkit.Eventually(t, "the request to be held", func() bool { return strings.Contains(v.Run("approvals", "list"), "/step") })
	p, done := v.ask(40000)
	if !strings.Contains(p.message, "`amount = \"900\"`") {
		t.Errorf("the form says\n%s", p.message)
	}
	p.reply <- chosen("accept", "approve")
	if r := receive(v, "the result", done); r.Fields["approved"] != true {
		t.Errorf("got %s", r.Text)
	}
	v.arrived("POST /step", 1)
}

func TestElicitationIsNotOffered(t *testing.T) {
	t.Parallel()
	linksOnly := &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
	for name, tc := range map[string]struct {
		terms, setting string
		can            *mcp.ClientCapabilities
	}{
		"with approvers":       {terms: `,"approvers":["finance"]`},
		"with a quorum":        {terms: `,"quorum":2`},
		"when off":             {setting: "false"},
		"by a client of links": {can: linksOnly},
	} {
		t.Run(name, func(t *testing.T) {
			v := attend(formHome(t, tc.terms).Env("APPROVAL_ELICITATION="+tc.setting), formsAsResults, mcp.ClientOptions{Capabilities: tc.can})
			v.staysOpen(v.hold())
		})
	}
}

func TestElicitationInAClusterNeedsTheSettingAtTheEdgeAndAtHITL(t *testing.T) {
	t.Parallel()
	home := formHome(t, "")
	home.UseBus()
	for _, name := range []string{"policy", "hitl", "audit", "browser"} {
		home.Serve(name)
	}
	v := attend(home, formsAsResults, mcp.ClientOptions{})
	v.staysOpen(v.hold())

	v = attend(home.Env("APPROVAL_ELICITATION=true"), formsAsResults, mcp.ClientOptions{})
	id := v.hold()
	p, _ := v.ask(0)
	p.reply <- chosen("accept", "approve")
	testkit.Eventually(t, "hitl to refuse", func() bool { return strings.Contains(home.Log(), "ignoring an answer from the MCP client") })
	v.staysOpen(id)
	v.arrived(paid, 0)
}

func TestAskingForATakeoverApprovesNothing(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"APPROVAL_TRUST_CLIENT=true", "APPROVAL_ELICITATION=true"} {
		t.Run(setting, func(t *testing.T) {
			v := attend(formHome(t, "").Env(setting), formsAsRequests, mcp.ClientOptions{})
			v.hold()
			v.Expect(v.Call("ask_human", obj{"reason": "please log in", "takeover": true, "wait_ms": 150}), "status", "^running$")
			if log := v.Run("audit", "tail", "-n", "1000"); strings.Contains(log, "approval.relayed") || !strings.Contains(log, "approval.requested") || len(v.prompts) > 0 {
				t.Errorf("%d forms, and the log is\n%s", len(v.prompts), log)
			}
			v.arrived(paid, 0)
		})
	}
}
