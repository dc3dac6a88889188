package console

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/services/hitl/internal/answers"
)

const maxHistory = 200

// past is one line of the history. One of its members is set.
type past struct {
	Record     *changes.Record
	Revocation *changes.Revocation
}

func (p past) time() time.Time {
	if p.Record != nil {
		return p.Record.Time
	}
	return p.Revocation.Time
}

// runs reports whether an attached log has a session that has not ended.
func (c *Console) runs(session string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.feeds, func(f *feed) bool { return f.state.Sessions[session] != nil })
}

func (c *Console) history(w http.ResponseWriter, r *http.Request) error {
	var (
		records     []changes.Record
		revocations []changes.Revocation
	)
	answered := func(record changes.Record) bool {
		return record.Held() && (record.Decision != changes.Pending || !record.Open) && c.shows(r.Context(), record.Caller)
	}
	// The noted ones come first, since they say more of an answer that was given in another log.
	err := c.answers(r.Context(), func(store *answers.Store) (err error) {
		revocations, err = store.Revocations(r.Context())
		return err
	})
	err = cmp.Or(err, c.logs(r.Context(), func(ctx context.Context, conn *bus.Conn) error {
		found, revoked, err := c.readHistory(ctx, conn, answered)
		records, revocations = append(records, found...), append(revocations, revoked...)
		return err
	}))
	if err != nil {
		return err
	}
	var all []past
	for _, record := range changes.Sort(records) {
		all = append(all, past{Record: &record})
	}
	seen := map[string]bool{}
	for _, revocation := range revocations {
		if !seen[revocation.Approval] && c.shows(r.Context(), revocation.Caller) {
			all, seen[revocation.Approval] = append(all, past{Revocation: &revocation}), true
		}
	}
	slices.SortStableFunc(all, func(a, b past) int { return a.time().Compare(b.time()) })
	slices.Reverse(all)
	return c.render(w, r, "history", "History", struct {
		All  []past
		More bool
	}{all[:min(len(all), maxHistory)], len(all) >= maxHistory})
}

// readHistory returns at least the latest maxHistory records of a log that keep accepts, reading no more of it than that takes.
func (c *Console) readHistory(ctx context.Context, conn *bus.Conn, keep func(changes.Record) bool) ([]changes.Record, []changes.Revocation, error) {
	head, err := conn.Head(ctx)
	if err != nil {
		return nil, nil, err
	}
	for window := uint64(lookAround); ; window *= 8 {
		fold, err := changes.ReadAfter(ctx, conn, head-min(head, window))
		if err != nil {
			return nil, nil, err
		}
		fold.Running = c.runs
		records := fold.Records(keep)
		if len(records) >= maxHistory || window >= head {
			return records, fold.Revocations(), nil
		}
	}
}

// outcome is what has come of an answered request.
type outcome struct {
	Step    []changes.Record // of the step that it was asked for
	Repeats []changes.Record // the latest that its answer has decided in the same session
	Earlier int              // repeats before those
}

// maxRepeats is how many repeats a request's card lists.
const maxRepeats = 20

// Open reports whether more may yet come of the step.
func (o outcome) Open() bool {
	return slices.ContainsFunc(o.Step, func(r changes.Record) bool { return r.Open })
}

func (c *Console) readOutcome(ctx context.Context, conn *bus.Conn, rec *record) (o outcome, err error) {
	fold, err := changes.ReadApproval(ctx, conn, rec.Session, rec.Seq)
	if err != nil {
		return o, err
	}
	fold.Running = c.runs
	o.Step, o.Repeats = fold.Of(rec.ID)
	o.Earlier = max(0, len(o.Repeats)-maxRepeats)
	o.Repeats = o.Repeats[o.Earlier:]
	return o, nil
}
