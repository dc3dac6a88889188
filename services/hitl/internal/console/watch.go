package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

// watched is a session's page. It has a running session or an end.
type watched struct {
	Caller  string
	Running *session
	End     *sessionEnd
	Cards   []card // the requests that wait
}

// The limits that the page's script checks before it sends anything.
func (watched) MaxText() int  { return live.MaxText }
func (watched) MaxFiles() int { return live.MaxFiles }
func (watched) MaxMiB() int   { return live.MaxFileBytes >> 20 }
func (watched) Part() int     { return live.PartBytes }

// sessionEnd is what the log says of how a session ended.
type sessionEnd struct {
	events.SessionStopped // if a person stopped it
	Caller                string
	Why                   string
	At                    time.Time
}

var closeReasons = map[events.CloseReason]string{
	events.CloseRequested: "Its agent closed it.",
	events.CloseIdle:      "It was closed after being idle.",
	events.CloseShutdown:  "Its server was shut down.",
	events.CloseCrashed:   "Its browser crashed.",
}

func (c *Console) session(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	s, notRunning := c.findSession(r)
	// The log is asked even about a running one: this replica may not have read of a stop that another has just recorded.
	end, err := c.findEnd(ctx, r.PathValue("id"), s.feed)
	switch {
	case end != nil:
		return c.render(w, r, "session", "Session", watched{Caller: end.Caller, End: end})
	case notRunning != nil:
		return cmp.Or(err, notRunning)
	}
	cards := slices.DeleteFunc(c.pending(ctx), func(a card) bool { return a.Session != s.Scope.Session })
	cards = cards[:min(len(cards), maxInbox)]
	for i := range cards {
		c.complete(ctx, &cards[i], knownCards(r))
	}
	return c.render(w, r, "session", "Session", watched{Caller: s.Scope.Caller, Running: &s, Cards: cards})
}

// findEnd reads how a session ended from its log, or with no feed from any. It returns nil if it has not, or if the reviewer may not know.
func (c *Console) findEnd(ctx context.Context, id string, own *feed) (end *sessionEnd, err error) {
	if !events.ValidID(id) {
		return nil, nil
	}
	visit := func(ctx context.Context, conn *bus.Conn) (err error) {
		if end == nil {
			end, err = readEnd(ctx, conn, id)
		}
		return err
	}
	if own != nil {
		err = visit(ctx, own.conn)
	} else {
		c.mu.Lock()
		feeds := slices.Clone(c.feeds)
		c.mu.Unlock()
		for _, f := range feeds {
			_ = visit(ctx, f.conn) // it is tried again below
		}
		if end == nil {
			err = c.logs(ctx, visit)
		}
	}
	if end == nil || !c.shows(ctx, end.Caller) {
		return nil, err
	}
	return end, nil
}

func readEnd(ctx context.Context, conn *bus.Conn, id string) (*sessionEnd, error) {
	for _, kind := range []events.Kind{events.KindSessionStopped, events.KindSessionClosed, events.KindSessionLost} {
		e, found, err := archive.Find(ctx, conn, kind.Filter(id))
		if err != nil {
			return nil, err
		} else if !found {
			continue
		}
		end := &sessionEnd{Caller: e.Caller, At: e.Time, Why: "Its server stopped answering."}
		switch kind {
		case events.KindSessionStopped:
			end.SessionStopped, err = events.Decode[events.SessionStopped](e)
		case events.KindSessionClosed:
			var closed events.SessionClosed
			closed, err = events.Decode[events.SessionClosed](e)
			end.Why = cmp.Or(closeReasons[closed.Reason], "It could not be opened.")
		}
		return end, err
	}
	return nil, nil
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

// filePart passes on a piece of a driver's files. The worker joins them, so any replica can take one.
func (c *Console) filePart(w http.ResponseWriter, r *http.Request) error {
	index, badIndex := strconv.Atoi(r.URL.Query().Get("part"))
	data, err := io.ReadAll(r.Body) // signin.Guard limits the body
	if badIndex != nil || err != nil {
		return refused(errors.New("expected a numbered part of at most 64 KiB"))
	}
	return c.relay(w, r, live.Request{Op: live.Drive, Part: &live.Part{ID: r.URL.Query().Get("upload"), Index: index, Data: data}})
}

// relay passes a request to the session's worker, which knows best who is driving.
func (c *Console) relay(w http.ResponseWriter, r *http.Request, req live.Request) error {
	s, err := c.findSession(r)
	if err != nil {
		return err
	}
	req.Reviewer, req.Aliases = signin.Reviewer(r.Context()), signin.Aliases(r.Context())
	reply, err := rpc.View(r.Context(), s.feed.conn, s.Scope.Session, s.Key, req)
	if errors.Is(err, rpc.ErrNoService) || errors.Is(err, context.DeadlineExceeded) {
		return problem{errors.New("the session's server does not answer"), http.StatusGatewayTimeout}
	} else if err != nil {
		return refused(err)
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(reply)
}
