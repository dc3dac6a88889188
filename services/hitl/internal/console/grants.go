package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// maxShared is how many of the answers for always or for a site the page shows, latest first.
const maxShared = 500

// standing is an answer that also holds for repeats, and where it stands.
type standing struct {
	approval.Standing
	feed *feed // that can revoke it; nil if no server runs
	seq  uint64
	// Resting says that it is a rejection in a log that no server has.
	Resting bool
	// Revocable says that the reviewer may revoke it.
	Revocable bool
}

// resting is the rejections in the idle logs. They are read again only after a server has stopped or started,
// since a server that starts while its log is being read takes another.
type resting struct {
	mu    sync.Mutex
	feeds [2]int // how many were attached, and how many had ended
	read  bool
	all   []approval.Standing
}

// inIdleLogs lists the rejections that the next server on an idle log will apply. The grants there have ended with their sessions.
func (c *Console) inIdleLogs(ctx context.Context) (all []standing, err error) {
	if c.idle == nil {
		return nil, nil
	}
	c.mu.Lock()
	feeds := [2]int{len(c.feeds), c.detached}
	c.mu.Unlock()
	r := &c.resting
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.read || r.feeds != feeds {
		r.all = nil
		err = c.idle(ctx, func(ctx context.Context, conn *bus.Conn) error {
			found, err := review.ReadStanding(ctx, conn)
			r.all = append(r.all, found...)
			return err
		})
		r.feeds, r.read = feeds, err == nil
	}
	var noted []changes.Revocation
	err = errors.Join(err, c.answers(ctx, func(store *answers.Store) (err error) {
		noted, err = store.Revocations(ctx)
		return err
	}))
	for _, s := range r.all {
		if _, lifted := answers.Lifted(noted, s); s.Outcome == events.Rejected && !lifted && time.Now().Before(s.Until) && c.shows(ctx, s.Caller) {
			all = append(all, standing{Standing: s, Resting: true})
		}
	}
	return all, err
}

// inLogs lists the grants and the remembered rejections.
func (c *Console) inLogs(ctx context.Context) (all []standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		for _, s := range f.state.Standing(time.Now()) {
			if c.shows(ctx, s.Caller) {
				all = append(all, standing{Standing: s, feed: f, seq: f.state.Seq})
			}
		}
	}
	return all
}

func (c *Console) grants(w http.ResponseWriter, r *http.Request) error {
	var data struct {
		All     []standing
		More    int
		Problem string
	}
	var shared []answers.Answer
	idle, err := c.inIdleLogs(r.Context())
	err = errors.Join(err, c.answers(r.Context(), func(store *answers.Store) (err error) {
		shared, err = store.List(r.Context())
		return err
	}))
	if err != nil {
		data.Problem = err.Error()
	}
	shared = slices.DeleteFunc(shared, func(a answers.Answer) bool { return !c.shows(r.Context(), a.Caller) })
	slices.SortStableFunc(shared, func(a, b answers.Answer) int { return b.Since.Compare(a.Since) })
	data.All, data.More = append(c.inLogs(r.Context()), idle...), max(0, len(shared)-maxShared)
	for _, a := range shared[:len(shared)-data.More] {
		data.All = append(data.All, standing{Standing: a.Standing})
	}
	for i, s := range data.All {
		data.All[i].Revocable = s.MayRevoke(signin.Reviewer(r.Context()), signin.Aliases(r.Context())...)
	}
	return c.render(w, r, "grants", "Grants", data)
}

// revoker says where an answer can be revoked. Any running server can revoke one that they all share.
func (c *Console) revoker(ctx context.Context, id string) (s standing) {
	all := c.inLogs(ctx)
	if i := slices.IndexFunc(all, func(s standing) bool { return s.Approval == id }); i >= 0 {
		return all[i]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.feeds) > 0 {
		s.feed = c.feeds[0]
	}
	return s
}

func (c *Console) revoke(w http.ResponseWriter, r *http.Request) error {
	if err := c.revokeAnswer(r.Context(), r.PathValue("id")); err != nil {
		return refused(err)
	}
	http.Redirect(w, r, "/grants", http.StatusSeeOther)
	return nil
}

func (c *Console) revokeAnswer(ctx context.Context, id string) error {
	reviewer, aliases := signin.Reviewer(ctx), signin.Aliases(ctx)
	idle, _ := c.inIdleLogs(ctx) // one that cannot be read is not found below
	if i := slices.IndexFunc(idle, func(s standing) bool { return s.Approval == id }); i >= 0 {
		return c.answers(ctx, func(store *answers.Store) error { return store.Lift(ctx, idle[i].Standing, reviewer, aliases...) })
	}
	s := c.revoker(ctx, id)
	if s.feed == nil {
		return c.answers(ctx, func(store *answers.Store) error {
			_, err := store.Revoke(ctx, id, reviewer, aliases...)
			return err
		})
	}
	seq, err := review.Give(ctx, s.feed.conn, review.Order{Verb: review.Revoke, Reviewer: reviewer, Aliases: aliases, Approval: id, Seq: s.seq})
	if err == nil {
		s.feed.await(ctx, seq)
	}
	return err
}
