package calls

import (
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// How many call_ids a session remembers, and of how many the whole result.
const (
	maxCallIDs     = 100_000
	maxKeptResults = 200
)

// Fingerprint returns a digest that is equal for calls that differ only in key order and call_id, and the call_id.
func Fingerprint(tool string, args json.RawMessage) (sum, callID string, err error) {
	var members map[string]any
	if err := json.Unmarshal(args, &members); err != nil {
		return "", "", err
	}
	callID, _ = members["call_id"].(string)
	delete(members, "call_id")
	canonical, err := json.Marshal([]any{tool, members})
	digest := sha256.Sum256(canonical)
	return string(digest[:]), callID, err
}

// repeats finds the call that a new one repeats, so that nothing acts twice.
type repeats struct {
	open []*call          // held calls and skills that an identical call may join
	byID map[string]*call // by the agent's call_id
	kept []*call          // the last of byID to have ended, which keep their whole result
}

// arrive makes c a repeat if it has an earlier call's call_id, or is identical to an open call that is still to end.
func (r *repeats) arrive(c *call) *result.Failure {
	if !c.Kind.Acts() {
		return nil
	}
	if earlier := r.byID[c.CallID]; earlier != nil {
		if earlier.Fingerprint != c.Fingerprint {
			return result.Fail("call_id_reused", "This call_id was used for a different call. Give each action its own.")
		}
		c.original = earlier
		return nil
	}
	if c.CallID != "" {
		if len(r.byID) >= maxCallIDs {
			return result.Fail("busy", "The session has used %d call_ids, which is the limit. Open a new session.", maxCallIDs)
		}
		if r.byID == nil {
			r.byID = map[string]*call{}
		}
		r.byID[c.CallID] = c
	}
	if !r.joinIf(c, func(open *call) bool { return open.phase != Held && open.phase != Done }) && c.Kind == Skill {
		r.open = append(r.open, c)
	}
	return nil
}

// join makes c a repeat of an identical open call whose document is the current one. In another document the
// same arguments name another button. A skill that outlasted its deadline is joined anywhere, as its answer promised.
func (r *repeats) join(c *call, document string) bool {
	return c.Kind.Acts() && r.joinIf(c, func(open *call) bool {
		return open.phase != Queued && (open.phase == Running || open.phase == Resumed || open.document == document || open.outlasted && !open.collected)
	})
}

func (r *repeats) joinIf(c *call, joinable func(*call) bool) bool {
	c.original = find(r.open, func(open *call) bool { return open != c && open.Fingerprint == c.Fingerprint && joinable(open) })
	if c.original != nil && r.byID[c.CallID] == c {
		r.byID[c.CallID] = c.original
	}
	return c.original != nil
}

func (r *repeats) hold(c *call) {
	if !slices.Contains(r.open, c) {
		r.open = append(r.open, c)
	}
}

// forget closes some calls to repeats, so that the same arguments are a new action.
func (r *repeats) forget(which func(*call) bool) { r.open = slices.DeleteFunc(r.open, which) }

func (r *repeats) release(c *call) {
	if r.byID[c.CallID] == c {
		delete(r.byID, c.CallID)
	}
}

func (r *repeats) ended(c *call) {
	if !c.answered() {
		r.open = without(r.open, c)
	} else if len(r.open) > maxEndedHolds {
		r.open = without(r.open, find(r.open, func(open *call) bool { return open.phase == Done }))
	}
	if r.byID[c.CallID] != c {
		return
	}
	r.kept = append(r.kept, c)
	if len(r.kept) > maxKeptResults {
		r.kept[0].result = result.New(r.kept[0].result.Status())
		r.kept = r.kept[1:]
	}
}

// answerRepeat answers a repeat with the state of the call that it repeats, as soon as that is held or has ended.
func (m *Machine) answerRepeat(c *call) {
	switch original := c.original; {
	case original.phase == Done:
		replay := result.Object{}.With("replayed", true)
		if original.collected && slices.Contains(m.repeats.open, original) && m.repeats.byID[c.CallID] != original {
			replay = replay.With("notices", []string{"nothing was done now: this is the result that ask_human gave; the same call once more is a new action"})
		}
		m.repeats.open = without(m.repeats.open, original)
		m.collect(original.hold)
		m.answer(c, original.result.Lead(replay))
	case original.phase == Held && original.hold.pending() && original.hold.withdrawal == "":
		original.hold.unreported = false
		m.answer(c, original.hold.heldResult())
	}
}

// Revoke takes a reviewer's revocation of an answer. A rejection that no longer stands is not replayed, so a repeat asks again.
func (m *Machine) Revoke(approval string) {
	m.repeats.forget(func(c *call) bool { return c.hold != nil && c.hold.ID == approval && c.hold.outcome == events.Rejected })
}

// GaveInput takes a call's input to the page, after which a call that has ended is not repeated but made anew.
// A skill that outlasted its deadline still is, until its result has been collected.
func (m *Machine) GaveInput() {
	m.repeats.forget(func(c *call) bool { return c.phase == Done && (c.collected || !c.outlasted) })
}
