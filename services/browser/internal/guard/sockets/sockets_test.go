package sockets

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/gobwas/ws"
	"pgregory.net/rapid"
)

// recorder is a site that keeps what it is sent.
type recorder struct {
	net.Conn
	got bytes.Buffer
}

func (r *recorder) Write(p []byte) (int, error) { return r.got.Write(p) }

func (r *recorder) next(t *rapid.T) ws.Frame {
	header, err := ws.ReadHeader(&r.got)
	if err != nil {
		t.Fatal(err)
	}
	return ws.Frame{Header: header, Payload: r.got.Next(int(header.Length))}
}

func connWith(frames ...ws.Frame) (*Conn, *recorder) {
	var stream bytes.Buffer
	for _, f := range frames {
		ws.MustWriteFrame(&stream, ws.MaskFrame(f))
	}
	site := &recorder{}
	return &Conn{from: bufio.NewReader(&stream), site: site}, site
}

func TestAMessageIsReadWholeAndOnlyPongsPassBeforeItIsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), 1, 5).Draw(t, "parts")
		var frames []ws.Frame
		for i, part := range parts {
			opcode := ws.OpContinuation
			if i == 0 {
				opcode = ws.OpBinary
			}
			frames = append(frames, ws.NewPongFrame([]byte("p")), ws.NewFrame(opcode, i == len(parts)-1, part))
		}
		c, site := connWith(frames...)
		m, err := c.Read()
		if err != nil || !bytes.Equal(m.Data, bytes.Join(parts, nil)) {
			t.Fatalf("read %q, %v", m.Data, err)
		}
		for range parts {
			if f := site.next(t); f.Header.OpCode != ws.OpPong {
				t.Fatalf("the site had %v", f.Header)
			}
		}
		if site.got.Len() != 0 || c.Send(m) != nil {
			t.Fatalf("the site had %d bytes more", site.got.Len())
		}
		if f := site.next(t); !f.Header.Masked || f.Header.OpCode != ws.OpBinary || !bytes.Equal(ws.UnmaskFrame(f).Payload, m.Data) {
			t.Fatalf("the site had %v", f)
		}
	})
}

func TestWhatCannotBeJudgedEndsTheConnection(t *testing.T) {
	huge, compressed := ws.NewTextFrame(nil), ws.NewTextFrame([]byte("x"))
	huge.Header.Length, compressed.Header.Rsv = MaxMessage+1, ws.Rsv(true, false, false)
	for want, frame := range map[error]ws.Frame{ErrTooLarge: huge, ws.ErrProtocolNonZeroRsv: compressed} {
		c, site := connWith(frame)
		if _, err := c.Read(); !errors.Is(err, want) || site.got.Len() != 0 {
			t.Errorf("got %v and sent %d bytes, want %v", err, site.got.Len(), want)
		}
	}
}

func TestAnAnswerGoesBetweenTheSitesMessages(t *testing.T) {
	page, pageEnd := net.Pipe()
	site, siteEnd := net.Pipe()
	c := &Conn{page: pageEnd, site: siteEnd}
	var running sync.WaitGroup
	defer running.Wait()
	defer site.Close()
	defer page.Close()
	running.Go(c.Receive)
	arrives := func(want []byte) {
		t.Helper()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(page, got); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("the page had %.80q, %v; want %.80q", got, err, want)
		}
	}
	passes := func(sent []byte) {
		t.Helper()
		running.Go(func() { _, _ = site.Write(sent) })
		arrives(sent)
	}
	passes([]byte("HTTP/1.1 100 Continue\r\n\r\n"))
	passes([]byte("HTTP/1.1 101 OK\r\nLong: " + strings.Repeat("x", 4090) + "\r\nUpgrade: websocket\r\n\r\n"))
	passes(ws.MustCompileFrame(ws.NewFrame(ws.OpText, false, make([]byte, 70_000))))
	running.Go(func() { _ = c.Answer("mock") })
	passes(ws.MustCompileFrame(ws.NewPingFrame(nil)))
	passes(ws.MustCompileFrame(ws.NewFrame(ws.OpContinuation, true, []byte("end"))))
	arrives(ws.MustCompileFrame(ws.NewTextFrame([]byte("mock"))))
}
