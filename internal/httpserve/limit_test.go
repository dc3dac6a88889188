package httpserve_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/dragonhead/dragon-head/internal/httpserve"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestIdleConnectionsGiveWayAndBusyOnesDoNot(t *testing.T) {
	const limit = 4
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			began, finish := make(chan struct{}), make(chan struct{})
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				defer httpserve.Busy(r)()
				if r.URL.Path == "/slow" {
					close(began)
					<-finish
				}
			}))
			server.Listener, server.EnableHTTP2 = httpserve.Limit(server.Listener, limit), protocol == "HTTP/2.0"
			server.Config.ConnContext, server.Config.ErrorLog = httpserve.ConnContext, log.New(io.Discard, "", 0)
			server.StartTLS()
			defer server.Close()
			ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
			defer cancel()
			shared, _ := server.Client().Transport.(*http.Transport)
			get := func(path string) error { // on a connection of its own, which then stays open
				req, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+path, nil)
				if err != nil {
					return err
				}
				resp, err := shared.Clone().RoundTrip(req)
				if err != nil {
					return err
				}
				if resp.Proto != protocol {
					return fmt.Errorf("spoke %s", resp.Proto)
				}
				return resp.Body.Close()
			}

			var slow sync.WaitGroup
			defer slow.Wait()
			defer close(finish)
			slow.Go(func() {
				if err := get("/slow"); err != nil {
					t.Errorf("the oldest connection had a request in flight, and got %v", err)
				}
			})
			select {
			case <-began:
			case <-ctx.Done():
				t.Fatal("the first request did not arrive")
			}
			var silent []net.Conn
			for range limit - 1 {
				c, err := new(net.Dialer).DialContext(ctx, "tcp", server.Listener.Addr().String())
				testkit.Must(t, err)
				defer context.AfterFunc(ctx, func() { _ = c.Close() })()
				silent = append(silent, c)
			}
			for range 2 * limit { // these replace the silent ones, and then each other
				testkit.Must(t, get("/"))
			}
			for _, c := range silent {
				if _, err := io.ReadAll(c); err != nil {
					t.Errorf("a silent connection outlasted the limit: %v", err)
				}
				_ = c.Close()
			}
		})
	}
}
