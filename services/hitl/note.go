package hitl

import (
	"context"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/prose"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

const (
	maskTimeout  = 3 * time.Second
	withheldNote = "(a note that could not be masked)"
)

// maskNote is a person's note as the log may hold it. The session's worker masks it, since only that knows what was typed there.
func (s *service) maskNote(ctx context.Context, session string, seq uint64, note live.Request) string {
	if note.Text == "" {
		return ""
	}
	var key string
	if s.lockAt(ctx, seq) != nil {
		return withheldNote
	}
	if at := s.state.Sessions[session]; at != nil {
		key = at.Key
	}
	s.reader.Unlock()
	reply, err := live.Reply{}, rpc.ErrNoService
	if key != "" {
		ctx, cancel := context.WithTimeout(ctx, maskTimeout)
		defer cancel()
		note.Op = live.Mask
		reply, err = rpc.View(ctx, s.Bus, session, key, note)
	}
	if errors.Is(err, rpc.ErrNoService) { // the session has gone
		var m *mask.Masker
		if m, err = mask.New(s.Patterns); err == nil {
			reply.Text = prose.Unnumbered(prose.Mask(m, note.Text))
		}
	}
	if err != nil {
		s.Log.WarnContext(ctx, "leaving a note out of the log", "session", session, "error", err)
		return withheldNote
	}
	return reply.Text
}
