package changes

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Filter picks changes. Every member that is set must hold.
type Filter struct {
	Since, Until time.Time
	Caller       string
	Site         string // a host or a domain above it, of the destination or the page; a URL stands for its host
	Session      string // the start of its id
	Rule         string
	Decision     events.Action
	Type         string // the kind of one of its events, or the first word of that
}

// Match reports whether a record is a change that passes.
func (f Filter) Match(r Record) bool {
	page, _ := site.Split(r.Page)
	return r.Change && !r.Time.Before(f.Since) && (f.Until.IsZero() || !r.Time.After(f.Until)) &&
		(f.Caller == "" || f.Caller == r.Caller) && strings.HasPrefix(r.Session, f.Session) &&
		(f.Rule == "" || f.Rule == r.Rule) && (f.Decision == "" || f.Decision == r.action()) &&
		(f.Type == "" || slices.ContainsFunc(r.kinds, func(k events.Kind) bool { return strings.HasPrefix(string(k)+".", f.Type+".") })) &&
		(f.Site == "" || Under(r.Site, f.Site) || Under(page, f.Site))
}

func (a Authority) action() events.Action {
	switch a.Decision {
	case Allowed:
		return events.Allow
	case Blocked:
		return events.Block
	case Mocked:
		return events.Mock
	}
	return events.RequireApproval
}

// Under reports whether a host is the one that a person has named, or is under it. They may have added a scheme, a port or a path.
func Under(host, named string) bool {
	if !strings.Contains(named, "://") && strings.Count(named, ":") > 1 && !strings.HasPrefix(named, "[") {
		named = "[" + named + "]"
	}
	if !strings.Contains(named, "://") {
		named = "https://" + named
	}
	domain, _ := site.Split(named)
	return domain != "" && strings.HasSuffix("."+site.NormalHost(host), "."+domain)
}

// Sort puts the records of several logs in order of time, and drops those of a log that was read twice.
func Sort(records []Record) []Record {
	seen := map[string]bool{}
	slices.Reverse(records) // the later reading knows more
	records = slices.DeleteFunc(records, func(r Record) bool {
		again := seen[r.Effect]
		seen[r.Effect] = true
		return again
	})
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return records
}

// ParseTime reads a time in now's zone, or a duration before now. A day stands for its start or, with end set, for its end. "" is the zero time.
func ParseTime(text string, now time.Time, end bool) (time.Time, error) {
	text = strings.TrimSpace(text)
	switch strings.ToLower(text) {
	case "":
		return time.Time{}, nil
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -int(days)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly} {
		t, err := time.ParseInLocation(layout, text, now.Location())
		if err == nil && end && layout == time.DateOnly {
			return t.AddDate(0, 0, 1).Add(-time.Nanosecond), nil
		}
		if err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New(`expected a time such as today, 90m, 7d, 2026-03-14 or "2026-03-14 09:30"`)
}
