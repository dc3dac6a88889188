package console

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// standing is a grant or a remembered rejection, and where it stands.
type standing struct {
	approval.Standing
	feed *feed
	seq  uint64
}

func (c *Console) standing() (all []standing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		for _, s := range f.state.Standing(time.Now()) {
			all = append(all, standing{s, f, f.state.Seq})
		}
	}
	return all
}

func (c *Console) grants(w http.ResponseWriter, r *http.Request) error {
	return c.render(w, r, "grants", "Grants", c.standing())
}

func (c *Console) revoke(w http.ResponseWriter, r *http.Request) error {
	all := c.standing()
	i := slices.IndexFunc(all, func(s standing) bool { return s.Approval == r.PathValue("id") })
	if i < 0 {
		return refused(errors.New("that answer no longer stands"))
	}
	s := all[i]
	seq, err := review.Give(r.Context(), s.feed.conn, review.Order{Verb: review.Revoke, Reviewer: signin.Reviewer(r.Context()), Approval: s.Approval, Seq: s.seq})
	if err != nil {
		return refused(err)
	}
	s.feed.await(r.Context(), seq)
	http.Redirect(w, r, "/grants", http.StatusSeeOther)
	return nil
}
