package egress

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type outgoing struct {
	givenUp atomic.Bool
	http1   bool
}

func (o *outgoing) Pending(context.Context) bool { return !o.givenUp.Load() }
func (o *outgoing) UsesHTTP1() bool              { return o.http1 }

// tunnelPair is the two ends of a tunnel.
type tunnelPair struct{ browser, site end }

var answer = strings.Repeat("a", 2*farewellBytes)

// usedTunnel opens a tunnel that has carried one request.
func (r *rig) usedTunnel() tunnelPair {
	browser := r.browser(connect).expect(tunnelOpen)
	return tunnelPair{browser, r.accept()}.ask("get").answer()
}

func (p tunnelPair) ask(request string) tunnelPair {
	p.browser.send(request)
	p.site.expect(request)
	return p
}

func (p tunnelPair) answer() tunnelPair {
	p.site.send(answer)
	p.browser.expect(answer)
	return p
}

func (p tunnelPair) closeAtSite() {
	_ = p.site.Close()
	p.browser.expectClosed()
}

func (r *rig) write(o *outgoing) *Write {
	return r.SendOnce("POST", &url.URL{Scheme: "https", Host: "a.example"}, "https://a.example/pay", o)
}

func TestNothingGoesOutBetweenTheLossOfAWritesConnectionAndItsFailure(t *testing.T) {
	for name, lose := range map[string]func(tunnelPair){
		"the site closes":                   tunnelPair.closeAtSite,
		"the browser closes over an answer": func(p tunnelPair) { _ = p.answer().browser.Close() },
		"the browser closes over silence":   func(p tunnelPair) { _ = p.browser.Close(); p.site.expectClosed() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, Config{}, nil)
			carrier, idle := r.usedTunnel(), r.usedTunnel()
			w := r.write(&outgoing{http1: true})
			lose(carrier.ask("pay"))
			idle.browser.send("pay").expectClosed()
			idle.site.expectClosed()
			r.browser(connect).expect(networkFailure)
			w.End()
			r.usedTunnel()
			if !w.Carried() {
				t.Error("the write is said not to have left")
			}
		})
	}
}

func TestAWriteThatWasGivenUpStopsNothing(t *testing.T) {
	r := newRig(t, Config{}, nil)
	carrier, o := r.usedTunnel(), &outgoing{}
	r.write(o)
	carrier.ask("pay").closeAtSite()
	o.givenUp.Store(true)
	r.usedTunnel()
}

func TestAnAnswerThatTheBrowserReportsAccountsForOneConnection(t *testing.T) {
	answered := func(p tunnelPair) { p.answer().closeAtSite() }
	for name, c := range map[string]struct {
		ends    []func(tunnelPair)
		refused bool
	}{
		"one answer":              {ends: []func(tunnelPair){answered}},
		"two answers":             {ends: []func(tunnelPair){answered, answered}, refused: true},
		"no answer":               {ends: []func(tunnelPair){tunnelPair.closeAtSite}, refused: true},
		"an answer and then none": {ends: []func(tunnelPair){answered, tunnelPair.closeAtSite}, refused: true},
	} {
		for _, early := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", reported early: ", early), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, Config{}, nil)
				tunnels := []tunnelPair{r.usedTunnel(), r.usedTunnel()}[:len(c.ends)]
				w := r.write(&outgoing{http1: true})
				for _, tunnel := range tunnels {
					tunnel.ask("pay or get")
				}
				if early {
					w.ClosingAnswer()
				}
				for i, end := range c.ends {
					end(tunnels[i])
				}
				next := r.browser(connect)
				if !early {
					w.ClosingAnswer()
				}
				next.expect(map[bool]string{true: networkFailure, false: tunnelOpen}[c.refused])
			})
		}
	}
}

func TestTheEndOfAnotherRequestsConnectionStopsNothing(t *testing.T) {
	r := newRig(t, Config{}, nil)
	carrier, beside, later := r.usedTunnel(), r.usedTunnel(), r.usedTunnel()
	w := r.write(&outgoing{http1: true})
	carrier.ask("pay")
	beside.ask("get").answer()
	w.Sent()
	r.mu.Lock()
	w.sent = w.sent.Add(-time.Hour)
	r.mu.Unlock()
	beside.ask("get").closeAtSite()
	later.ask("get").closeAtSite()
	r.usedTunnel()
}
