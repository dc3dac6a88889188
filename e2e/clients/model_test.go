//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// A turn is one call of the model's script. check gets the result as the model would read it.
type turn struct {
	tool  string
	args  obj
	check func(result string)
}

// model stands in for Google's and OpenAI's APIs. It is also the clients' proxy, and lets nothing out.
type model struct {
	t      *testing.T
	url    string
	script []turn

	mu       sync.Mutex
	answered int // turns whose results it has checked
}

func newModel(t *testing.T, script []turn) *model {
	m := &model{t: t, script: script}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		m.t.Errorf("the client tried to reach %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		m.gemini(w, r)
	case strings.HasSuffix(r.URL.Path, "/responses"):
		m.openAI(w, r)
	default:
		m.t.Logf("no stand-in for %s %s", r.Method, r.URL.Path)
		w.WriteHeader(http.StatusNotFound)
	}
}

// next checks the newest of the results so far, and returns the next turn or nil.
func (m *model) next(results []string) *turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	for ; m.answered < len(results); m.answered++ {
		m.script[m.answered].check(results[m.answered])
	}
	if len(results) == len(m.script) {
		return nil
	}
	return &m.script[len(results)]
}

func (m *model) decode(r *http.Request, into any) {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		m.t.Errorf("the request for %s: %v", r.URL.Path, err)
	}
}

func send(w http.ResponseWriter, events ...obj) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

func (m *model) gemini(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Contents []struct {
			Parts []struct{ FunctionResponse *struct{ Response obj } }
		}
	}
	m.decode(r, &request)
	var results []string
	for _, content := range request.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				results = append(results, fmt.Sprint(part.FunctionResponse.Response))
			}
		}
	}
	part := obj{"text": "Done."}
	if turn := m.next(results); turn != nil {
		turn.args["wait_for_previous"] = true // Gemini CLI offers it to the model with every tool
		part = obj{"functionCall": obj{"name": "mcp_dragon-head_" + turn.tool, "args": turn.args}}
	}
	send(w, obj{"candidates": []obj{{"content": obj{"role": "model", "parts": []obj{part}}, "finishReason": "STOP"}}})
}

func (m *model) openAI(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input []struct {
			Type   string
			Output any
		}
	}
	m.decode(r, &request)
	var results []string
	for _, item := range request.Input {
		if item.Type == "function_call_output" {
			results = append(results, fmt.Sprint(item.Output))
		}
	}
	id := fmt.Sprint("turn", len(results))
	item := obj{"type": "message", "role": "assistant", "content": []obj{{"type": "output_text", "text": "Done."}}}
	if turn := m.next(results); turn != nil {
		args, _ := json.Marshal(turn.args)
		item = obj{"type": "function_call", "call_id": id, "namespace": "mcp__dragon_head", "name": turn.tool, "arguments": string(args)}
	}
	send(w, obj{"type": "response.output_item.done", "item": item}, obj{"type": "response.completed", "response": obj{"id": id}})
}
