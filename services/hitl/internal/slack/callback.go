package slack

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	maxBody      = 1 << 20 // a callback repeats the whole message
	replayWindow = 300     // seconds either way

	// The buttons' action ids.
	approve = "approve"
	reject  = "reject"
)

// callback is the part of Slack's block_actions payload that counts.
type callback struct {
	User    struct{ ID, Username string }
	Channel struct{ ID string }
	Actions []struct {
		ActionID string `json:"action_id"`
		Value    string
	}
}

func verify(secret string, header http.Header, body []byte, now time.Time) error {
	timestamp := header.Get("X-Slack-Request-Timestamp")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + timestamp + ":"))
	mac.Write(body)
	if !hmac.Equal([]byte(header.Get("X-Slack-Signature")), []byte("v0="+hex.EncodeToString(mac.Sum(nil)))) {
		return errors.New("the signature is not made with SLACK_SIGNING_SECRET")
	}
	if at, err := strconv.ParseInt(timestamp, 10, 64); err != nil || at < now.Unix()-replayWindow || at > now.Unix()+replayWindow {
		return errors.New("the timestamp is over five minutes from this machine's clock")
	}
	return nil
}

func parse(body []byte) (c callback, err error) {
	form, err := url.ParseQuery(string(body))
	switch {
	case err != nil || json.Unmarshal([]byte(form.Get("payload")), &c) != nil:
		return c, errors.New("expected a form whose field payload holds JSON")
	case !userID.MatchString(c.User.ID):
		return c, errors.New("expected a user id")
	case len(c.Actions) == 0 || c.Actions[0].ActionID != approve && c.Actions[0].ActionID != reject:
		return c, errors.New("expected the action approve or reject")
	case !events.ValidID(c.Actions[0].Value):
		return c, errors.New("expected an approval's id as the action's value")
	}
	return c, nil
}
