package runner

import (
	"context"
	"errors"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/calls"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/traffic"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	// readMargin is kept back from a call's time for reading the page once it has settled.
	readMargin = 6 * time.Second
	// downloadStartLimit is how long Chromium has to announce the download that a navigation became.
	downloadStartLimit = 2 * time.Second
	// bodyTime is how long a page has to show an answer once its headers have come.
	bodyTime = 500 * time.Millisecond
)

// Settle waits until the loads and requests that began in a tab since a moment
// are done and the document has been quiet for a frame, or the tab cannot go on.
// If the page sends something that is held, the call is held with it.
// The error is the refusal of a held request, or of one without which the action came to nothing.
func (c *Call) Settle(tab *driver.Tab, document string, since time.Time) error {
	if c.resumed.Before(since) {
		c.resumed = since
	}
	for quiet := false; ; {
		changed := c.Changed.Next()
		deciding := c.Traffic.Deciding() // first: a request stops deciding only after it is held
		if held, err := c.adoptRequest(); err != nil {
			return err
		} else if held {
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
			return c.refusal(tab)
		case work.Until.After(now):
			quiet = false
			select {
			case <-changed:
			case <-time.After(min(work.Until.Sub(now), deadline.Sub(now))):
			case <-c.ctx.Done():
			}
		case quiet, work.Navigating:
			c.settled = quiet
			return c.refusal(tab)
		default:
			err := c.Tabs.Reader(tab).Quiet(c.ctx, document)
			if errors.Is(err, driver.ErrHung) {
				return err
			}
			quiet = !errors.Is(err, reader.ErrReplaced) && !errors.Is(err, driver.ErrFrozen) && tab.State().Document == state.Document
		}
	}
}

func (c *Call) refusal(tab *driver.Tab) error {
	if refusal := c.Traffic.Refusal(c.action, tab.State()); refusal != nil {
		return refusal
	}
	return nil
}

// Settled ends the time in which the page's traffic counts as caused by the call's last action.
func (c *Call) Settled() { c.Traffic.Settled(c.action) }

// ErrHeldAgain ends the Settle of an Ask, whose answer then tells of the new hold.
var ErrHeldAgain = errors.New("the page has sent another request that is held")

// adoptRequest holds the call with a held request that the agent has not heard of, if there is one.
// It returns when that has ended; the error says why it was not sent.
func (c *Call) adoptRequest() (held bool, err error) {
	var request *traffic.Held
	c.runner.apply(func(m *calls.Machine) []calls.Order {
		id, orders := m.Adopt(c.id)
		request = c.runner.requests[id]
		return orders
	})
	if request == nil {
		return false, nil
	}
	if c.kind == calls.Ask {
		return true, ErrHeldAgain
	}
	c.await(request.Hold)
	if err := request.Wait(); err != nil && (c.Withdrawn() || !c.Traffic.Unrelated(c.action, request)) {
		return true, err
	}
	c.Traffic.Resume(c.action)
	return true, nil
}

// Watch is Settle for a call that gives no input: it is held with any request that the page has had held, and fails on a blocked navigation.
func (c *Call) Watch() error {
	if held, err := c.adoptRequest(); held {
		return err
	}
	if blocked := c.Traffic.TakeBlockedNavigation(); blocked != nil {
		return blocked
	}
	return nil
}

// AwaitDownload is Settle for a navigation that became a download, when earlier ones had begun before it.
// The error is the download's refusal, if it has had one.
func (c *Call) AwaitDownload(tab *driver.Tab, earlier int, since time.Time) error {
	ctx, cancel := context.WithTimeout(c.ctx, downloadStartLimit)
	defer cancel()
	_ = c.Changed.Until(ctx, func() bool { return c.Tabs.Downloads() > earlier }) // one that starts later is reported later
	if err := c.Settle(tab, "", since); err != nil {
		return err
	}
	if refusal := c.Traffic.TakeDownloadRefusal(); refusal != "" {
		return result.Fail("download_denied", "That URL is a download, and it was not saved. %s", refusal)
	}
	return nil
}

// Linger waits, for at most limit, for any sign that the page is reacting, and reports whether one came.
func (c *Call) Linger(tab *driver.Tab, document string, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	activity := tab.State().Activity
	go func() {
		// The script's own timeout is longer than limit, so any answer or error before then means a change.
		_ = c.Tabs.Reader(tab).NextChange(ctx, document, 2*limit)
		cancel()
	}()
	err := c.Changed.Until(ctx, func() bool { return tab.State().Activity != activity })
	return !errors.Is(err, context.DeadlineExceeded) && c.ctx.Err() == nil
}

// answersLimit is how long a step waits for what the one before it has asked the site for.
const answersLimit = 20 * time.Second

// AwaitAnswers waits, beyond Settle's limits, for the requests that an action made since a moment, and for those that their answers lead to.
// It reports whether they were all answered.
func (c *Call) AwaitAnswers(tab *driver.Tab, since time.Time) (answered bool, err error) {
	callEnds, _ := c.ctx.Deadline()
	ctx, cancel := context.WithTimeout(c.ctx, min(answersLimit, time.Until(callEnds)-readMargin))
	defer cancel()
	for until := time.Now(); err == nil && tab.Awaits(since, until); until = time.Now() {
		waiting := func() bool { return tab.Awaits(since, until) && tab.State().Stalled == nil && !c.Traffic.Holds() }
		if c.Changed.Until(ctx, func() bool { return !waiting() }) != nil {
			return false, nil
		}
		heard := time.Now()
		c.Linger(tab, "", bodyTime)
		if err = c.Settle(tab, "", heard); tab.State().Stalled != nil || c.Traffic.Holds() {
			break
		}
		since = heard
	}
	return true, err
}
