package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
	"github.com/dragonhead/dragon-head/services/hitl/internal/review"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// session is a copy of a running session's state.
type session struct {
	approval.Session
	MayDrive bool // the reviewer may take it over

	feed *feed
	seq  uint64
}

// Wanted reports whether the agent waits for somebody to take over.
func (s session) Wanted() bool { return s.Asked != nil && s.Drive == nil }

// running lists the open sessions, oldest first.
func (c *Console) running(ctx context.Context) (all []session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		for _, at := range f.state.Sessions {
			if at.Key != "" && c.shows(ctx, at.Scope.Caller) {
				all = append(all, session{*at, c.access.MayDrive(at.Scope.Caller, signin.Reviewer(ctx), signin.Aliases(ctx)...), f, f.state.Seq})
			}
		}
	}
	slices.SortFunc(all, func(a, b session) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Scope.Session, b.Scope.Session))
	})
	return all
}

// takeovers lists the sessions whose agents wait for somebody to take over.
func (c *Console) takeovers(ctx context.Context) []session {
	return slices.DeleteFunc(c.running(ctx), func(s session) bool { return !s.Wanted() || !s.MayDrive })
}

func (c *Console) findSession(r *http.Request) (session, error) {
	all := c.running(r.Context())
	if i := slices.IndexFunc(all, func(s session) bool { return s.Scope.Session == r.PathValue("id") }); i >= 0 {
		return all[i], nil
	}
	return session{}, notFound("This session is not running.")
}

func (c *Console) sessions(w http.ResponseWriter, r *http.Request) error {
	return c.render(w, r, "sessions", "Sessions", c.running(r.Context()))
}

func (c *Console) order(w http.ResponseWriter, r *http.Request) error {
	o := review.Order{
		Verb: r.PostFormValue("order"), Reviewer: signin.Reviewer(r.Context()), Aliases: signin.Aliases(r.Context()),
		Session: r.PathValue("id"), Note: note(r), Seen: r.PostFormValue("seen"),
	}
	if !slices.Contains([]string{review.Drive, review.HandBack, review.Stop}, o.Verb) {
		return refused(errors.New("the order must be drive, hand-back or stop"))
	}
	if err := c.give(r, o); err != nil {
		// The session's own page says best what became of an order for one that has ended.
		if end, _ := c.findEnd(r.Context(), o.Session, nil); end == nil {
			return err
		}
	}
	http.Redirect(w, r, "/sessions/"+url.PathEscape(o.Session), http.StatusSeeOther)
	return nil
}

func (c *Console) give(r *http.Request, o review.Order) error {
	s, err := c.findSession(r)
	if err != nil {
		return err
	}
	o.Seq = s.seq
	seq, err := review.Give(r.Context(), s.feed.conn, o)
	if err != nil {
		return refused(err)
	}
	s.feed.await(r.Context(), seq)
	return nil
}
