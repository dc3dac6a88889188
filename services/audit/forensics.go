package audit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/report"
)

// Verification heads a report.
type Verification = report.Verification

// NewReport starts a session's report, whose pictures come from a log or its archive.
func NewReport(ctx context.Context, conn *bus.Conn, session string) *report.Report {
	return report.New(session, func(digest string) []byte {
		png, _ := archive.Picture(ctx, conn, digest) // the report goes without
		return png
	})
}

// Filter picks events. Every member that is set must hold.
type Filter struct {
	Caller       string
	Since, Until time.Time
	Site         string // a host or a domain above it, of the page or the destination
	Rule         string
	Decision     events.Action
	Type         string // a kind such as "policy.decided", or a noun such as "approval"
}

// Match reports whether a message passes. Seals, which come twice a second, pass only when their type is asked for.
func (f Filter) Match(r bus.Record) bool {
	if !f.Since.IsZero() && r.Stored.Before(f.Since) || !f.Until.IsZero() && r.Stored.After(f.Until) {
		return false
	}
	if r.Fault != nil {
		return f.Type == "fault" || f.Type+f.Caller+f.Site+f.Rule+string(f.Decision) == ""
	}
	if f.Type == "" && r.Kind == events.KindLogSealed || f.Type != "" && !strings.HasPrefix(string(r.Kind)+".", f.Type+".") || f.Caller != "" && f.Caller != r.Caller {
		return false
	}
	if f.Site+f.Rule+string(f.Decision) == "" {
		return true
	}
	var p struct {
		events.Decision
		URL    string
		Effect events.Effect
	}
	_ = json.Unmarshal(r.Data, &p) // an event without these members matches none of them
	if f.Rule != "" && f.Rule != p.Rule && !slices.ContainsFunc(p.Shadow, func(s events.ShadowDecision) bool { return s.Rule == f.Rule }) || f.Decision != "" && f.Decision != p.Action {
		return false
	}
	var hosts []string
	for _, u := range []string{p.URL, p.Effect.Page.URL, p.Effect.Page.FrameURL} {
		host, _ := site.Split(u)
		hosts = append(hosts, host)
	}
	if p.Effect.Request != nil {
		hosts = append(hosts, site.NormalHost(p.Effect.Request.Host))
	}
	return f.Site == "" || slices.ContainsFunc(hosts, func(host string) bool { return changes.Under(host, f.Site) })
}
