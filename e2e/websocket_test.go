package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// socketServer keeps the messages that arrive, and echoes each. It offers compression, as most servers do.
type socketServer struct {
	mu       sync.Mutex
	messages []string
	beats    int
}

func (s *socketServer) serve(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, Subprotocols: []string{"chat"}})
	if err != nil {
		return
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(-1)
	for {
		kind, data, err := conn.Read(r.Context())
		if err != nil {
			return
		}
		s.mu.Lock()
		if strings.Contains(string(data), "ping") {
			s.beats++
		} else {
			s.messages = append(s.messages, string(data))
		}
		s.mu.Unlock()
		if conn.Write(r.Context(), kind, data) != nil {
			return
		}
	}
}

func (s *socketServer) seen() (messages []string, beats int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages), s.beats
}

// has waits for as many messages as are wanted, and ends the test unless they are those.
func (s *socketServer) has(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	testkit.Eventually(t, "the messages have arrived", func() bool { got, _ = s.seen(); return len(got) >= len(want) })
	if !slices.Equal(got, want) {
		t.Fatalf("the server has had %.200q, want %.200q", got, want)
	}
}

// withSocket adds to a page the WebSocket ws, and shows when it is open.
const withSocket = `<p id=out></p><script>const ws = new WebSocket(origin.replace('http', 'ws') + '/socket', 'chat');
	ws.onopen = () => out.append('Open for ' + ws.protocol); ws.onerror = () => out.append('Failed');
	ws.onmessage = e => String(e.data).includes('ping') || out.append(' Echo ' + String(e.data).slice(0, 50))</script>`

func converse(home *rig.Home, page string, secure bool) (browsing, *socketServer) {
	server := &socketServer{}
	site := rig.UnstartedSite(home.T, rig.Routes{"/": rig.HTML(page + withSocket), "/socket": server.serve})
	if secure {
		site.EnableHTTP2 = true
		site.StartTLS()
		trust(home, site)
	} else {
		site.Start()
	}
	v := browsing{Agent: home.Agent(), site: site}
	v.Open(site.URL)
	v.OK(v.Act(obj{"action": "wait", "value": "Open for chat", "timeout_ms": 30000}))
	return v, server
}

func TestAMessageWaitsInOrderWhileHeartbeatsGoOn(t *testing.T) {
	const pay, search = `{"type":"order","amount":900}`, `{"type":"search"}`
	for name, secure := range map[string]bool{"ws": false, "wss": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v, server := converse(rig.NewHome(t), `<button id=b>Weiter</button><script>
				b.onclick = () => { ws.send('`+pay+`'); ws.send('`+search+`'); setInterval(() => ws.send('{"type":"ping"}'), 100) }</script>`, secure)
			held := v.Expect(v.Expect(v.On("click", "Weiter", nil), "class", "^grave$"), "message", "MESSAGE "+name+"://")
			hasAll(t, v.Run("approvals", "show", v.Held(held)), `amount = "900"`)
			testkit.Eventually(t, "heartbeats pass", func() bool { _, beats := server.seen(); return beats >= 3 })
			server.has(t)
			v.Expect(v.approve(held), "changes", "Echo.*900")
			server.has(t, pay, search)
			if n := prompts(v.Home); n != 1 {
				t.Errorf("%d prompts", n)
			}
			hasAll(t, v.Run("audit", "export"), `"method":"MESSAGE"`)
		})
	}
}

func TestARejectedMessageIsNeverSentAndTheConnectionGoesOn(t *testing.T) {
	t.Parallel()
	v, server := converse(rig.NewHome(t), `<button onclick="ws.send(new Uint8Array([0, 1, 2, 200]))">Ok</button>
		<button onclick="ws.send('42' + JSON.stringify(['search', {q: 'x'.repeat(300000)}]))">Mehr</button>`, false)
	v.Run("approvals", "reject", v.Held(v.Expect(v.On("click", "Ok", nil), "reason", "a binary message")))
	v.Expect(v.Ask().In("result"), "status", "^rejected$")
	v.lists(v.Expect(v.Click("Mehr"), "changes", "Echo 42"), "sent", "/socket (sent)")
	server.has(t, `42["search",{"q":"`+strings.Repeat("x", 300000)+`"}]`)
}

func TestKeystrokesWaitQuietlyAndAskOnceWithEnter(t *testing.T) {
	t.Parallel()
	v, server := converse(rig.NewHome(t), `<input aria-label=Terminal onkeydown="ws.send(JSON.stringify(['stdin', event.key]))">`, false)
	v.lists(v.OK(v.On("type", "Terminal", "ls")), "unsent", "/socket (waits")
	server.has(t)
	v.approve(v.Expect(v.On("press", "Terminal", "Enter"), "class", "^grave$"))
	server.has(t, `["stdin","l"]`, `["stdin","s"]`, `["stdin","Enter"]`)
	if n := prompts(v.Home); n != 1 {
		t.Errorf("%d prompts", n)
	}
}

func TestAMessageSentAsItsPageLeavesArrivesOrIsReported(t *testing.T) {
	t.Parallel()
	v, server := converse(rig.NewHome(t), `<button onclick="ws.send('search 1'); ws.send('bid 2'); location = '/?next'">Weiter</button>`, false)
	v.On("click", "Weiter", nil)
	testkit.Eventually(t, "the agent hears of the bid", func() bool { return strings.Contains(v.Read(obj{}).Text+v.Transcript(), "/socket (dropped)") })
	server.has(t, "search 1")
}

func TestASecretInASocketsAddressIsMaskedOnceItIsKnown(t *testing.T) {
	t.Parallel()
	v, server := converse(rig.NewHome(t), `<input type=password aria-label=Key><button onclick="room.send('search 1')">Go</button><p id=ready></p>
		<script>const room = new WebSocket(origin.replace('http', 'ws') + '/socket?room=tulip-gravel'); room.onopen = () => ready.append('Joined')</script>`, false)
	v.OK(v.Act(obj{"action": "wait", "value": "Joined", "timeout_ms": 30000}))
	v.OK(v.On("fill", "Key", "tulip-gravel"))
	if r := v.On("click", "Go", nil); r.Str("status") != "ok" {
		v.approve(r)
	}
	server.has(t, "search 1")
	log := v.Run("audit", "export")
	hasAll(t, log, "room=[SECRET_1]")
	lacks(t, "the log", log, "tulip-gravel")
}

func TestAWorkersMessageIsJudgedToo(t *testing.T) {
	v, server := converse(cookbook(t, "read-only"), `<button id=b>Go</button><script>b.onclick = () => window.w = new Worker(URL.createObjectURL(new Blob([
		"const ws = new WebSocket('" + ws.url + "'); ws.onopen = () => { ws.send('DELETE 7'); ws.send('search 7') }"])))</script>`, false)
	v.On("click", "Go", nil)
	server.has(t, "search 7")
	hasAll(t, v.Transcript()+v.Read(obj{}).Text, "MESSAGE ws://")
}

func TestAWebSocketToASiteWithABadCertificateFails(t *testing.T) {
	t.Parallel()
	server := &socketServer{}
	other := rig.UnstartedSite(t, rig.Routes{"/socket": server.serve})
	other.StartTLS()
	v := visitFrom(rig.NewHome(t), strings.Replace(withSocket, "origin.replace", "'"+other.URL+"'.replace", 1))
	v.OK(v.Act(obj{"action": "wait", "value": "Failed", "timeout_ms": 30000}))
	if other.Total() != 0 {
		t.Errorf("it had %d requests", other.Total())
	}
}

// BenchmarkMessage is the round trip of a harmless message to an echo server on loopback, as the page measures it.
func BenchmarkMessage(b *testing.B) {
	const rounds = 500
	v, server := converse(rig.NewHome(b), `<button id=b>Go</button><script>b.onclick = () => { let n = 0; const send = () => ws.send('{"type":"search","q":"lamp"}');
		ws.onmessage = () => ++n % 500 && send(); setTimeout(send) }</script>`, true)
	sent := 0
	for b.Loop() {
		v.Click("Go")
		sent += rounds
		for got := 0; got < sent; time.Sleep(10 * time.Millisecond) {
			messages, _ := server.seen()
			got = len(messages)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/1000/float64(sent), "ms/message")
}
