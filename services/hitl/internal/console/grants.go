package console

import (
	"context"
	"net/http"
	"slices"
	"time"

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
}

// inLogs lists the grants and the remembered rejections.
func (c *Console) inLogs(ctx context.Context) (all []standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		for _, s := range f.state.Standing(time.Now()) {
			if c.shows(ctx, s.Caller) {
				all = append(all, standing{s, f, f.state.Seq})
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
	if err := c.answers(r.Context(), func(store *answers.Store) (err error) {
		shared, err = store.List(r.Context())
		return err
	}); err != nil {
		data.Problem = err.Error()
	}
	shared = slices.DeleteFunc(shared, func(a answers.Answer) bool { return !c.shows(r.Context(), a.Caller) })
	slices.SortStableFunc(shared, func(a, b answers.Answer) int { return b.Since.Compare(a.Since) })
	data.All, data.More = c.inLogs(r.Context()), max(0, len(shared)-maxShared)
	for _, a := range shared[:len(shared)-data.More] {
		data.All = append(data.All, standing{Standing: a.Standing})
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
	s := c.revoker(ctx, id)
	if s.feed == nil {
		return c.answers(ctx, func(store *answers.Store) error {
			_, err := store.Revoke(ctx, id, signin.Reviewer(ctx))
			return err
		})
	}
	seq, err := review.Give(ctx, s.feed.conn, review.Order{Verb: review.Revoke, Reviewer: signin.Reviewer(ctx), Approval: id, Seq: s.seq})
	if err == nil {
		s.feed.await(ctx, seq)
	}
	return err
}
