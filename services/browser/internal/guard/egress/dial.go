package egress

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

const (
	dialTimeout     = 30 * time.Second
	fallbackTimeout = 3 * time.Second // for an address, when there is another to try
)

// dial resolves t, checks its addresses and connects to one of them.
func (g *Guard) dial(ctx context.Context, t target) (net.Conn, error) {
	addrs, err := g.resolve(ctx, t)
	if err != nil {
		return nil, err
	}
	// IPv4 goes first: a missing route fails at once, while broken IPv6 tends to hang.
	addrs = slices.SortedStableFunc(slices.Values(addrs), func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })

	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var firstErr error
	for i, addr := range addrs {
		timeout := fallbackTimeout
		if i == len(addrs)-1 {
			timeout = dialTimeout
		}
		conn, err := g.dialAddr(ctx, addr, t.port, timeout)
		if err == nil {
			return g.closeWithOpening(conn, t, addr), nil
		}
		if firstErr = cmp.Or(firstErr, err); ctx.Err() != nil {
			break
		}
	}
	return nil, firstErr
}

func (g *Guard) dialAddr(ctx context.Context, addr netip.Addr, port int, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	address := net.JoinHostPort(addr.String(), strconv.Itoa(port))
	if g.upstream == nil || !isGlobal(addr) {
		return g.dialer.DialContext(ctx, "tcp", address)
	}

	conn, err := g.dialer.DialContext(ctx, "tcp", net.JoinHostPort(g.upstream.Hostname(), cmp.Or(g.upstream.Port(), "80")))
	if err != nil {
		return nil, fmt.Errorf("reaching the upstream proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = g.askUpstream(conn, address)
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("asking the upstream proxy for %s: %w", address, err)
	}
	return conn, nil
}

// askUpstream turns conn into a tunnel to address. In HTTP and TLS the client
// speaks first, so the buffer cannot swallow bytes from the far end.
func (g *Guard) askUpstream(conn net.Conn, address string) error {
	head := "CONNECT " + address + " HTTP/1.1\r\nHost: " + address + "\r\n"
	if user := g.upstream.User; user != nil {
		password, _ := user.Password()
		head += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, head+"\r\n"); err != nil {
		return err
	}
	resp, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, maxHeadBytes)), &http.Request{Method: http.MethodConnect})
	if err != nil {
		return err
	}
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %d %s; check its credentials, and that it allows CONNECT to this address and port",
			resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}
