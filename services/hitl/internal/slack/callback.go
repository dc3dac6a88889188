package slack

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	maxBody = 1 << 20 // a callback repeats the whole message

	// The buttons' action ids.
	approve = "approve"
	reject  = "reject"
)

// actionID is that of the button that approves with a choice.
func actionID(c events.Choice) string {
	switch {
	case c.For == events.ForOnce:
		return approve
	case c.Times > 0:
		return approve + "_next"
	}
	return approve + "_" + string(c.For)
}

// choiceOf reports whether a button approves, and with which choice.
func choiceOf(action string) (events.Choice, bool) {
	i := slices.IndexFunc(reach.Choices, func(c events.Choice) bool { return actionID(c) == action })
	if i < 0 {
		return events.Choice{}, false
	}
	return reach.Choices[i], true
}

// callback is the part of Slack's block_actions payload that counts.
type callback struct {
	User    struct{ ID, Username string }
	Channel struct{ ID string }
	Actions []struct {
		ActionID string `json:"action_id"`
		Value    string
	}
}

func isButton(action string) bool {
	_, approves := choiceOf(action)
	return approves || action == reject
}

func parse(payload []byte) (c callback, err error) {
	switch {
	case json.Unmarshal(payload, &c) != nil:
		return c, errors.New("expected a payload in JSON")
	case !userID.MatchString(c.User.ID):
		return c, errors.New("expected a user id")
	case len(c.Actions) == 0 || !isButton(c.Actions[0].ActionID):
		return c, errors.New("expected the action of one of the message's buttons, such as approve or reject")
	case !events.ValidID(c.Actions[0].Value):
		return c, errors.New("expected an approval's id as the action's value")
	}
	return c, nil
}
