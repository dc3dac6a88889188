package liveview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// startLimit is how long an input waits for this worker to read of a takeover that the console already knows of.
const startLimit = 2 * time.Second

var errNotDriving = errors.New("you are not driving this session")

// drive gives inputs to the page in order, and stops at the first that is refused or held.
func (s *Server) drive(ctx context.Context, req live.Request) (reply live.Reply, err error) {
	if len(req.Inputs) > live.MaxInputs || slices.ContainsFunc(req.Inputs, func(in live.Input) bool { return len(in.Points) > live.MaxPoints || len(in.Text) > live.MaxText }) {
		return reply, fmt.Errorf("send at most %d inputs at once, each with at most %d points and %d bytes of text", live.MaxInputs, live.MaxPoints, live.MaxText)
	}
	starting, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	_ = s.Changed.Until(starting, s.Takeover.Active) // at the limit, the input is refused below
	if req.Part != nil {
		return reply, s.asDriver(req.Reviewer, func() error { return s.upload.add(*req.Part) })
	}
	for i, in := range req.Inputs {
		var answer <-chan result.Object
		if err := s.asDriver(req.Reviewer, func() (err error) {
			answer, err = s.start(req.Reviewer, in)
			return err
		}); err != nil {
			return reply, err
		}
		select {
		case o := <-answer:
			if o.Status() == events.StatusOK || notice(o) == "" {
				continue
			}
			if o.Status() == events.StatusHeld {
				reply.Held = []string{notice(o)}
			} else {
				reply.Notices = []string{notice(o)}
			}
		case <-ctx.Done():
			reply.Notices = []string{"The page is slow to take your input. See whether it got it before you repeat it."}
		}
		reply.Skipped = len(req.Inputs) - i - 1
		break
	}
	return reply, nil
}

// asDriver calls do if the reviewer is the driver. The takeover does not finish ending meanwhile.
func (s *Server) asDriver(reviewer string, do func() error) error {
	s.inputs.Lock()
	defer s.inputs.Unlock()
	if !s.drives(reviewer) {
		return errNotDriving
	}
	return do()
}

func (s *Server) start(reviewer string, in live.Input) (<-chan result.Object, error) {
	run := func(c *runner.Call) error { return s.Acts.Drive(c, in) }
	if in.Kind == live.Upload {
		files, err := s.upload.take(in.ID, in.Files)
		if err != nil {
			return nil, err
		}
		run = func(c *runner.Call) error { return s.Acts.DriveFiles(c, files) }
	}
	if answer := s.Runner.Input(reviewer, run); answer != nil {
		return answer, nil
	}
	return nil, errors.New("the session has ended")
}

func (s *Server) drives(reviewer string) bool {
	return reviewer != "" && s.Takeover.Status().Driver == reviewer
}
