package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/browser/internal/debugger/pipemux"
)

// patient limits are never reached, however busy the machine.
var patient = Times{Headers: testkit.Patience, Upstream: testkit.Patience, Closing: testkit.Patience, Report: testkit.Patience}

// rig is a serving bridge, and a debugger's ways to it.
type rig struct {
	*Bridge
	t    *testing.T
	stop func() // returns when Serve has

	logged testkit.Buffer
}

func (r *rig) logs() string { return r.logged.String() }

func listen(t *testing.T, advertise string, times Times) *rig {
	t.Helper()
	addr, err := ParseAddress("127.0.0.1:0", advertise, false)
	testkit.Must(t, err)
	r := &rig{t: t}
	r.Bridge, err = Listen(addr, times, slog.New(slog.NewTextHandler(&r.logged, &slog.HandlerOptions{Level: slog.LevelDebug})))
	testkit.Must(t, err)
	t.Cleanup(r.Close)
	return r
}

func (r *rig) run(pipe io.ReadWriter, proxy string) {
	r.t.Helper()
	mux, err := pipemux.Open(r.t.Context(), pipe, proxy)
	testkit.Must(r.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { r.Serve(ctx, mux) })
	r.stop = func() { cancel(); serving.Wait() }
	r.t.Cleanup(r.stop)
}

// fake stands in for a Chromium that misbehaves on cue. It answers attaches, and leaves other commands to the test.
type fake struct {
	net.Conn
	commands chan fakeCommand
}

type fakeCommand struct {
	ID                int
	Method, SessionID string
	Params            struct{ TargetID, SessionID string }
}

// slowTarget is one whose attach is left to the test.
const slowTarget = "SLOW"

func withFake(t *testing.T, times Times) (*rig, *fake) {
	t.Helper()
	t.Parallel()
	r := listen(t, "", times)
	return r, r.fake()
}

func (r *rig) fake() *fake {
	ours, theirs := net.Pipe()
	f := &fake{Conn: theirs, commands: make(chan fakeCommand, 100)}
	r.t.Cleanup(func() { f.Close() })
	go func() {
		for lines := bufio.NewReader(f); ; {
			data, err := lines.ReadBytes(0)
			var c fakeCommand
			if err != nil || json.Unmarshal(data[:len(data)-1], &c) != nil {
				return
			}
			if strings.HasPrefix(c.Method, "Target.attachTo") && c.Params.TargetID != slowTarget {
				f.answer(c, fmt.Sprintf(`"result":{"sessionId":"S%d"}`, c.ID))
			} else {
				f.commands <- c
			}
		}
	}()
	r.run(ours, "127.0.0.1:1")
	return f
}

func (f *fake) say(members, session string) {
	if session != "" {
		members += `,"sessionId":"` + session + `"`
	}
	_, _ = io.WriteString(f, "{"+members+"}\x00")
}

func (f *fake) answer(c fakeCommand, member string) {
	f.say(fmt.Sprintf(`"id":%d,%s`, c.ID, member), c.SessionID)
}

// answerWithSize sends a result that makes a message of exactly size bytes.
func (f *fake) answerWithSize(c fakeCommand, size int) {
	size -= len(fmt.Sprintf(`{"id":%d,"result":{"pad":""},"sessionId":"%s"}`, c.ID, c.SessionID))
	f.answer(c, `"result":{"pad":"`+strings.Repeat("x", size)+`"}`)
}

// await returns the next command with a method.
func (f *fake) await(t *testing.T, method string) fakeCommand {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for {
		select {
		case c := <-f.commands:
			if c.Method == method {
				return c
			}
		case <-ctx.Done():
			t.Fatalf("Chromium was not sent %s", method)
		}
	}
}

// wire is a client's connection, on which any bytes can be sent.
type wire struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func (r *rig) send(text string) wire {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.listener.Addr().String())
	testkit.Must(r.t, err)
	r.t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, text)
	testkit.Must(r.t, err)
	return wire{conn, r.t, bufio.NewReader(conn)}
}

// head is a request for a path below the capability. Each header ends its own line.
func (r *rig) head(method, path string, headers ...string) string {
	return fmt.Sprintf("%s /%s%s HTTP/1.1\r\nHost: %s\r\n%s\r\n", method, r.capability, path, r.names.public.Host, strings.Join(headers, ""))
}

func (r *rig) ask(method, path string, headers ...string) wire {
	r.t.Helper()
	return r.send(r.head(method, path, headers...))
}

const upgradeHeaders = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"

// response checks what every answer has, and returns the body, which is all that follows the headers.
func (w wire) response(status int) (http.Header, []byte) {
	w.t.Helper()
	resp, err := http.ReadResponse(w.reader, &http.Request{Method: http.MethodHead})
	testkit.Must(w.t, err)
	if resp.StatusCode == http.StatusSwitchingProtocols && status == resp.StatusCode {
		return resp.Header, nil
	}
	body, err := io.ReadAll(w.reader)
	testkit.Must(w.t, err)
	w.Close()
	if resp.StatusCode != status || resp.ContentLength != int64(len(body)) || resp.Header.Get("Cache-Control") != "no-store" || resp.Header.Get("Content-Type") != "application/json" {
		w.t.Fatalf("want %d, in JSON of an exact length that is not stored; got %s %v %.300s", status, resp.Status, resp.Header, body)
	}
	return resp.Header, body
}

func (w wire) ok(result any) {
	w.t.Helper()
	_, body := w.response(http.StatusOK)
	testkit.Must(w.t, json.Unmarshal(body, result))
}

// canary marks text that must reach neither an error nor the log.
const canary = "canary"

func (w wire) fails(status int, code string) http.Header {
	w.t.Helper()
	header, body := w.response(status)
	var got map[string]map[string]string
	testkit.Must(w.t, json.Unmarshal(body, &got))
	if e := got["error"]; len(got) != 1 || len(e) != 2 || e["code"] != code || e["message"] == "" || len(body) > 8<<10 || bytes.Contains(body, []byte(canary)) {
		w.t.Fatalf("want the error %s, in our own words and at most 8 KiB; got %.300s", code, body)
	}
	return header
}

// debugger is a WebSocket client.
type debugger struct {
	*websocket.Conn
	t      *testing.T
	lastID int
}

func (r *rig) connect(path string) *debugger {
	r.t.Helper()
	conn, _, err := websocket.Dial(r.t.Context(), r.socketURL(path), nil)
	testkit.Must(r.t, err)
	conn.SetReadLimit(-1)
	r.t.Cleanup(func() { _ = conn.CloseNow() })
	return &debugger{Conn: conn, t: r.t}
}

func (d *debugger) write(text string) {
	d.t.Helper()
	testkit.Must(d.t, d.Write(d.t.Context(), websocket.MessageText, []byte(text)))
}

func (d *debugger) read() ([]byte, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), testkit.Patience)
	defer cancel()
	_, data, err := d.Read(ctx)
	return data, err
}

// closed reads to the end, which must be a close with a code and a reason.
func (d *debugger) closed(code int, reason string) {
	d.t.Helper()
	_, err := d.read()
	for err == nil {
		_, err = d.read()
	}
	if want := (websocket.CloseError{Code: websocket.StatusCode(code), Reason: reason}).Error(); !strings.Contains(err.Error(), want) {
		d.t.Fatalf("the socket ended with %v, want %s", err, want)
	}
}
