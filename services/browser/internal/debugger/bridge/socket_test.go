package bridge

import (
	"encoding/binary"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestEightSocketsMayBeOpenAndHandshakesCount(t *testing.T) {
	r, chromium := withFake(t, patient)
	for range maxSockets + 1 { // a failed handshake keeps no place
		r.ask("GET", "/devtools/browser", strings.Replace(upgradeHeaders, "13", canary, 1)).fails(400, "bad_request")
	}
	testkit.Eventually(t, "all places are free", func() bool { return r.sockets.TryAcquire(8) })
	r.sockets.Release(8)
	first := r.connect(browserPath)
	for range 6 {
		r.connect(pagePath + "PAGE")
	}
	r.ask("GET", "/devtools/page/"+slowTarget, upgradeHeaders)
	chromium.await(t, "Target.attachToTarget")
	r.ask("GET", "/devtools/browser", upgradeHeaders).fails(503, "unavailable")
	r.ask("GET", "/none").fails(404, "not_found")

	testkit.Must(t, first.Close(websocket.StatusNormalClosure, ""))
	testkit.Eventually(t, "its place is free", func() bool {
		resp, err := http.ReadResponse(r.ask("GET", "/devtools/browser", upgradeHeaders).reader, nil)
		return err == nil && resp.StatusCode == http.StatusSwitchingProtocols
	})
}

func TestWhatIsNoCommandIsAProtocolError(t *testing.T) {
	r, _ := withFake(t, patient)
	for _, text := range []string{canary, `[]`, `{"method":"A.b"}`, `{"id":1}`, "{\"id\":1,\"method\":\"A.b\"}\x00{\"id\":2,\"method\":\"A.c\"}", "{\"id\":1,\"method\":\"A.\xff\"}"} {
		d := r.connect(browserPath)
		d.write(text)
		d.closed(1002, "protocol_error")
	}
	d := r.connect(browserPath)
	testkit.Must(t, d.Write(t.Context(), websocket.MessageBinary, []byte(`{"id":1,"method":"A.b"}`)))
	d.closed(1002, "protocol_error")
	if r.stop(); r.logs() != "" {
		t.Errorf("the log has %q", r.logs())
	}
}

func TestAValidCloseIsEchoedAndABadFrameIsAProtocolError(t *testing.T) {
	r, chromium := withFake(t, patient)
	const mask = "\x00\x00\x00\x00"
	for _, c := range []struct {
		name, frame string
		code        uint16
		reason      string
	}{
		{"normal close", "\x88\x85" + mask + "\x03\xe8bye", 1000, "bye"},
		{"application's close", "\x88\x86" + mask + "\x0f\xa1mine", 4001, "mine"},
		{"reserved close code", "\x88\x82" + mask + "\x03\xed", 1002, ""},
		{"unmasked", "\x81\x02{}", 1002, "protocol_error"},
		{"reserved bit", "\xc1\x82" + mask + "{}", 1002, ""},
		{"unknown opcode", "\x83\x80" + mask, 1002, ""},
	} {
		w := r.send(r.head("GET", "/devtools/browser", upgradeHeaders) + c.frame)
		w.response(101)
		head := make([]byte, 2)
		_, err := io.ReadFull(w.reader, head)
		testkit.Must(t, err)
		payload := make([]byte, head[1])
		_, err = io.ReadFull(w.reader, payload)
		testkit.Must(t, err)
		if head[0] != 0x88 || binary.BigEndian.Uint16(payload) != c.code || !strings.HasPrefix(string(payload[2:]), c.reason) {
			t.Errorf("%s: got %q %q, want a close with %d %s", c.name, head, payload, c.code, c.reason)
		}
		w.Close()
		chromium.await(t, "Target.detachFromTarget")
	}
}

func TestAMessageMayHave16MiBEitherWay(t *testing.T) {
	r, chromium := withFake(t, patient)
	command := func(size int) string {
		const text = `{"id":1,"method":"Big.command"}`
		return text + strings.Repeat(" ", size-len(text))
	}
	d, other := r.connect(browserPath), r.connect(browserPath)
	d.write(command(16 << 20))
	chromium.answerWithSize(chromium.await(t, "Big.command"), 16<<20)
	if data, err := d.read(); err != nil || len(data) < 16<<20-edgeRoom || !strings.HasSuffix(string(data), `x"}}`) {
		t.Fatalf("the answer has %d bytes: %v", len(data), err)
	}
	d.write(command(16<<20 + 1))
	d.closed(1009, "message_too_big")

	d = r.connect(browserPath)
	d.write(command(100))
	chromium.answerWithSize(chromium.await(t, "Big.command"), 16<<20+1)
	d.closed(1009, "message_too_big")
	stillServed(t, chromium, other)
}

// edgeRoom is more than the session id that the bridge takes off an answer.
const edgeRoom = 50

func stillServed(t *testing.T, chromium *fake, d *debugger) {
	t.Helper()
	d.write(`{"id":7,"method":"Still.there"}`)
	chromium.answer(chromium.await(t, "Still.there"), `"result":{}`)
	if data, err := d.read(); string(data) != `{"id":7,"result":{}}` {
		t.Fatalf("another debugger got %.100s: %v", data, err)
	}
}

func TestADebuggerThatFalls16MiBBehindIsDroppedAlone(t *testing.T) {
	r, chromium := withFake(t, patient)
	slow, other := r.connect(browserPath), r.connect(browserPath)
	slow.write(`{"id":1,"method":"Many.answers"}`)
	asked := chromium.await(t, "Many.answers")
	flood := func(mebibytes int) {
		for range mebibytes {
			chromium.answerWithSize(asked, 1<<20)
		}
		stillServed(t, chromium, other)
	}
	flood(16)
	for range 16 {
		_, err := slow.read()
		testkit.Must(t, err)
	}
	flood(64) // the kernel's buffers take some too
	slow.closed(1013, "try_again_later")
}

func TestADyingChromiumIsAnInternalError(t *testing.T) {
	r, chromium := withFake(t, patient)
	d := r.connect(browserPath)
	chromium.Close()
	d.closed(1011, "internal_error")
}
