package devtools

import (
	"context"
	"encoding/json"

	"github.com/chromedp/cdproto/cdp"
)

// Call runs a typed command.
func Call[P, R any](ctx context.Context, s Session, command cdp.Command[P, R], params P) (R, error) {
	var result R
	err := s.Call(ctx, command.Method, params, &result)
	return result, err
}

// Send writes a typed command without waiting for its answer.
func Send[P, R any](s Session, command cdp.Command[P, R], params P) *Reply {
	return s.Send(command.Method, params)
}

// Params decodes as much of an event as fits T. Chromium adds enum values and
// changes members between releases, and an event that is dropped for that could
// strand a paused request; so T should name only what is needed, as plain types.
func Params[T any](e Event) T {
	var params T
	_ = json.Unmarshal(e.Params, &params) // it skips a member of the wrong type and goes on
	return params
}
