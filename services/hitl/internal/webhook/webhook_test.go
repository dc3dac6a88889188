package webhook

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
)

// The vector is the one that the Standard Webhooks libraries test with.
func TestSignatureMatchesTheStandard(t *testing.T) {
	key, err := base64.StdEncoding.DecodeString("MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
	testkit.Must(t, err)
	header := sign(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", time.Unix(1614265330, 0), []byte(`{"test": 2432232314}`))
	if got := header.Get("webhook-signature"); got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Errorf("got %s", got)
	}
}

func TestEachVoteIsAMessageOfItsOwn(t *testing.T) {
	n := notice.Notice{Approval: approval.Approval{ID: "a", Status: approval.Pending}}
	for _, want := range []string{"msg_a_voted_1", "msg_a_voted_2"} {
		n.Votes = append(n.Votes, events.ApprovalVoted{Reviewer: want})
		if id, p := message(n, ""); id != want || p.Type != "approval.voted" || len(p.Data.Votes) != len(n.Votes) {
			t.Errorf("got %s with %+v", id, p)
		}
	}
}
