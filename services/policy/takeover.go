package policy

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// factsLimit is short because other proposals wait meanwhile.
const factsLimit = 2 * time.Second

// wholeFacts fetches what a proposal made during a takeover keeps out of the log.
func (s *service) wholeFacts(ctx context.Context, proposal events.Event) (events.Effect, error) {
	ctx, cancel := context.WithTimeout(ctx, factsLimit)
	defer cancel()
	reply, err := rpc.View(ctx, s.Bus, proposal.Session, "", live.Request{Op: live.Facts, Approval: events.ApprovalID(proposal.Effect)})
	if err != nil {
		return events.Effect{}, err
	}
	if reply.Effect == nil {
		return events.Effect{}, errors.New("the browser sent no facts")
	}
	return *reply.Effect, nil
}

// withhold keeps what the driver may have typed out of the log: the words of the signs, and the amount unless a reviewer is to be asked about it.
func withhold(d events.Decision, e events.Effect) events.Decision {
	for i := 0; e.Withheld && i < len(d.Signs); i++ {
		d.Signs[i].Text = strings.ReplaceAll(string(d.Signs[i].Name), "_", " ")
	}
	if asks := d.Action == events.RequireApproval && (e.Driver == "" || d.Terms.Restricted()); e.Withheld && !asks {
		d.Amount, d.Projection = nil, nil
	}
	return d
}
