package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/testkit/slacksocket"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func useSocketMode(home *rig.Home, reviewers map[string]string) *rig.Slack {
	slack := home.UseSlack(reviewers)
	home.Env("SLACK_APP_TOKEN="+slacksocket.AppToken, "SLACK_SIGNING_SECRET=", "DRAGON_HEAD_LOG=debug")
	return slack
}

func TestSlackApprovesBySocketModeWithNoAddress(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t, withAuditFile)
	slack := useSocketMode(home, nil)
	home.Agent()
	neighbour := slack.Socket.Next()
	v := visitFrom(home, expensePage)
	slack.Socket.Next()
	id := v.Held(v.submit())
	slack.Await(id, "Approve")
	if conn, err := net.Dial("tcp", slack.Addr); err == nil {
		t.Errorf("something listens at hitl_bridge.bind_addr (closing gave %v)", conn.Close())
	}
	v.arrived(expense, 0)

	// Slack picks any connection, here that of another server of the same state directory.
	press := rig.SlackPayload("U1", "payables", "approve", id)
	neighbour.Deliver("interactive", press)
	v.Expect(v.Ask().In("result"), "page", "Received")
	slack.Await(id, "*Resolved:* approved by *payables*")
	neighbour.Deliver("interactive", press)
	testkit.Eventually(t, "a second press is refused", func() bool {
		return strings.Contains(strings.Join(slack.Bodies("POST /api/chat.postEphemeral"), ""), "is already approved")
	})
	v.arrived(expense, 1)
	hasAll(t, bridgeAudit(t, home), id)
	hasNone(t, home.Log()+v.Run("audit", "export")+v.Run("doctor"), slacksocket.AppToken, slacksocket.TicketPrefix, rig.SlackToken)
}

func TestSlackQuorumCountsPressesOnAnyReplicasSocket(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t)
	slack := useSocketMode(home, map[string]string{"U1": "treasurer", "U2": "controller", "U3": "intern"})
	policy := standInPolicy{t, home.UseBus().As(events.Policy)}
	replica := home.Serve("hitl")
	first := slack.Socket.Next()
	home.Serve("hitl")
	second := slack.Socket.Next()
	id := policy.hold(events.ApprovalTerms{Approvers: []string{"treasurer", "controller", "group:finance"}, Quorum: 2})
	policy.told(id, "slack", "pending")

	vote := rig.SlackPayload("U1", "", "approve", id)
	first.Deliver("interactive", vote)
	slack.Await(id, "Votes: 1 of 2: treasurer")
	second.Deliver("interactive", vote)
	second.Deliver("interactive", rig.SlackPayload("U3", "", "approve", id))
	testkit.Eventually(t, "they are told why", func() bool {
		told := strings.Join(slack.Bodies("POST /api/chat.postEphemeral"), "")
		return strings.Contains(told, "already counted") && strings.Contains(told, "answer in the console")
	})

	replica.Stop()
	testkit.Eventually(t, "the stopped replica's connection is closed", first.Closed)
	second.Disconnect("refresh_requested")
	slack.Socket.Next().Deliver("interactive", rig.SlackPayload("U2", "", "approve", id))
	slack.Await(id, "*Resolved:* approved by *treasurer, controller*")
}
