package bridge

import (
	"crypto/subtle"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
)

// frontendOrigin is that of the DevTools built into a browser, which no web page can claim.
const frontendOrigin = "devtools://devtools"

// authorize returns the path after the capability. Every refusal looks the same from outside.
func (b *Bridge) authorize(r *http.Request) (path string, err error) {
	capability, path, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !b.isOurs(r.Host):
		b.refused.host.Add(1)
	case slices.ContainsFunc(r.Header.Values("Origin"), b.isForeign):
		b.refused.origin.Add(1)
	case subtle.ConstantTimeCompare([]byte(capability), []byte(b.capability)) != 1:
		b.refused.capability.Add(1)
	default:
		return path, nil
	}
	return "", errForbidden
}

func (b *Bridge) isOurs(host string) bool {
	return slices.Contains(b.names.hosts, b.names.withPort(host))
}

// isForeign lets the bridge's own origin pass: it serves no page, and some WebSocket libraries send that unasked.
func (b *Bridge) isForeign(origin string) bool {
	host, sameScheme := strings.CutPrefix(origin, b.names.public.Scheme+"://")
	return origin != frontendOrigin && (!sameScheme || !b.isOurs(host))
}

// refusals counts refused requests, which is all that is logged of them: anyone can send one.
type refusals struct{ capability, host, origin atomic.Int64 }

func (r *refusals) report(log *slog.Logger) {
	if capability, host, origin := r.capability.Swap(0), r.host.Swap(0), r.origin.Swap(0); capability+host+origin > 0 {
		log.Warn("the CDP bridge refused requests", "capability", capability, "host", host, "origin", origin)
	}
}
