package act

import (
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// routeLimit is how long a page that has changed its address, and nothing else, has to show the new view.
const routeLimit = 5 * time.Second

// awaitView waits for what the call's previous step has asked the site for. Until that comes the page may show the old view,
// which the agent has had no chance to notice.
func (st *step) awaitView(previous *step) error {
	tab := st.reader.Tab
	if previous == nil || previous.call != st.call || previous.page == nil || previous.reader.Tab != tab ||
		st.Action == "wait" || tab.State().Document != previous.document || tab.State().Stalled != nil {
		return nil
	}
	routed := site.WithoutFragment(tab.State().URL) != site.WithoutFragment(previous.page.URL)
	if !routed && !tab.Awaits(previous.since, time.Now()) {
		return nil
	}
	// What the previous step has brought is no part of the old view.
	if st.Given() {
		if t, err := st.find(); err == nil && t.Control != nil && previous.page.ByID(t.Control.ID) == nil {
			return nil
		}
	}
	answered, err := st.call.AwaitAnswers(tab, previous.since)
	if err != nil {
		return err
	}
	if !answered {
		return result.Fail("still_loading", "This step was not done: the page still waits for what the one before asked for, and may show the old view. Wait for the new one.")
	}
	// A route may also wait for a timer, or for a message.
	if now, err := st.reader.Read(st.call.Context(), false); err == nil && routed && view.Compare(previous.page, now).Empty() && st.call.Linger(tab, "", routeLimit) {
		return st.call.Settle(tab, "", previous.since)
	}
	return nil
}
