// Package webhook posts requests and their outcomes as JSON, signed as Standard Webhooks 1.0 says.
package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notice"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
)

// version changes only if a member of the payload goes or changes its meaning.
const version = 1

type payload struct {
	Version   int       `json:"version"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      request   `json:"data"`
}

type request struct {
	ID       string        `json:"id"`
	Status   string        `json:"status"`
	Session  string        `json:"session"`
	URL      string        `json:"url"`
	Expires  time.Time     `json:"expires"`
	Rule     string        `json:"rule,omitempty"`
	Amount   *events.Money `json:"amount,omitempty"`
	Votes    []string      `json:"votes,omitempty"`
	Reviewer string        `json:"reviewer,omitempty"`
	Channel  string        `json:"channel,omitempty"`
	Summary  string        `json:"summary"`
	Facts    plain.Facts   `json:"facts"`
}

// Channel posts each state of each request that it can.
func Channel(address string, key []byte, console string) notify.Channel {
	return notify.Channel{
		Name: "webhook", Votes: true, Late: true, Pace: rate.NewLimiter(10, 10),
		Send: func(ctx context.Context, n notice.Notice, _ string) (string, error) {
			id, p := message(n, console)
			body, err := plainjson.Marshal(p)
			if err != nil {
				return "", err
			}
			switch _, err = post.Send(ctx, address, sign(key, id, time.Now(), body), body); {
			case err == nil:
				return id, nil
			case post.HasStatus(err, http.StatusGone):
				return "", fmt.Errorf("%w: %w; change approval.webhook_url", notify.ErrGone, err)
			}
			return "", fmt.Errorf("%w; if this lasts, check approval.webhook_url and its secret", err)
		},
	}
}

// message derives the id from the state, so that it is the same for a retry by any replica.
func message(n notice.Notice, console string) (id string, p payload) {
	noun, verb := "approval", "requested"
	if n.Takeover != nil {
		noun = "takeover"
	}
	if !n.Pending() {
		verb = "resolved"
	} else if len(n.Votes) > 0 {
		verb = "voted"
	}
	return fmt.Sprintf("msg_%s_%s_%d", n.ID, verb, len(n.Votes)), payload{version, noun + "." + verb, n.Changed, request{
		ID: n.ID, Status: n.Status, Session: n.Session, URL: n.Link(console), Expires: n.Expires, Rule: n.Rule, Amount: n.Amount,
		Votes: n.Voters(), Reviewer: n.Reviewer, Channel: n.Channel, Summary: n.Headline(), Facts: n.Facts(),
	}}
}

func sign(key []byte, id string, at time.Time, body []byte) http.Header {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(id + "." + timestamp + "."))
	mac.Write(body)
	return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {"v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
}
