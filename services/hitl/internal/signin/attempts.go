package signin

import (
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"time"
)

const (
	maxFailures = 10 // in one window, for one source and way
	window      = time.Minute
	maxSources  = 10_000 // the rest share one count
)

// attempts counts sign-ins as they begin and takes back those that succeed, so parallel guesses gain nothing.
type attempts struct {
	mu     sync.Mutex
	since  time.Time
	counts map[source]int
}

type source struct {
	way     string
	network netip.Prefix
}

// source is r's IPv4 address or IPv6 /64. The caller holds mu.
func (a *attempts) source(way string, r *http.Request) source {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // what has no address shares one count
	addr := peer.Addr().Unmap()
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	if s := (source{way, network}); a.counts[s] > 0 || len(a.counts) < maxSources {
		return s
	}
	return source{way: way}
}

func (a *attempts) begin(way string, r *http.Request) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.since) >= window {
		a.since, a.counts = time.Now(), map[source]int{}
	}
	s := a.source(way, r)
	if a.counts[s] >= maxFailures {
		return false
	}
	a.counts[s]++
	return true
}

func (a *attempts) forgive(way string, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.source(way, r); a.counts[s] > 0 {
		a.counts[s]--
	}
}

// attempt reports whether r may try to sign in, and answers it if not.
func (a *Auth) attempt(w http.ResponseWriter, r *http.Request, way, next string) bool {
	if !a.attempts.begin(way, r) {
		w.Header().Set("Retry-After", strconv.Itoa(int(window.Seconds())))
		a.choices(w, http.StatusTooManyRequests, next, "Too many failed sign-ins came from your address. Try again in a minute.")
		return false
	}
	if a.checkSender == nil {
		return true
	}
	err := a.checkSender(r)
	if err != nil {
		a.log.Warn("refused a console sign-in", "way", way, "reason", err)
		a.choices(w, http.StatusForbidden, next, "Open the console in a browser that you have started yourself. The sign-in was "+err.Error()+".")
	}
	return err == nil
}
