// Package sockets stands between a page's WebSocket and its site, so that each outgoing message can be judged before it is sent.
// It ends Chromium's TLS and makes its own to the site. What the site sends passes unread.
package sockets

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gobwas/ws"

	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

const (
	// MaxMessage is the size of the largest message that a page may send, in bytes.
	MaxMessage = 64 << 20

	handshakeTimeout = 30 * time.Second
	tlsHandshake     = 0x16 // the first byte of a TLS connection
)

// ErrTooLarge ends a connection whose page sends a message of over MaxMessage.
var ErrTooLarge = fmt.Errorf("a message is over %d MiB", MaxMessage>>20)

// Conn is an open WebSocket. One goroutine may read while others send.
type Conn struct {
	URL *url.URL // with http or https for its scheme
	Key string   // the handshake's Sec-WebSocket-Key, by which Chromium's events can be matched to it

	handshake *http.Request

	page net.Conn
	from *bufio.Reader
	site net.Conn

	sending, receiving sync.Mutex // each is held for a whole message
}

// Message is a whole message from the page, or its closing frame.
type Message struct {
	Data   []byte
	opcode ws.OpCode
}

// Closes reports whether it is the closing frame.
func (m Message) Closes() bool { return m.opcode == ws.OpClose }

// WithoutReason is a closing frame with only its status code.
func (m Message) WithoutReason() Message { return Message{m.Data[:min(len(m.Data), 2)], m.opcode} }

// Open reads the handshake that comes through a tunnel to host and port. The site's certificate is checked against the operator's and the system's.
func Open(ctx context.Context, certificates *trust.Store, page, site net.Conn, host, port string) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = page.Close() })()
	c := &Conn{page: page, from: bufio.NewReader(page), site: site}
	first, err := c.from.Peek(1)
	if err != nil {
		return nil, err
	}
	scheme := "http"
	if first[0] == tlsHandshake {
		secured, err := certificates.Secure(ctx, site, host, []string{"http/1.1"})
		if err != nil {
			return nil, err
		}
		scheme, c.site, c.page = "https", secured, certificates.StandIn(peeked{page, c.from}, "")
		c.from = bufio.NewReader(c.page)
	}
	request, err := http.ReadRequest(c.from)
	if err != nil {
		return nil, err
	}
	if request.Method != http.MethodGet || request.ContentLength != 0 || !strings.EqualFold(request.Header.Get("Upgrade"), "websocket") {
		return nil, errors.New("it is no WebSocket handshake")
	}
	c.URL, c.Key = &url.URL{Scheme: scheme, Host: net.JoinHostPort(host, port), Path: request.URL.Path, RawPath: request.URL.RawPath, RawQuery: request.URL.RawQuery}, request.Header.Get("Sec-WebSocket-Key")
	request.Header.Del("Sec-WebSocket-Extensions") // a compressed message depends on those before it, which may not have been sent
	c.handshake = request
	return c, nil
}

// Header is that of the handshake.
func (c *Conn) Header() http.Header { return c.handshake.Header }

// Start passes the handshake on to the site.
func (c *Conn) Start() error { return c.handshake.Write(c.site) }

// peeked is a connection whose first bytes are in a buffer.
type peeked struct {
	net.Conn
	from io.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.from.Read(b) }

// Receive passes what the site sends to the page, until either has gone. The page sees any error as the end of the connection.
func (c *Conn) Receive() {
	from, to := bufio.NewReader(c.site), bufio.NewWriter(c.page)
	for relay := relayHandshake; ; relay = relayMessage {
		if _, err := from.Peek(1); err != nil {
			return
		}
		c.receiving.Lock()
		err := relay(to, from)
		c.receiving.Unlock()
		if err != nil {
			return
		}
	}
}

// relayHandshake passes on the site's answer to the handshake. It returns nil once the site has accepted.
func relayHandshake(to *bufio.Writer, from *bufio.Reader) error {
	for status := ""; ; {
		line, err := from.ReadSlice('\n')
		_, _ = to.Write(line) // Flush reports the error
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			for errors.Is(err, bufio.ErrBufferFull) {
				line, err = from.ReadSlice('\n')
				_, _ = to.Write(line)
			}
		case status == "":
			_, status, _ = strings.Cut(string(line), " ")
		case len(bytes.TrimSpace(line)) > 0:
		case strings.HasPrefix(status, "101"):
			return to.Flush()
		default:
			status, err = "", cmp.Or(err, to.Flush()) // Chromium goes on after an interim answer, and hangs up after a refusal
		}
		if err != nil {
			return errors.Join(err, to.Flush())
		}
	}
}

// relayMessage passes on one control frame, or all the frames of one message.
func relayMessage(to *bufio.Writer, from *bufio.Reader) error {
	for unfinished := false; ; {
		header, err := ws.ReadHeader(from)
		if err != nil {
			return err
		}
		_ = ws.WriteHeader(to, header) // Flush reports the error
		_, err = io.CopyN(to, from, header.Length)
		if !header.OpCode.IsControl() {
			unfinished = !header.Fin
		}
		if err := cmp.Or(err, to.Flush()); err != nil || !unfinished {
			return err
		}
	}
}

// Answer gives the page a text message in the site's place, between two of the site's own.
func (c *Conn) Answer(text string) error {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	return ws.WriteFrame(c.page, ws.NewTextFrame([]byte(strings.ToValidUTF8(text, "\ufffd"))))
}

// Read returns the page's next message. Pings and pongs, which a script cannot send, are passed on at once.
func (c *Conn) Read() (Message, error) {
	var m Message
	for state := ws.StateServerSide; ; {
		header, err := ws.ReadHeader(c.from)
		if err == nil {
			err = ws.CheckHeader(header, state)
		}
		if err != nil {
			return Message{}, err
		}
		if header.Length > int64(MaxMessage-len(m.Data)) {
			return Message{}, ErrTooLarge
		}
		frame := Message{make([]byte, header.Length), header.OpCode}
		if _, err := io.ReadFull(c.from, frame.Data); err != nil {
			return Message{}, err
		}
		ws.Cipher(frame.Data, header.Mask, 0)
		switch {
		case frame.Closes():
			return frame, nil
		case header.OpCode.IsControl():
			if err := c.Send(frame); err != nil {
				return Message{}, err
			}
			continue
		case header.OpCode == ws.OpContinuation:
			m.Data = append(m.Data, frame.Data...)
		default:
			m, state = frame, state.Set(ws.StateFragmented)
		}
		if header.Fin {
			return m, nil
		}
	}
}

// Send gives a message to the site.
func (c *Conn) Send(m Message) error {
	var mask [4]byte
	_, _ = rand.Read(mask[:]) // never fails
	frame, err := ws.CompileFrame(ws.MaskFrameInPlaceWith(ws.NewFrame(m.opcode, true, slices.Clone(m.Data)), mask))
	if err != nil {
		return err
	}
	c.sending.Lock()
	defer c.sending.Unlock()
	_, err = c.site.Write(frame)
	return err
}
