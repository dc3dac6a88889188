package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events/live"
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
				all = append(all, session{*at, c.access.MayDrive(at.Scope.Caller, signin.Reviewer(ctx)), f, f.state.Seq})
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

func (c *Console) session(w http.ResponseWriter, r *http.Request) error {
	s, err := c.findSession(r)
	if err != nil {
		return err
	}
	return c.render(w, r, "session", "Session", &s)
}

func (c *Console) order(w http.ResponseWriter, r *http.Request) error {
	s, err := c.findSession(r)
	if err != nil {
		return err
	}
	o := review.Order{Verb: r.PostFormValue("order"), Reviewer: signin.Reviewer(r.Context()), Session: s.Scope.Session, Note: note(r), Seq: s.seq}
	if !slices.Contains([]string{review.Drive, review.HandBack, review.Stop}, o.Verb) {
		return refused(errors.New("the order must be drive, hand-back or stop"))
	}
	seq, err := review.Give(r.Context(), s.feed.conn, o)
	if err != nil {
		return refused(err)
	}
	s.feed.await(r.Context(), seq)
	next := "/sessions"
	if o.Verb != review.Stop {
		next += "/" + o.Session
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
	return nil
}

func (c *Console) screen(w http.ResponseWriter, r *http.Request) error {
	return c.relay(w, r, live.Request{Op: live.Look})
}

func (c *Console) input(w http.ResponseWriter, r *http.Request) error {
	req := live.Request{Op: live.Drive}
	if err := json.NewDecoder(r.Body).Decode(&req.Inputs); err != nil { // signin.Guard limits the body
		return refused(errors.New("expected a JSON list of inputs in at most 64 KiB"))
	}
	return c.relay(w, r, req)
}

// relay passes a request to the session's worker, which knows best who is driving.
func (c *Console) relay(w http.ResponseWriter, r *http.Request, req live.Request) error {
	s, err := c.findSession(r)
	if err != nil {
		return err
	}
	req.Reviewer = signin.Reviewer(r.Context())
	reply, err := rpc.View(r.Context(), s.feed.conn, s.Scope.Session, s.Key, req)
	if err != nil {
		return refused(err)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(reply)
}
