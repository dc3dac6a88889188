package tools

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

// Default budgets, in tokens.
const (
	outlineBudget = 2000
	jsonBudget    = 20_000
)

// Follow implements session.Tools.
func (s *Set) Follow(sc *session.Call, since time.Time) (result.Object, error) {
	c := call{sc, s}
	r, err := c.tab()
	if err == nil {
		err = c.Settle(r.Tab, "", since)
	}
	o := c.announce(c.report(since, nil))
	if err != nil {
		return o, err
	}
	return result.New(events.StatusOK).With("message", "The page's request was sent. Any call that was turned back meanwhile has not run.").Join(o), nil
}

// report says what the current tab shows that the agent has not seen: the changes, or a new page.
// It never fails, since the action before it has happened; it says so if it cannot read the page.
// justRead, if set, is a read with no wait or input after it, which need not be made again.
func (c call) report(since time.Time, justRead *page.Page) result.Object {
	r, err := c.tab()
	if err != nil {
		return result.Object{}.With("warning", session.Explain(err).Message)
	}
	var o result.Object
	work := r.Tab.Work(since, since)
	if work.Unfinished && r.Tab.State().Stalled == nil {
		if o = o.With("loading", true); work.Navigating {
			return o
		}
	}
	p := justRead
	if p != r.Last() || r.Tab.State().Stalled != nil {
		p, err = r.Read(c.Context(), false)
	}
	if errors.Is(err, driver.ErrDialog) {
		return o
	}
	if err != nil {
		return o.With("warning", session.Explain(err).Message)
	}
	seen := c.present(p)
	before := c.set.show(p, seen)
	diff := view.Compare(before, seen)
	if before.Document != p.Document || before.URL != p.URL && diff.Came > len(seen.Lines)/2 {
		return o.With("url", c.url(p.URL)).Join(c.wholePage(r.Tab, p, seen, view.Options{}, 0))
	}
	if before.URL != p.URL {
		o = o.With("url", c.url(p.URL))
	}
	if before.Title != seen.Title {
		o = o.With("title", c.short(seen.Title))
	}
	if o = o.With("changes", result.Clean{Value: diff.Render(c.Filter, outlineBudget)}); len(o) > 1 || !diff.Empty() {
		return o.Untrusted()
	}
	return o
}

// show records that the agent now knows p, presented as seen, and returns what it had seen before.
func (s *Set) show(p, seen *page.Page) *page.Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.seen
	if s.shown, s.seen = p, seen; before.Document != p.Document {
		s.held = heldState{}
	}
	return before
}

// wholePage is a page's title and the first budget of its outline.
func (c call) wholePage(tab *driver.Tab, source, p *page.Page, opts view.Options, budget int) result.Object {
	o := result.Object{}.With("title", c.short(p.Title))
	if state := tab.State(); state.Failed {
		o = o.With("load_error", c.loadError(""))
	} else if state.Status >= 400 {
		o = o.With("http_status", state.Status)
	}
	if budget == 0 {
		budget = outlineBudget
	}
	opts.Origin = page.Origin(p.URL)
	return o.Join(c.excerpt(&listing{page: p, source: source, outline: view.WholeOutline(p, opts, budget)}, view.Position{}, budget))
}

// loadError prefers the proxy's reason to Chromium's, which only knows that the proxy gave up.
func (c call) loadError(chromium string) string {
	if reason := c.NetworkFailure(); reason != "" {
		return reason
	}
	if chromium == "" {
		return "the page did not load"
	}
	return chromium
}

// announce adds what has happened besides the call: dialogs, tabs, downloads and blocked traffic.
func (c call) announce(o result.Object) result.Object {
	if c.Superseded() {
		return o // the call that withdrew this one tells the news
	}
	if c.Driven() {
		return o // the news is the driver's, and what they type is not masked yet
	}
	blocked, notes := c.TakeNotices()
	notes = append(notes, c.pluginNotices()...)
	var news result.Object
	current := c.Tabs().Current()
	if current != nil {
		if dialog := current.State().Dialog; dialog != nil {
			news = news.With("dialog", result.Object{}.With("type", dialog.Type).With("message", c.short(dialog.Message)).
				With("next", result.Clean{Value: "act accept_dialog or dismiss_dialog"}))
		}
	}
	saved, downloads, refusals := c.downloadNews()
	if notes = append(notes, refusals...); saved != nil {
		news = news.With("downloads", saved)
	}
	for _, item := range c.Tabs().TakeNews() {
		switch item := item.(type) {
		case driver.Download:
			downloads = append(downloads, fmt.Sprint(c.short(item.Name).Value))
			notes = append(notes, session.DownloadsOff)
		case driver.TabClosed:
			if current != nil {
				notes = append(notes, fmt.Sprintf("tab %d closed; tab %d is current", item.Number, current.Number))
			} else {
				notes = append(notes, fmt.Sprintf("tab %d closed, and was the last", item.Number))
			}
		case driver.TabOpened:
			switch {
			case item.Refused:
				notes = append(notes, fmt.Sprintf("a popup was closed: a session has at most %d tabs", driver.MaxTabs))
			case item.Tab == current:
				notes = append(notes, fmt.Sprintf("tab %d opened and is now current", item.Tab.Number))
			case slices.Contains(c.Tabs().Tabs(), item.Tab):
				notes = append(notes, fmt.Sprintf("tab %d opened at %v; act switch_tab goes there", item.Tab.Number, c.url(item.Tab.State().URL).Value))
			default:
				notes = append(notes, fmt.Sprintf("tab %d opened", item.Tab.Number))
			}
		}
	}
	for _, list := range []struct {
		key   string
		items []string
	}{{"notices", slices.Compact(notes)}, {"blocked_traffic", blocked}, {"downloads_denied", downloads}} {
		if len(list.items) > 0 {
			news = news.With(list.key, list.items)
		}
	}
	if news == nil {
		return o
	}
	return o.Lead(news).Untrusted()
}
