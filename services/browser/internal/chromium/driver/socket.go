package driver

import (
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// maxSockets is above Chromium's own limit for one page.
const maxSockets = 300

// Socket is a WebSocket of a tab. Chromium cannot pause its messages, but tells of them, so that an action can wait for them to reach the gate.
type Socket struct {
	Tab *Tab

	// Guarded by the browser's mutex.
	key                string
	announced, arrived int
	spoke              time.Time // when the latest was announced
	awaited            time.Time // when a message went out that the site has not answered
}

func (t *Tab) handleSocket(e devtools.Event) bool {
	p := devtools.Params[struct {
		RequestID string
		Request   struct{ Headers map[string]string }
	}](e)
	s := t.sockets[p.RequestID]
	switch {
	case e.Method == "Network.webSocketWillSendHandshakeRequest" && len(t.sockets) < maxSockets:
		for name, key := range p.Request.Headers {
			if strings.EqualFold(name, "Sec-WebSocket-Key") {
				t.sockets[p.RequestID] = &Socket{Tab: t, key: key}
			}
		}
	case s == nil:
		return false
	case e.Method == "Network.webSocketFrameSent":
		s.announced, s.spoke = s.announced+1, time.Now()
		t.activity++
	case e.Method == "Network.webSocketFrameReceived":
		awaited := !s.awaited.IsZero()
		s.awaited = time.Time{}
		return awaited
	default:
		delete(t.sockets, p.RequestID)
	}
	return true
}

// Socket finds a WebSocket by the key of its handshake. It returns nil for a worker's.
func (c *Context) Socket(key string) *Socket {
	c.browser.mu.Lock()
	defer c.browser.mu.Unlock()
	for _, t := range c.tabs {
		for _, s := range t.sockets {
			if s.key == key {
				return s
			}
		}
	}
	return nil
}

// Arrived says that count of the socket's messages have reached the gate.
func (s *Socket) Arrived(count int) {
	defer s.Tab.lock()()
	s.arrived = count
}

// AwaitAnswer has the tab's work include, briefly, the site's answer to a message that is going out.
func (s *Socket) AwaitAnswer() {
	defer s.Tab.lock()()
	s.awaited = time.Now()
}
