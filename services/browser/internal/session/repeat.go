package session

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// How many call_ids a session remembers, and of how many the whole result.
const (
	maxCallIDs     = 100_000
	maxKeptResults = 200
	maxHeldCalls   = 64
)

// calls is what a session knows of its calls, so that none acts twice. It is guarded by Session.mu.
type calls struct {
	live map[string]*Call // by the log's call id
	held []*Call          // that waited for a person, oldest first, for as long as a repeat joins them
	long []*Call          // that may outlast their calls, likewise
	byID map[string]*Call // by the agent's call_id
	kept []*Call          // the last of byID to have finished
	used time.Time        // when the last one ended
}

func newCalls() calls { return calls{live: map[string]*Call{}, byID: map[string]*Call{}} }

// fingerprint is equal for calls that differ only in key order and call_id.
func fingerprint(tool string, args json.RawMessage) (sum, callID string, err error) {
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

// original returns the call that c repeats, if any, and otherwise reserves c's call_id.
func (cs *calls) original(c *Call) (*Call, error) {
	if earlier := cs.byID[c.callID]; earlier != nil {
		if earlier.repeatOf != c.repeatOf {
			return nil, result.Fail("call_id_reused", "This call_id was used for a different call. Give each action its own.")
		}
		return earlier, nil
	}
	if c.callID != "" {
		if len(cs.byID) >= maxCallIDs {
			return nil, result.Fail("busy", "The session has used %d call_ids, which is the limit. Open a new session.", maxCallIDs)
		}
		cs.byID[c.callID] = c
	}
	return cs.heldTwin(c), nil
}

func (cs *calls) heldTwin(c *Call) *Call {
	for _, held := range cs.held {
		// A call that was only told of the page's own request has not run, and may once that is settled.
		if held.repeatOf == c.repeatOf && !held.replayed && (!held.silent || held.hold.Pending()) {
			return held
		}
	}
	for _, long := range cs.long {
		if long != c && long.repeatOf == c.repeatOf && !long.replayed {
			return long
		}
	}
	return nil
}

func (c *Call) heldTwin() *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.calls.heldTwin(c)
}

func (cs *calls) addHeld(c *Call) {
	cs.held = slices.DeleteFunc(cs.held, func(other *Call) bool {
		return other == c || other.replayed || other.final != nil && len(cs.held) > maxHeldCalls
	})
	cs.held = append(cs.held, c)
}

// moveOn forgets the held calls whose end the agent knows, now that it does something else: the same arguments again would be a new wish.
func (cs *calls) moveOn(c *Call) {
	known := func(other *Call) bool { return other != c && other.told }
	cs.held, cs.long = slices.DeleteFunc(cs.held, known), slices.DeleteFunc(cs.long, known)
}

func (cs *calls) finished(c *Call) {
	delete(cs.live, c.scope.Call)
	if c.uses() {
		cs.used = time.Now()
	}
	cs.long = slices.DeleteFunc(cs.long, func(long *Call) bool {
		return long.final != nil && (!long.answered || long.replayed || len(cs.long) > maxHeldCalls)
	})
	if cs.byID[c.callID] != c {
		return
	}
	if cs.kept = append(cs.kept, c); len(cs.kept) > maxKeptResults {
		old := cs.kept[0]
		cs.kept = cs.kept[1:]
		cs.byID[old.callID] = &Call{repeatOf: old.repeatOf, final: result.New(old.final.Status())}
	}
}

// join answers a repeat with the state of the call that it repeats. It never acts.
func (c *Call) join(original *Call) (result.Object, error) {
	c.mu.Lock()
	if c.calls.byID[c.callID] == c {
		c.calls.byID[c.callID] = original
	}
	c.mu.Unlock()
	for {
		changed := c.changed.Next()
		c.mu.Lock()
		final, hold := original.final, original.hold
		if final != nil && c.ctx.Err() == nil {
			original.told, original.replayed = true, true
		}
		c.mu.Unlock()
		switch {
		case final != nil:
			return final.Lead(result.Object{{Key: "replayed", Value: true}}), nil
		case hold != nil && hold.Pending():
			return heldResult(hold, original.silent), nil
		}
		select {
		case <-changed:
		case <-c.ctx.Done():
			if original.tool == toolspec.RunSkill && c.life.Err() == nil {
				return stillRunning(), nil
			}
			return nil, gate.Cancelled(c.ctx)
		}
	}
}
