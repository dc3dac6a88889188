package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
)

// maxChanges is how many changes the page shows, latest first. The export has all.
const maxChanges = 500

type period struct{ Value, Label string }

// periods are those that the form offers, the default first.
var periods = []period{{"24h", "Last 24 hours"}, {"today", "Today"}, {"7d", "Last 7 days"}, {"30d", "Last 30 days"}, {"all", "All time"}}

// changesFilter reads a query. A date takes the place of the period. zone is the reviewer's, in minutes east of UTC.
func changesFilter(q url.Values) (f changes.Filter, err error) {
	const maxZone = 14 * 60
	now := time.Now()
	if minutes, err := strconv.Atoi(q.Get("zone")); err == nil && minutes >= -maxZone && minutes <= maxZone {
		now = now.In(time.FixedZone("", minutes*60))
	}
	f.Site, f.Caller = strings.TrimSpace(q.Get("site")), strings.TrimSpace(q.Get("caller"))
	since := q.Get("since")
	if since == "" && q.Get("until") == "" && q.Get("period") != "all" {
		since = cmp.Or(q.Get("period"), periods[0].Value)
	}
	if f.Since, err = changes.ParseTime(since, now, false); err == nil {
		f.Until, err = changes.ParseTime(q.Get("until"), now, true)
	}
	if err != nil {
		return f, problem{fmt.Errorf("the filter's time: %w", err), http.StatusBadRequest}
	}
	return f, nil
}

// readChanges returns those that a request's query picks and its reviewer may see, oldest first.
func (c *Console) readChanges(r *http.Request) (records []changes.Record, err error) {
	filter, err := changesFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	err = c.logs(r.Context(), func(ctx context.Context, conn *bus.Conn) error {
		fold, err := changes.Read(ctx, conn, filter.Since)
		if err == nil {
			fold.Running = c.runs
			records = append(records, fold.Records(func(record changes.Record) bool { return filter.Match(record) && c.shows(r.Context(), record.Caller) })...)
		}
		return err
	})
	return changes.Sort(records), err
}

func (c *Console) changes(w http.ResponseWriter, r *http.Request) error {
	records, err := c.readChanges(r)
	if err != nil {
		return err
	}
	query := url.Values{}
	for _, name := range []string{"period", "since", "until", "site", "caller", "zone"} {
		if r.URL.Query().Get(name) != "" {
			query.Set(name, r.URL.Query().Get(name))
		}
	}
	slices.Reverse(records)
	return c.render(w, r, "changes", "Changes", struct {
		All             []changes.Record
		More            int
		Summary, Export string
		Query           url.Values
		Periods         []period
	}{records[:min(len(records), maxChanges)], max(0, len(records)-maxChanges), changes.Summary(records), "/changes.csv?" + query.Encode(), query, periods})
}

func (c *Console) exportChanges(w http.ResponseWriter, r *http.Request) error {
	records, err := c.readChanges(r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="changes.csv"`)
	_, _ = w.Write([]byte("\uFEFF")) // without it, Excel does not read the file as UTF-8
	_ = changes.WriteCSV(w, records) // the reviewer has gone
	return nil
}
