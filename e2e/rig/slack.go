package rig

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/testkit/slacksocket"
)

// The stand-in's credentials.
const (
	SlackSecret = "stand-in-signing-secret"
	SlackToken  = "stand-in-bot-token" //nolint:gosec // of no real app

	slackChannel, slackChannelID = "#approvals", "C0APPROVALS"
)

// Slack stands in for Slack: it takes the Web API's calls, and sends signed presses of buttons.
type Slack struct {
	*Site
	Addr   string // where the home's servers take presses
	Config string // what UseSlack put in the config file; a test with settings of its own must keep it
	// Socket is Socket Mode, which the home's servers use once they have SLACK_APP_TOKEN.
	Socket *slacksocket.Server

	home     *Home
	mu       sync.Mutex
	messages [][]string // each version of each message's blocks; a ts is an index
	trouble  []http.HandlerFunc
}

// UseSlack turns Slack on for the home's later processes, and writes its config file. Reviewers are names by user id.
func (h *Home) UseSlack(reviewers map[string]string) *Slack {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(h.T, err)
	s := &Slack{home: h, Addr: free.Addr().String(), Socket: slacksocket.New(h.T)}
	s.Site = NewSite(h.T, Routes{
		"/api/chat.postMessage": s.serve, "/api/chat.update": s.serve, "/api/chat.postEphemeral": s.serve,
		slacksocket.OpenPath: s.Socket.Open, slacksocket.LinkPath: s.Socket.Accept,
	})
	testkit.Must(h.T, free.Close())
	s.Config = fmt.Sprintf("[hitl_bridge]\nenabled = true\nbind_addr = %q\nlocal_slack_api_base_url = %q\n[hitl_bridge.reviewers]\n", s.Addr, s.URL+"/api")
	for _, id := range slices.Sorted(maps.Keys(reviewers)) {
		s.Config += fmt.Sprintf("%s = %q\n", id, reviewers[id])
	}
	h.Config(s.Config).Env("SLACK_SIGNING_SECRET="+SlackSecret, "SLACK_BOT_TOKEN="+SlackToken, "SLACK_CHANNEL="+slackChannel)
	return s
}

// Trouble has the next posts and updates answered by these handlers instead, one each.
func (s *Slack) Trouble(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = append(s.trouble, handlers...)
}

func (s *Slack) serve(w http.ResponseWriter, r *http.Request) {
	var call struct {
		Channel, TS string
		Blocks      json.RawMessage
	}
	err := json.NewDecoder(r.Body).Decode(&call)
	index, noTS := strconv.Atoi(strings.TrimPrefix(call.TS, "1700000000."))
	method, problem := strings.TrimPrefix(r.URL.Path, "/api/chat."), ""
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.Header.Get("Authorization") != "Bearer "+SlackToken:
		problem = "invalid_auth"
	case err != nil || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		problem = "invalid_json"
	case call.Channel != slackChannelID && (call.Channel != slackChannel || method == "update"):
		problem = "channel_not_found"
	case method == "postEphemeral":
	case len(s.trouble) > 0:
		s.trouble[0](w, r)
		s.trouble = s.trouble[1:]
		return
	case method == "postMessage":
		index, s.messages = len(s.messages), append(s.messages, []string{string(call.Blocks)})
	case noTS != nil || index >= len(s.messages):
		problem = "message_not_found"
	default:
		s.messages[index] = append(s.messages[index], string(call.Blocks))
	}
	_ = json.NewEncoder(w).Encode(Obj{"ok": problem == "", "error": problem, "channel": slackChannelID, "ts": fmt.Sprintf("1700000000.%06d", index)})
}

// Messages returns the present blocks, as JSON, of each message that held some text when it was posted, such as an approval's id.
func (s *Slack) Messages(about string) (found []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, versions := range s.messages {
		if strings.Contains(versions[0], about) {
			found = append(found, versions[len(versions)-1])
		}
	}
	return found
}

// Await waits until the first of Messages(about) holds some text, and returns it.
func (s *Slack) Await(about, text string) (blocks string) {
	s.home.T.Helper()
	testkit.Eventually(s.home.T, fmt.Sprintf("Slack's message about %s says %q", about, text), func() bool {
		found := s.Messages(about)
		if len(found) > 0 {
			blocks = found[0]
		}
		return len(found) > 0 && strings.Contains(blocks, text)
	})
	return blocks
}

// Callback is what Slack sends when a button is pressed.
type Callback struct{ Body, Timestamp, Signature string }

// SlackPayload is a user's press of the button "approve" or "reject". The username may be empty.
func SlackPayload(user, username, button, approval string) string {
	payload, _ := json.Marshal(Obj{ // only strings
		"type": "block_actions", "user": Obj{"id": user, "username": username}, "channel": Obj{"id": slackChannelID},
		"actions": []Obj{{"action_id": button, "value": approval}},
	})
	return string(payload)
}

// SlackCallback is SlackPayload as a request, signed now.
func SlackCallback(user, username, button, approval string) Callback {
	return Callback{Body: "payload=" + url.QueryEscape(SlackPayload(user, username, button, approval))}.Signed(SlackSecret, time.Now())
}

// Signed is the same body, signed anew.
func (c Callback) Signed(secret string, at time.Time) Callback {
	mac := hmac.New(sha256.New, []byte(secret))
	_, _ = fmt.Fprintf(mac, "v0:%d:%s", at.Unix(), c.Body)
	return Callback{c.Body, strconv.FormatInt(at.Unix(), 10), fmt.Sprintf("v0=%x", mac.Sum(nil))}
}

// Press sends a user's press of "approve" or "reject", and returns the status: 200 if it counted, 409 if not. Any goroutine may call it.
func (s *Slack) Press(user, button, approval string) int {
	return s.Send(SlackCallback(user, "", button, approval))
}

// Send delivers a callback once a server listens, and returns the status.
func (s *Slack) Send(c Callback) int {
	for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(10 * time.Millisecond) {
		request, err := http.NewRequest(http.MethodPost, "http://"+s.Addr+"/slack/interactions", strings.NewReader(c.Body))
		if err != nil {
			s.home.T.Error(err)
			return 0
		}
		request.Close = true
		request.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "X-Slack-Request-Timestamp": {c.Timestamp}, "X-Slack-Signature": {c.Signature}}
		response, err := http.DefaultClient.Do(request)
		if err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
			return response.StatusCode
		}
		if !errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(deadline) {
			s.home.T.Error(err)
			return 0
		}
	}
}
