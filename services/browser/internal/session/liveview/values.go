package liveview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
)

// leftPastLimit is how much of each value is still given when the reply is full, in bytes.
const leftPastLimit = events.MaxChangeValue

// values gives a held effect with its real values.
func (s *Server) values(ctx context.Context, req live.Request) (live.Reply, error) {
	w, err := s.Gate.Waiting(ctx, req.Approval)
	if err != nil {
		return live.Reply{Gone: err.Error()}, nil //nolint:nilerr // that is the answer
	}
	if err := s.mayAnswer(req, w); err != nil {
		return live.Reply{}, err
	}
	r := revealer{masker: s.Tabs.Masker, room: live.MaxValues}
	var reply live.Reply
	for _, text := range req.Texts {
		reply.Texts = append(reply.Texts, r.masker.Reveal(text))
	}
	if req.Brief {
		return reply, nil
	}
	reply.Effect, reply.Signs = r.effect(w.Effect, w.Real), slices.Clone(w.Decision.Signs)
	for i := range reply.Signs {
		r.reveal(&reply.Signs[i].Text)
	}
	if r.cut != nil {
		reply.Notices = []string{fmt.Sprintf("Only part of %s is shown: the limit is %d MiB for a value and %d MiB for a request.",
			plain.Quoted(strings.Join(r.cut, ", ")), live.MaxValue>>20, live.MaxValues>>20)}
	}
	return reply, nil
}

// check says whether a held effect can still happen.
func (s *Server) check(ctx context.Context, req live.Request) (reply live.Reply) {
	_, err := s.Gate.Waiting(ctx, req.Approval)
	if err == nil && !req.Brief {
		err = s.Gate.Check(ctx, req.Approval)
	}
	if err != nil {
		reply.Gone = err.Error()
	}
	return reply
}

// mayAnswer checks that whoever asks could approve the effect. admit has checked the caller's reviewers.
func (s *Server) mayAnswer(req live.Request, w gate.Waiting) error {
	terms := w.Decision.Terms
	if !terms.Admits(req.Reviewer, req.Aliases...) || req.ForClient && (!s.Elicitation || terms.Restricted() || w.Effect.Withheld) {
		return errors.New("only those who may answer a request see its real values")
	}
	return nil
}

// revealer puts personal data back, within the limits of one reply. Secrets stay masked.
type revealer struct {
	masker *mask.Masker
	room   int      // bytes of JSON
	cut    []string // the names of the values that were too long
}

func (r *revealer) reveal(texts ...*string) {
	for _, text := range texts {
		*text = r.masker.Reveal(*text)
	}
}

func (r *revealer) effect(e events.Effect, held gate.Real) *events.Effect {
	r.reveal(&e.Page.URL, &e.Page.FrameURL, &e.Page.Title, &e.Page.Text, &e.Session.Task)
	e.Changed, e.MoreChanged = nil, held.More
	for _, c := range held.Changed {
		r.reveal(&c.Label)
		was, now := r.whole(c.Was), r.whole(c.Now)
		c.Old, c.New = was, now
		if limit, fits := r.fit(c.Label, was, now); !fits {
			c.Old, c.New, c.Partial = plain.Excerpts(was, now, limit)
		}
		e.Changed = append(e.Changed, c.ChangedField)
	}
	e.Leaving = slices.Clone(e.Leaving)
	for i := range e.Leaving {
		r.reveal(&e.Leaving[i].Value)
	}
	e.Target = r.target(e.Target)
	if e.Trigger != nil {
		e.Trigger = new(*e.Trigger)
		e.Trigger.Target = r.target(e.Trigger.Target)
		r.reveal(&e.Trigger.Opener, &e.Trigger.Dialog)
	}
	if e.Request != nil {
		e.Request = new(*e.Request)
		r.reveal(&e.Request.URL, &e.Request.Path)
		if held.URL.Raw != "" && held.URL.Masked != e.Request.URL { // a placeholder gives its value as it was first spelt
			e.Request.URL = r.whole(held.URL)
		}
		e.Request.Fields = r.fields(e.Request.Fields, held.Fields)
	} else if e.Target != nil && e.Target.Form != nil {
		e.Target.Form.Fields = r.fields(e.Target.Form.Fields, held.Fields)
	}
	return &e
}

func (r *revealer) target(t *events.Target) *events.Target {
	if t == nil {
		return nil
	}
	t = new(*t)
	r.reveal(&t.Name, &t.Row, &t.Href, &t.Nearby)
	if t.Form != nil {
		t.Form = new(*t.Form)
		r.reveal(&t.Form.Action)
	}
	return t
}

func (r *revealer) fields(logged []events.Field, whole []gate.Text) []events.Field {
	fields := slices.Clone(logged)
	for i := range fields {
		f := &fields[i]
		r.reveal(&f.Name, &f.Value)
		if i >= len(whole) {
			continue
		}
		f.Value = r.whole(whole[i])
		if limit, fits := r.fit(f.Name, f.Value); !fits {
			f.Value, _, _ = plain.Excerpts(f.Value, "", limit)
		}
	}
	return fields
}

// whole is a value as the page spells it, unless it holds a secret, which may have become known since it was masked.
func (r *revealer) whole(t gate.Text) string {
	masked := r.masker.Text(t.Masked, "")
	revealed := r.masker.Reveal(masked)
	hides := masked != t.Raw && events.AnyPlaceholder.MatchString(revealed)
	// A placeholder alone may stand for a longer text that had the value encoded in it, perhaps beside a secret.
	encoded := events.NumberedPlaceholder.FindString(masked) == masked && r.masker.Peek(t.Raw) == t.Raw && len(t.Raw) > len(revealed)
	if hides || encoded {
		return revealed
	}
	return t.Raw
}

// fit takes room for some values of one name. If there is too little, it returns how long each may be.
func (r *revealer) fit(name string, values ...string) (limit int, fits bool) {
	longest, size := 0, 0
	for _, value := range values {
		encoded, _ := json.Marshal(value[:min(len(value), live.MaxValue)]) // a string always encodes
		longest, size = max(longest, len(value)), size+len(encoded)
	}
	limit = live.MaxValue
	if size > r.room {
		limit = leftPastLimit
	} else {
		r.room -= size
	}
	if longest > limit && !slices.Contains(r.cut, name) {
		r.cut = append(r.cut, name)
	}
	return limit, longest <= limit
}
