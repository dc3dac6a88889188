package slack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/post"
	"github.com/dragonhead/dragon-head/services/hitl/internal/notify"
)

type object = map[string]any

type reply struct {
	OK      bool   `json:"ok"`
	Error   string `json:"error"`
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	URL     string `json:"url"`
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// credential is one of the app's tokens.
type credential struct{ token, variable, scope string }

// call uses a method of Slack's Web API as the bot.
func (b *Bridge) call(ctx context.Context, method string, arguments object) (reply, error) {
	return b.callWith(ctx, credential{b.cfg.SlackBotToken, "SLACK_BOT_TOKEN", "chat:write"}, method, arguments)
}

func (b *Bridge) callWith(ctx context.Context, c credential, method string, arguments object) (r reply, err error) {
	base := cmp.Or(b.cfg.LocalSlackAPIBaseURL, "https://slack.com/api")
	body, err := plainjson.Marshal(arguments)
	if err == nil {
		body, err = post.Send(ctx, base+"/"+method, http.Header{"Authorization": {"Bearer " + c.token}}, body)
	}
	switch {
	case err != nil:
	case json.Unmarshal(body, &r) != nil || !r.OK && !errorCode.MatchString(r.Error):
		err = errors.New("the answer is not Slack's")
	case !r.OK:
		err = c.explain(r.Error)
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", method, err)
	}
	return r, nil
}

// explain says what to do about one of Slack's error codes. Most can be put right while a request waits.
func (c credential) explain(code string) error {
	switch code {
	case "message_not_found", "cant_update_message", "edit_window_closed", "invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long":
		return fmt.Errorf("%w: %s", notify.ErrRefused, code)
	case "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "not_allowed_token_type":
		return fmt.Errorf("%s; check %s", code, c.variable)
	case "missing_scope":
		return fmt.Errorf("%s; give %s the scope %s in the Slack app's settings", code, c.variable, c.scope)
	case "channel_not_found", "not_in_channel", "is_archived":
		return fmt.Errorf("%s; check SLACK_CHANNEL, and invite the app there", code)
	}
	return errors.New(code)
}
