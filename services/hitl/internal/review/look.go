package review

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

// lookLimit is how long a session's worker has to answer.
const lookLimit = 5 * time.Second

// ServerGone is why a request cannot happen if no worker has its session.
const ServerGone = "the server that held it has stopped"

// Sight is what a session's worker adds to a waiting request. It must not be stored.
type Sight struct {
	Real   bool   // the request has its real values
	Remark string // why it has not, or which of them are cut short
	Gone   string // why it can no longer happen
}

// Viewer is a reviewer who looks at a waiting request.
type Viewer struct {
	Name      string
	Aliases   []string
	WorkerKey string
	// Brief leaves the effect as it is, and unmasks only the notes.
	Brief bool
}

// Look asks the worker whether a request still waits and, if the viewer may answer it, puts the real values into it.
func Look(ctx context.Context, conn *bus.Conn, a *Approval, v Viewer) (s Sight) {
	ctx, cancel := context.WithTimeout(ctx, lookLimit)
	defer cancel()
	req := live.Request{Op: live.Values, Approval: a.ID, Reviewer: v.Name, Aliases: v.Aliases, Brief: v.Brief, Texts: []string{a.AgentReason}}
	for _, vote := range a.Votes {
		req.Texts = append(req.Texts, vote.Note)
	}
	if !a.Terms.Admits(v.Name, v.Aliases...) {
		req = live.Request{Op: live.Check, Approval: a.ID, Reviewer: v.Name, Aliases: v.Aliases, Brief: true}
	}
	reply, err := rpc.View(ctx, conn, a.Session, v.WorkerKey, req)
	switch {
	case errors.Is(err, rpc.ErrNoService):
		return Sight{Gone: ServerGone}
	case errors.Is(err, context.DeadlineExceeded):
		return Sight{Remark: "Values are masked and cut short: the browser service did not answer."}
	case err != nil:
		return Sight{Remark: "Values are masked and cut short: " + strings.TrimSuffix(err.Error(), ".") + "."}
	case reply.Gone != "":
		return Sight{Gone: reply.Gone}
	case req.Op == live.Check || len(reply.Texts) != len(req.Texts):
		return Sight{Remark: "Values are masked and cut short, since this rule does not let you answer."}
	}
	a.AgentReason, a.Votes = reply.Texts[0], slices.Clone(a.Votes)
	for i := range a.Votes {
		a.Votes[i].Note = reply.Texts[i+1]
	}
	if reply.Effect != nil {
		a.Effect, a.Signs, s.Real = *reply.Effect, reply.Signs, true
	}
	s.Remark = strings.Join(reply.Notices, " ")
	return s
}
