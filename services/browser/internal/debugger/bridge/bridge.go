package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
)

const (
	maxSockets  = 8  // handshakes count
	maxPending  = 16 // other requests that wait for Chromium
	maxConns    = 128
	maxHeadSize = 16 << 10
)

// Times are the bridge's time limits.
type Times struct {
	Headers  time.Duration // from a connection to the end of its headers
	Upstream time.Duration // for Chromium to answer a request or a handshake
	Closing  time.Duration // for the other side to take an answer or a close
	Report   time.Duration // between counts of refused requests
}

// DefaultTimes leave a second of a five-second shutdown for ending Chromium.
var DefaultTimes = Times{Headers: 10 * time.Second, Upstream: 10 * time.Second, Closing: 4 * time.Second, Report: time.Minute}

// Bridge is one listener with one capability.
type Bridge struct {
	listener   *net.TCPListener
	names      names
	capability string
	times      Times
	log        *slog.Logger
	refused    refusals

	pending, sockets *semaphore.Weighted

	mux  *pipemux.Mux    // set by Serve
	life context.Context // its cause is errStopping or pipemux.ErrBrowserGone
}

// Listen takes the port, and answers nothing until Serve.
func Listen(addr Address, times Times, log *slog.Logger) (*Bridge, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(addr.listen))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return &Bridge{
		listener: listener, names: addr.names(listener.Addr().(*net.TCPAddr).AddrPort().Port()), capability: rand.Text(), times: times, log: log,
		pending: semaphore.NewWeighted(maxPending), sockets: semaphore.NewWeighted(maxSockets),
	}, nil
}

// URL is the discovery URL. Whoever has it controls the browser.
func (b *Bridge) URL() string { return b.names.public.String() + "/" + b.capability }

// Addrs are the host:port at which the bridge can be reached.
func (b *Bridge) Addrs() []string { return []string{b.listener.Addr().String(), b.names.hosts[0]} }

// Close gives up the port of a bridge that is not serving.
func (b *Bridge) Close() { _ = b.listener.Close() }

// Serve serves one browser until ctx ends or the browser has gone, and returns when every connection is closed. Call it once.
func (b *Bridge) Serve(ctx context.Context, mux *pipemux.Mux) {
	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(errStopping)
	b.mux, b.life = mux, life
	server := &http.Server{
		Handler:                      http.HandlerFunc(b.serveHTTP),
		ReadTimeout:                  b.times.Headers,
		WriteTimeout:                 b.times.Upstream + b.times.Closing,
		MaxHeaderBytes:               maxHeadSize - 4096, // net/http allows 4 KiB more than it is told
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	server.SetKeepAlivesEnabled(false)
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = httpserve.Until(life, server, netutil.LimitListener(b.listener, maxConns), b.times.Closing) // open sockets outlast a failed listener
	})
	for tick := time.Tick(b.times.Report); life.Err() == nil; {
		select {
		case <-tick:
			b.refused.report(b.log)
		case <-ctx.Done():
			stop(errStopping)
		case <-mux.Gone():
			stop(pipemux.ErrBrowserGone)
		}
	}
	serving.Wait()
	_ = b.sockets.Acquire(context.WithoutCancel(ctx), maxSockets) // net/http does not wait for WebSockets
	b.refused.report(b.log)
}

var errStopping = errors.New("the bridge is stopping")
