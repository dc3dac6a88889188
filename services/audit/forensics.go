package audit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/archive"
	"github.com/dragonhead/dragon-head/services/audit/internal/report"
)

// Verification heads a report.
type Verification = report.Verification

// NewReport starts a session's report, whose pictures come from a log or its archive.
func NewReport(ctx context.Context, conn *bus.Conn, archiveRoot, session string) *report.Report {
	return report.New(session, func(digest string) []byte { return picture(ctx, conn, archiveRoot, digest) })
}

// picture returns nil unless the picture is there and unchanged: only its digest is sealed.
func picture(ctx context.Context, conn *bus.Conn, archiveRoot, digest string) []byte {
	png, err := blob.Get(ctx, conn, digest)
	if err != nil && events.ValidID(digest) {
		png, _ = os.ReadFile(filepath.Join(archiveOf(archiveRoot, conn), digest+".png")) // the report goes without
	}
	if fmt.Sprintf("%x", sha256.Sum256(png)) != digest {
		return nil
	}
	return png
}

// SessionHistory visits the messages of the first session whose id starts with
// prefix, archived ones included, and returns its id, or "" if there is none.
func SessionHistory(ctx context.Context, conn *bus.Conn, archiveRoot, prefix string, visit func(bus.Record)) (id string, err error) {
	after, err := archive.Read(archiveOf(archiveRoot, conn), func(text []byte) error {
		var e events.Event
		if !strings.Contains(string(text[:min(len(text), 400)]), "."+prefix) || e.UnmarshalJSON(text) != nil || !strings.HasPrefix(e.Session, prefix) {
			return nil //nolint:nilerr // another session's, or a fault's wrapper
		}
		if id == "" || id == e.Session {
			id = e.Session
			visit(bus.Record{Event: e, Stored: e.Time})
		}
		return nil
	})
	if err == nil && id == "" {
		var sessions []Session
		sessions, err = Sessions(ctx, conn)
		if i := slices.IndexFunc(sessions, func(s Session) bool { return strings.HasPrefix(s.ID, prefix) }); i >= 0 {
			id = sessions[i].ID
		}
	}
	if err != nil || id == "" {
		return id, err
	}
	return id, Read(ctx, conn, Query{Session: id, After: after}, func(r bus.Record) error {
		visit(r)
		return nil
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
