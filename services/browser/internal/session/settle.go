package session

import (
	"context"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

// readMargin is kept back from a call's time for reading the page once it has settled.
const readMargin = 6 * time.Second

// Settle waits until the loads and requests that began in a tab since a moment
// are done and the document has been quiet for a frame, or the tab cannot go on.
// If the page sends something that is held, the call is held with it.
// The error says what the page was refused, if that was its navigation or a held request.
func (c *Call) Settle(tab *driver.Tab, document string, since time.Time) error {
	if c.resumed.Before(since) {
		c.resumed = since
	}
	for quiet := false; ; {
		changed := c.changed.Next()
		deciding := c.deciding.Load() > 0 // first: a request stops deciding only after it is held
		c.mu.Lock()
		request := c.takeUnheard()
		c.mu.Unlock()
		if request != nil {
			if err := c.awaitRequest(request); err != nil {
				return err
			}
			quiet = false
			continue
		}
		deadline, _ := c.ctx.Deadline()
		deadline = deadline.Add(-readMargin)
		state, work := tab.State(), tab.Work(since, c.resumed)
		if deciding {
			work.Until = deadline
		}
		now := time.Now()
		switch {
		case state.Stalled != nil && !deciding, c.ctx.Err() != nil, now.After(deadline):
			return c.stoppedError()
		case work.Until.After(now):
			quiet = false
			waitFor(c.ctx, changed, min(work.Until.Sub(now), deadline.Sub(now)))
		case quiet, work.Navigating:
			c.settled = quiet
			return c.stoppedError()
		default:
			err := c.Reader(tab).Quiet(c.ctx, document)
			if errors.Is(err, driver.ErrHung) {
				return err
			}
			quiet = !errors.Is(err, reader.ErrReplaced) && !errors.Is(err, driver.ErrFrozen) && tab.State().Document == state.Document
		}
	}
}

// Heed is for a call that only watches: it is held with any request that the page has had held, and told of a blocked navigation.
func (c *Call) Heed() error {
	c.mu.Lock()
	request := c.takeUnheard()
	c.mu.Unlock()
	if request != nil {
		return c.awaitRequest(request)
	}
	return c.stoppedError()
}

func (c *Call) stoppedError() error {
	if stopped := c.takeStopped(); stopped != nil {
		return stopped
	}
	return nil
}

// Linger waits, for at most limit, for any sign that the page is reacting, and reports whether one came.
func (c *Call) Linger(tab *driver.Tab, document string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	activity := tab.State().Activity
	answered := make(chan struct{})
	// The script's own timer is only a backstop, so an answer means a change.
	go func() {
		defer close(answered)
		_ = c.Reader(tab).NextChange(ctx, document, 2*limit) // a page that cannot answer has changed too
	}()
	for {
		changed := c.changed.Next()
		if tab.State().Activity != activity {
			return true
		}
		select {
		case <-changed:
		case <-answered:
			return ctx.Err() == nil
		}
	}
}

func waitFor(ctx context.Context, changed <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-ctx.Done():
	}
}
