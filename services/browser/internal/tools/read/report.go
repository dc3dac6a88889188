package read

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// Report says what the current tab shows that the agent has not seen: the changes, or a new page.
// It never fails, since the action before it has happened; it says so if it cannot read the page.
// justRead, if set, is a read with no wait or input after it, which need not be made again.
func (v Viewer) Report(since time.Time, justRead *page.Page) result.Object {
	r, err := v.Tab()
	if err != nil {
		return result.Object{}.With("warning", runner.Explain(err).Message)
	}
	var o result.Object
	work := r.Tab.Work(since, since)
	if work.Unfinished && r.Tab.State().Stalled == nil {
		o = o.With("loading", true)
		if work.Navigating {
			return o
		}
	}
	p := justRead
	if p != r.Last() || r.Tab.State().Stalled != nil {
		p, err = v.readFirstPart(r, 0)
	}
	if errors.Is(err, driver.ErrDialog) {
		return o
	}
	if err != nil {
		return o.With("warning", runner.Explain(err).Message)
	}
	seen := v.present(p)
	before := v.tools.show(p, seen)
	diff := view.Compare(before, seen)
	if before.Document != p.Document || before.URL != p.URL && diff.Came > len(seen.Lines)/2 {
		return o.With("url", v.URL(p.URL)).Join(v.wholePage(r.Tab, p, seen, view.Options{}, 0))
	}
	if before.URL != p.URL {
		o = o.With("url", v.URL(p.URL))
	}
	if before.Title != seen.Title {
		o = o.With("title", v.Short(seen.Title))
	}
	if p.Partial {
		o = o.With("partial", result.Clean{Value: whyPartial(p)})
	}
	o = o.With("changes", result.Clean{Value: diff.Render(v.call.Filter, outlineBudget)})
	if len(o) > 1 || !diff.Empty() {
		return o.Untrusted()
	}
	return o
}

// show records that the agent now knows p, presented as seen, and returns what it had seen before.
func (t *Tools) show(p, seen *page.Page) *page.Page {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.seen
	t.shownBefore = cmp.Or(t.shownBefore, t.shown)
	t.shown, t.seen = p, seen
	if before.Document != p.Document {
		t.held = heldState{}
	}
	return before
}

// Forget makes the next report a whole page, for an agent that has seen nothing of where it now is.
func (v Viewer) Forget() { v.tools.show(&page.Page{}, &page.Page{}) }

// Changed reports whether a page differs from the last that the agent was shown.
func (v Viewer) Changed(p *page.Page) bool {
	v.tools.mu.Lock()
	defer v.tools.mu.Unlock()
	return !view.Compare(v.tools.shown, p).Empty()
}

// Page reads the current tab and gives the first budget of its outline, or nothing if the tab is frozen.
func (v Viewer) Page(budget int) (result.Object, error) {
	r, p, frozen, err := v.lookWith(func(r *reader.Reader) (*page.Page, error) { return v.readFirstPart(r, budget) })
	if err != nil || frozen {
		return nil, err
	}
	seen := v.present(p)
	v.tools.show(p, seen)
	return v.wholePage(r.Tab, p, seen, view.Options{}, budget), nil
}

// readFirstPart reads a tab for wholePage. Of a very long page that is new, it reads only enough for the budget.
func (v Viewer) readFirstPart(r *reader.Reader, budget int) (*page.Page, error) {
	if len(v.tools.cfg.OnState) == 0 { // a plugin may remove or move any line
		p, err := r.Skim(v.call.Context())
		if err != nil || p.Skim == nil || view.SkimSuffices(v.call.Filter, p, cmp.Or(budget, outlineBudget)) {
			return p, err
		}
	}
	return r.Read(v.call.Context(), false)
}

// wholePage is a page's title and the first budget of its outline.
// With no budget it has the usual one, and is brief: see [view.BriefOutline].
func (v Viewer) wholePage(tab *driver.Tab, source, p *page.Page, opts view.Options, budget int) result.Object {
	o := result.Object{}.With("title", v.Short(p.Title))
	if state := tab.State(); state.Failed {
		o = o.With("load_error", v.LoadError(state.URL, state.LoadError))
	} else if state.Status >= 400 {
		o = o.With("http_status", state.Status)
	}
	opts.Origin = page.Origin(p.URL)
	l := &listing{page: p, source: source, skimmed: p.Skim != nil}
	brief := budget == 0 && p.Skim == nil
	if budget = cmp.Or(budget, outlineBudget); brief {
		l.outline = view.BriefOutline(v.call.Filter, p, opts, budget, v.tools.swapKnown(nil))
	} else {
		l.outline = view.WholeOutline(v.call.Filter, p, opts, budget)
	}
	excerpt := l.outline.Read(v.call.Filter, view.Position{}, budget)
	v.tools.swapKnown(l.outline.Known(p, excerpt.Next))
	return o.Join(v.describeExcerpt(l, excerpt))
}

func (t *Tools) swapKnown(known view.Known) view.Known {
	t.mu.Lock()
	defer t.mu.Unlock()
	known, t.known = t.known, known
	return known
}

// LoadError prefers the proxy's reason to Chromium's, which only knows that the proxy gave up.
func (v Viewer) LoadError(url, chromium string) string {
	host, _ := site.Split(url)
	if refusal := trust.FromChromium(chromium, host); refusal != nil {
		return refusal.Error()
	}
	if reason := v.call.Traffic.NetworkFailure(); reason != "" {
		return reason
	}
	if chromium == "" {
		return "the page did not load"
	}
	return chromium
}

// Announce adds what has happened besides the call: dialogs, tabs, downloads, and the writes that were sent, held quietly or blocked.
func (v Viewer) Announce(o result.Object) result.Object {
	if v.call.Withdrawn() {
		return o // the call that withdrew this one reports it
	}
	if v.call.Takeover.Active() {
		return o // it is the driver's to see, and what they type is not masked yet
	}
	blocked, notes := v.call.Traffic.TakeBlocked()
	sent, unsent := v.call.Traffic.TakeWrites()
	notes = slices.Concat(v.call.TakeNotes(), notes, v.pluginNotices())
	var news result.Object
	current := v.call.Tabs.Current()
	if current != nil {
		notes = append(notes, v.toastNotices(v.call.Tabs.Reader(current))...)
		if dialog := current.State().Dialog; dialog != nil {
			news = news.With("dialog", result.Object{}.With("type", dialog.Type).With("message", v.Short(v.call.Masker.Message(dialog.Message, v.call.Filter.Site))).
				With("next", result.Clean{Value: "act accept_dialog or dismiss_dialog"}))
		}
	}
	saved, downloads, refusals := v.downloadNews()
	notes = append(notes, refusals...)
	if saved != nil {
		news, notes = news.With("downloads", saved), append(notes, "extract with artifact reads a downloaded CSV, workbook, PDF or text file")
	}
	for _, item := range v.call.Tabs.TakeNews() {
		switch item := item.(type) {
		case driver.BadCertificate:
			notes = append(notes, "part of the page did not load: "+trust.FromChromium(item.Error, item.Host).Error())
		case *driver.Challenge:
			// That of the current tab is the one that accept_dialog answers.
			if item == item.Tab.State().Challenge && (news.Get("dialog") == nil || item.Tab == current && current.State().Dialog == nil) {
				news = news.With("dialog", v.describeChallenge(item))
			}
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
			case slices.Contains(v.call.Tabs.Tabs(), item.Tab):
				notes = append(notes, fmt.Sprintf("tab %d opened at %v; act switch_tab goes there", item.Tab.Number, v.URL(item.Tab.State().URL).Value))
			default:
				notes = append(notes, fmt.Sprintf("tab %d opened", item.Tab.Number))
			}
		}
	}
	for _, list := range []struct {
		key   string
		items []string
	}{{"notices", slices.Compact(notes)}, {"sent", sent}, {"unsent", unsent}, {"blocked_traffic", blocked}, {"downloads_denied", downloads}} {
		if len(list.items) > 0 {
			news = news.With(list.key, list.items)
		}
	}
	if news == nil {
		return o
	}
	return o.Lead(news).Untrusted()
}
