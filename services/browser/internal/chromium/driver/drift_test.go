package driver_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/wake"
)

// futureChromium stands in for a release that does not exist yet. It answers every command, and reports those about paused requests.
func futureChromium(t *testing.T) (transport chromedp.Transport, emit func(string), verdicts <-chan string) {
	commands, commandWriter := io.Pipe()
	messages, messageWriter := io.Pipe()
	out, seen := make(chan string, 100), make(chan string, 100)
	t.Cleanup(func() { _ = messageWriter.Close(); _ = commands.Close() })
	go func() {
		for message := range out {
			_, _ = io.WriteString(messageWriter, message+"\x00")
		}
	}()
	go func() {
		defer close(out)
		for in := bufio.NewReader(commands); ; {
			text, err := in.ReadString(0)
			var command struct {
				ID     int
				Method string
				Params struct{ RequestID string }
			}
			if err != nil || json.Unmarshal([]byte(strings.TrimSuffix(text, "\x00")), &command) != nil {
				return
			}
			if command.Method == "Target.createTarget" {
				out <- `{"method":"Target.attachedToTarget","params":{"sessionId":"S","waitingForDebugger":"perhaps","targetInfo":{"targetId":"T","type":"page","browserContextId":"C","subtype":{}}}}`
			} else if command.Params.RequestID != "" {
				seen <- command.Method + " " + command.Params.RequestID
			}
			out <- fmt.Sprintf(`{"id":%d,"result":{"browserContextId":"C","targetId":"T","novelty":[1]}}`, command.ID)
		}
	}()
	return chromedp.NewPipeConn(messages, commandWriter), func(event string) { out <- event }, seen
}

func TestProtocolDriftStrandsNoRequest(t *testing.T) {
	transport, emit, verdicts := futureChromium(t)
	browser, err := driver.Attach(t.Context(), transport, "")
	testkit.Must(t, err)
	paused := make(chan *driver.Request, 1)
	_, err = browser.NewContext(t.Context(), driver.Proxies{Pages: "127.0.0.1:1", WebSockets: "127.0.0.1:1"}, config.Region{}, driver.Hooks{Changed: &wake.Signal{}, Paused: func(r *driver.Request) { paused <- r }})
	testkit.Must(t, err)

	emit(`{"method":"Novel.event","sessionId":"S","params":"text"}`)
	emit(`{"method":"Fetch.requestPaused","params":{"requestId":"R1","frameId":"T","resourceType":"Hologram",
		"request":{"headers":"no longer an object","initialPriority":"Ludicrous","url":"https://shop.test/pay","method":"POST","hasPostData":true,"postDataEntries":"later"}}}`)
	r := <-paused
	if r.Method != "POST" || r.URL != "https://shop.test/pay" || r.Type != "hologram" || !r.BodyMissing {
		t.Errorf("the request was read as %+v", r)
	}
	testkit.Must(t, r.Continue(t.Context()))
	if got := <-verdicts; got != "Fetch.continueRequest R1" {
		t.Errorf("got %s", got)
	}

	emit(`{"method":"Fetch.requestPaused","params":{"requestId":"R2","frameId":{"now":"an object"},"request":"now a string"}}`)
	if got := <-verdicts; got != "Fetch.failRequest R2" {
		t.Errorf("a request from nowhere got %s", got)
	}
}
