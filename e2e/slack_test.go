package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// markedUpPage has every channel's markup in its title and its button, and a password and an email in its form.
const (
	markedUpButton = "Confirm <!channel> *now* [here](https://x.test)"
	markedUpPage   = `<title>&lt;@U1> &lt;https://x.test|receipt> {{DATE(2030-01-01T00:00:00Z)}}</title><form method=post action=/expenses><p>Total: $900.50</p>
	<input type=hidden name=amount value=900.50><input type=password name=pin value=hunter2-pin><input name=payee value="payee@example.com">
	<button>Confirm &lt;!channel> *now* [here](https://x.test)</button></form>`
	projector     = `,"outcome_projector":{"amount_regex":"\\$(?P<amount>[0-9.]+)","warn_if_amount_exceeds":250}`
	withAuditFile = "HITL_BRIDGE_AUDIT_LOG=hitl-bridge-audit.ndjson"
	oneUse        = `{"type":"action_only"}`
)

func status(code int, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(code)
	}
}

func slackError(code string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintf(w, `{"ok":false,"error":%q}`, code) }
}

func hasAll(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func hasNone(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in\n%s", part, text)
		}
	}
}

func sends(t *testing.T, slack *rig.Slack, what string, c rig.Callback, want int) {
	t.Helper()
	if got := slack.Send(c); got != want {
		t.Fatalf("%s got status %d, want %d", what, got, want)
	}
}

func bridgeAudit(t *testing.T, home *rig.Home) string {
	data, err := os.ReadFile(filepath.Join(home.Dir, "hitl-bridge-audit.ndjson"))
	testkit.Must(t, err)
	return string(data)
}

// standInPolicy holds effects as the policy service would, for tests that need no browser.
type standInPolicy struct {
	t    *testing.T
	conn *bus.Conn
}

func (p standInPolicy) hold(terms events.ApprovalTerms) (id string) {
	scope := events.Scope{Session: events.NewID(), Caller: "agent", Effect: events.NewID()}
	_, err := p.conn.Publish(p.t.Context(), scope, events.PolicyDecided{
		Decision: events.Decision{Action: events.RequireApproval, Rule: "pay", Terms: &terms},
		Effect:   events.Effect{Verb: "click", Target: &events.Target{Role: "button", Name: "Pay " + scope.Effect, Key: scope.Effect}},
	})
	testkit.Must(p.t, err)
	id = events.ApprovalID(scope.Effect)
	testkit.Await(p.t, p.conn, func(e events.Event, _ events.ApprovalRequested) bool { return e.Approval == id })
	return id
}

// told waits until the log has it that a channel knows of a status.
func (p standInPolicy) told(id, channel, status string) events.ApprovalNotified {
	_, told := testkit.Await(p.t, p.conn, func(e events.Event, n events.ApprovalNotified) bool {
		return e.Approval == id && n.Channel == channel && n.Status == status
	})
	return told
}

func TestSlackApprovesOnlyByAFreshSignedPress(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, withAuditFile).Policy(holdRule(oneUse, projector))
	slack := home.UseSlack(nil)
	slack.Trouble(status(http.StatusTooManyRequests, "Retry-After", "1"), slackError("not_in_channel"))
	v := visitFrom(home, markedUpPage)
	id := v.Held(v.On("click", markedUpButton, nil))

	message := slack.Await(id, "Approve")
	hasAll(t, message, "Rule `ask` holds `click`", `Projected amount: $900.50\nRisk level: High`, "&lt;!channel&gt; *now*", "&lt;@U1&gt;", "[EMAIL_1]", "/approvals/"+id+"|")
	hasNone(t, message, "<!", "<@", "<https://x.test", "hunter2", "payee@")
	var blocks []struct{ Text struct{ Type, Text string } }
	testkit.Must(t, json.Unmarshal([]byte(message), &blocks))
	for _, block := range blocks {
		if block.Text.Type == "mrkdwn" {
			hasNone(t, block.Text.Text, "x.test", "*now*")
		}
	}

	press := rig.SlackCallback("U1", "payables", "approve", id)
	altered := rig.SlackCallback("U1", "payables", "reject", id)
	altered.Body = press.Body
	sends(t, slack, "an unsigned press", rig.Callback{Body: press.Body}, 401)
	sends(t, slack, "a forged press", press.Signed("a guess", time.Now()), 401)
	sends(t, slack, "an altered press", altered, 401)
	sends(t, slack, "an old press", press.Signed(rig.SlackSecret, time.Now().Add(-6*time.Minute)), 401)
	sends(t, slack, "a press from the future", press.Signed(rig.SlackSecret, time.Now().Add(7*time.Minute)), 401)
	sends(t, slack, "no payload", rig.Callback{Body: "payload=%7B"}.Signed(rig.SlackSecret, time.Now()), 400)
	sends(t, slack, "another button", rig.SlackCallback("U1", "", "maybe", id), 400)
	sends(t, slack, "a wildcard", rig.SlackCallback("U1", "", "approve", "*"), 400)
	sends(t, slack, "part of an id", rig.SlackCallback("U1", "", "approve", id[:6]), 409)
	v.arrived(expense, 0)

	slack.Trouble(status(http.StatusBadGateway))
	sends(t, slack, "the press", press, 200)
	sends(t, slack, "its replay", press, 409)
	sends(t, slack, "a later press", rig.SlackCallback("U2", "", "reject", id), 409)
	v.Expect(v.Ask().In("result"), "page", "Received")
	v.arrived(expense, 1)
	hasNone(t, slack.Await(id, "*Resolved:* approved by *payables* (Slack user U1)"), "button")
	hasAll(t, v.Run("approvals", "show", id), "slack:U1 (payables)")

	var record obj
	testkit.Must(t, json.Unmarshal([]byte(bridgeAudit(t, home)), &record)) // and so only one
	at, _ := record["decided_at_ms"].(float64)
	delete(record, "decided_at_ms")
	if want := "map[decided_by:payables decision:approved id:" + id + " outcome_projection:map[projected_amount:900.5 risk_level:high]]"; fmt.Sprint(record) != want || at == 0 {
		t.Errorf("the audit file has %v at %v", record, at)
	}
	if n := len(slack.Messages(id)); n != 1 {
		t.Errorf("%d messages were posted", n)
	}
	hasAll(t, home.Log(), "not_in_channel; check SLACK_CHANNEL")
	hasNone(t, home.Log()+v.Run("audit", "export"), rig.SlackToken, rig.SlackSecret)
}

func TestLocalServersShareSlacksAddress(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	slack := home.UseSlack(nil)
	first := visitFrom(home, expensePage)
	sends(t, slack, "an unknown id", rig.SlackCallback("U1", "", "approve", "abc"), 409)
	second := visitFrom(home, expensePage)
	left, id := first.Held(first.submit()), second.Held(second.submit())
	slack.Await(left, "Approve")
	slack.Await(id, "Approve")

	sends(t, slack, "a press for the other server", rig.SlackCallback("U1", "", "approve", id), 200)
	second.Expect(second.Ask().In("result"), "page", "Received")
	slack.Await(id, "*Resolved:* approved by *U1*")

	testkit.Must(t, first.Session.Close())
	slack.Await(left, "*Resolved:* withdrawn")
	second.Open(second.site.URL + "/?again")
	id = second.Held(second.submit())
	sends(t, slack, "a press once the first server has gone", rig.SlackCallback("U1", "", "reject", id), 200)
	first.arrived(expense, 0)
	second.arrived(expense, 1)
	if _, err := os.Stat(filepath.Join(home.Dir, "hitl-bridge-audit.ndjson")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an audit file that nobody asked for: %v", err)
	}
}

func TestSlackQuorumCountsListedUsersAcrossReplicas(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, withAuditFile)
	slack := home.UseSlack(map[string]string{"U1": "treasurer", "U2": "controller", "U3": "intern"})
	policy := standInPolicy{t, home.UseBus().As(events.Policy)}
	first := home.Serve("hitl")
	id := policy.hold(events.ApprovalTerms{Approvers: []string{"treasurer", "controller"}, Quorum: 2})
	policy.told(id, "slack", "pending")
	home.Serve("hitl")

	sends(t, slack, "a borrowed name", rig.SlackCallback("U9", "treasurer", "approve", id), 409)
	sends(t, slack, "a borrowed name's rejection", rig.SlackCallback("U9", "treasurer", "reject", id), 409)
	sends(t, slack, "no approver", rig.SlackCallback("U3", "controller", "approve", id), 409)
	testkit.Eventually(t, "they are told why", func() bool {
		told := strings.Join(slack.Bodies("POST /api/chat.postEphemeral"), "")
		return strings.Contains(told, "not in hitl_bridge.reviewers") && strings.Contains(told, "not one of this rule's approvers")
	})
	vote := rig.SlackCallback("U1", "anything", "approve", id)
	sends(t, slack, "a vote", vote, 200)
	hasAll(t, slack.Await(id, "Votes: 1 of 2: treasurer"), "Approve")

	testkit.Must(t, first.Kill())
	first.Stop()
	sends(t, slack, "its replay at another replica", vote, 409)
	sends(t, slack, "the second vote", rig.SlackCallback("U2", "", "approve", id), 200)
	slack.Await(id, "*Resolved:* approved by *treasurer, controller*")
	if file := bridgeAudit(t, home); len(slack.Messages(id)) != 1 || strings.Count(file, "\n") != 1 || !strings.Contains(file, "treasurer, controller") {
		t.Errorf("%d messages, and the audit file\n%s", len(slack.Messages(id)), file)
	}

	anyTwo := policy.hold(events.ApprovalTerms{Quorum: 2})
	sends(t, slack, "a vote of someone who may have another name elsewhere", rig.SlackCallback("U9", "", "approve", anyTwo), 409)
}

func TestSlackCatchesUpAfterARestart(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, withAuditFile)
	slack := home.UseSlack(nil)
	policy := standInPolicy{t, home.UseBus().As(events.Policy)}
	hitl := home.Serve("hitl")
	var ids [3]string
	for i := range ids {
		ids[i] = policy.hold(events.ApprovalTerms{})
		policy.told(ids[i], "slack", "pending")
	}
	waiting, answered, deleted := ids[0], ids[1], ids[2]
	slack.Trouble(slackError("message_not_found"), status(http.StatusTooManyRequests, "Retry-After", "3000"))
	home.Run("approvals", "approve", deleted)
	hasAll(t, policy.told(deleted, "slack", "approved").Refused, "message_not_found")
	home.Run("approvals", "reject", answered)
	testkit.Eventually(t, "Slack asks for a pause", func() bool { return strings.Contains(home.Log(), "in=50m0s") })
	unposted := policy.hold(events.ApprovalTerms{})
	policy.told(unposted, "slack", "")
	testkit.Must(t, hitl.Kill())
	hitl.Stop()
	if n := len(slack.Messages("")); n != len(ids) {
		t.Fatalf("%d messages, in spite of the pause", n)
	}

	home.Serve("hitl")
	slack.Await(answered, "rejected by")
	slack.Await(unposted, "Approve")
	if n, updates := len(slack.Messages(waiting)), slack.Hits("POST /api/chat.update"); n != 1 || updates != 3 || bridgeAudit(t, home) != "" {
		t.Errorf("%d messages for one request, %d updates, and the audit file %q", n, updates, bridgeAudit(t, home))
	}
}

func TestSlackDecisionOutlivesABrokenAuditFile(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, withAuditFile)
	slack := home.UseSlack(nil)
	policy := standInPolicy{t, home.UseBus().As(events.Policy)}
	file := filepath.Join(home.Dir, "hitl-bridge-audit.ndjson")
	testkit.Must(t, os.Mkdir(file, 0o700))
	refused := home.Command("serve", "hitl")
	if refused.Run() == nil || !strings.Contains(home.Log(), "check hitl_bridge.audit_log") {
		t.Fatal("the service ran with no audit file")
	}
	testkit.Must(t, os.Remove(file))

	home.Serve("hitl")
	id := policy.hold(events.ApprovalTerms{})
	slack.Await(id, "Approve")
	sends(t, slack, "an unknown id", rig.SlackCallback("U1", "", "approve", "abc"), 409)
	testkit.Must(t, os.Remove(file))
	testkit.Must(t, os.Mkdir(file, 0o700))
	press := rig.SlackCallback("U1", "", "reject", id)
	sends(t, slack, "a press that cannot be recorded", press, 409)
	testkit.Must(t, os.Remove(file))
	sends(t, slack, "someone else's", rig.SlackCallback("U2", "", "reject", id), 409)
	sends(t, slack, "the other button", rig.SlackCallback("U1", "", "approve", id), 409)
	sends(t, slack, "the same press again", press, 200)
	slack.Await(id, "*Resolved:* rejected by *U1*")
	if got := bridgeAudit(t, home); strings.Count(got, `"decision":"rejected","decided_by":"U1"`) != 1 {
		t.Errorf("the audit file has\n%s", got)
	}
}
