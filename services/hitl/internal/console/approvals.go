package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// maxInbox is how many requests the inbox shows at once, oldest first.
const maxInbox = 50

// card is a request as one reviewer sees it.
type card struct {
	record
	Client   string // the MCP client's name for itself
	Waiting  bool
	Admitted bool // the rule lets this reviewer answer
	Voted    bool
	Outcome  outcome // once it is answered
	review.Sight

	feed *feed
	key  string // of the session's worker
}

// NamesGroup reports whether the rule has a group among its approvers.
func (a card) NamesGroup() bool {
	return a.Terms != nil && slices.ContainsFunc(a.Terms.Approvers, events.IsGroup)
}

// pending lists the requests that wait, oldest first, with no steps yet.
func (c *Console) pending(ctx context.Context) (cards []card) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		for id, h := range f.state.Holds {
			at := f.state.Sessions[h.Scope.Session]
			if !h.Requested || h.Withdrawn || at == nil || time.Now().After(h.Request.Expires) || !c.shows(ctx, h.Scope.Caller) {
				continue
			}
			a := approval.Approval{
				ID: id, Status: approval.Pending, Session: h.Scope.Session, Caller: h.Scope.Caller, Requested: h.Since,
				ApprovalRequested: h.Request, AgentReason: f.reasons[id], Votes: slices.Clone(h.Votes), Seq: h.Seq,
			}
			cards = append(cards, card{record: record{Approval: a}, Client: at.Request.Client, Waiting: true, feed: f, key: at.Key})
		}
	}
	slices.SortFunc(cards, func(a, b card) int { return cmp.Or(a.Requested.Compare(b.Requested), cmp.Compare(a.ID, b.ID)) })
	return cards
}

func (c *Console) findPending(ctx context.Context, id string) (card, bool) {
	cards := c.pending(ctx)
	if i := slices.IndexFunc(cards, func(a card) bool { return a.ID == id }); i >= 0 {
		return cards[i], true
	}
	return card{}, false
}

// complete adds to a pending card what takes a reading of the log, and what depends on the reviewer.
// For a card that the reviewer's page has already, it leaves out the real values of the effect.
func (c *Console) complete(ctx context.Context, a *card, known []string) {
	c.mu.Lock()
	rec := a.feed.steps[a.ID]
	c.mu.Unlock()
	if rec == nil {
		var err error
		rec, err = readRecord(ctx, a.feed.conn, a.ID)
		if rec == nil {
			c.log.DebugContext(ctx, "showing a request without its steps", "approval", a.ID, "error", err)
			rec = &record{}
		} else {
			c.mu.Lock()
			if a.feed.state.Holds[a.ID] != nil {
				a.feed.steps[a.ID] = rec
			}
			c.mu.Unlock()
		}
	}
	reviewer, aliases := signin.Reviewer(ctx), signin.Aliases(ctx)
	a.Steps, a.AgentReason, a.Admitted = rec.Steps, cmp.Or(a.AgentReason, rec.AgentReason), a.Terms.Admits(reviewer, aliases...)
	a.Voted = approval.HasVoted(a.Votes, reviewer, events.Account(aliases))
	a.Sight = review.Look(ctx, a.feed.conn, &a.Approval, review.Viewer{Name: reviewer, Aliases: aliases, WorkerKey: a.key, Brief: slices.Contains(known, a.ID)})
}

// knownCards lists the requests whose real values a page that refreshes itself has already.
func knownCards(r *http.Request) []string { return strings.Fields(r.Header.Get("Known-Cards")) }

func (a *card) view(ctx context.Context, op string) (live.Reply, error) {
	return rpc.View(ctx, a.feed.conn, a.Session, a.key, live.Request{Op: op, Approval: a.ID, Reviewer: signin.Reviewer(ctx), Aliases: signin.Aliases(ctx)})
}

func (c *Console) inbox(w http.ResponseWriter, r *http.Request) error {
	cards := c.pending(r.Context())
	shown := cards[:min(len(cards), maxInbox)]
	var completing sync.WaitGroup
	for i := range shown {
		completing.Go(func() { c.complete(r.Context(), &shown[i], knownCards(r)) })
	}
	completing.Wait()
	return c.render(w, r, "inbox", "Inbox", struct {
		Cards     []card
		Takeovers []session
		More      int
	}{shown, c.takeovers(r.Context()), len(cards) - len(shown)})
}

// find reads an approval from whichever log has it, and calls use while that log is open.
func (c *Console) find(ctx context.Context, id string, use func(context.Context, *bus.Conn, *record) error) error {
	var found bool
	var result error
	asker := ctx
	visit := func(ctx context.Context, conn *bus.Conn) error {
		if found {
			return nil
		}
		rec, err := readRecord(ctx, conn, id)
		if rec != nil && c.shows(asker, rec.Caller) {
			found, result = true, use(ctx, conn, rec)
		}
		return err
	}
	c.mu.Lock()
	feeds := slices.Clone(c.feeds)
	c.mu.Unlock()
	for _, f := range feeds {
		_ = visit(ctx, f.conn) // it is tried again below
	}
	if found {
		return result
	}
	if err := c.logs(ctx, visit); !found {
		return cmp.Or(err, notFound("The log has no such request."))
	}
	return result
}

func (c *Console) approval(w http.ResponseWriter, r *http.Request) error {
	return c.find(r.Context(), r.PathValue("id"), func(ctx context.Context, conn *bus.Conn, rec *record) (err error) {
		a, pending := c.findPending(r.Context(), rec.ID)
		if pending && rec.Status == approval.Pending {
			a.Approval = rec.Approval
			c.complete(ctx, &a, knownCards(r))
		} else {
			a = card{record: *rec}
			if a.Outcome, err = c.readOutcome(ctx, conn, rec); err != nil {
				return err
			}
		}
		return c.render(w, r, "approval", "Request "+a.ID, a)
	})
}

func (c *Console) decide(w http.ResponseWriter, r *http.Request) error {
	id, choice := r.PathValue("id"), r.PostFormValue("answer")
	if choice != "approve" && choice != "reject" {
		return refused(errors.New("the answer must be approve or reject"))
	}
	answer := review.Answer{
		Approve: choice == "approve", Reviewer: signin.Reviewer(r.Context()), Aliases: signin.Aliases(r.Context()), Channel: events.ChannelConsole, Note: note(r),
	}
	a, pending := c.findPending(r.Context(), id)
	if !pending {
		return refused(errors.New("this request no longer waits, so your answer does not count"))
	}
	// The choice has the count that the card's sentence gave. The service refuses one that was not offered.
	answer.For = events.Reach(r.PostFormValue("for"))
	for _, offered := range reach.Offered(a.ApprovalRequested) {
		if offered.For == answer.For {
			answer.Choice = offered
		}
	}
	if _, err := review.Decide(r.Context(), a.feed.conn, a.Approval, answer); err != nil {
		return refused(err)
	}
	http.Redirect(w, r, "/approvals/"+a.ID, http.StatusSeeOther)
	return nil
}

func note(r *http.Request) string {
	return strings.TrimSpace(strings.ReplaceAll(r.PostFormValue("note"), "\r\n", "\n"))
}

// picture is the live page for those who may answer, while they still can. Otherwise it is the masked one that the log kept.
func (c *Console) picture(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if a, pending := c.findPending(r.Context(), id); pending && a.Terms.Admits(signin.Reviewer(r.Context()), signin.Aliases(r.Context())...) {
		reply, err := a.view(r.Context(), live.Preview)
		if err == nil {
			return writeImage(w, "image/jpeg", reply.Image)
		}
		c.log.DebugContext(r.Context(), "no live picture", "approval", id, "error", err)
	}
	return c.find(r.Context(), id, func(ctx context.Context, conn *bus.Conn, rec *record) error {
		if rec.Image == "" {
			return notFound("No picture was kept.")
		}
		image, err := archive.Picture(ctx, conn, rec.Image)
		if err != nil {
			return err
		}
		return writeImage(w, "image/png", image)
	})
}

func writeImage(w http.ResponseWriter, kind string, image []byte) error {
	w.Header().Set("Content-Type", kind)
	_, err := w.Write(image) //nolint:gosec // a picture, sent as one
	return err
}
