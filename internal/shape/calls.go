package shape

import (
	"regexp"
	"slices"

	"github.com/dragonhead/dragon-head/pkg/events"
)

// MessageType is the field for a word that names a message's type. It comes before the message's own fields.
const MessageType = "message.type"

var (
	// listItem matches the start of the name of a field in an item of a list, as in "calls.3.method".
	listItem = regexp.MustCompile(`^(.*\.)?\d+\.`)
	// topItem does so if the list is the whole message.
	topItem = regexp.MustCompile(`^\d+(\.|$)`)
)

// Calls splits the fields of a message that joins several calls, as a list or one after another.
func Calls(fields []events.Field) (calls [][]events.Field) {
	var (
		item    string
		actions []string // the names of the latest call's
	)
	for i, f := range fields {
		isAction, in := IsAction(f), topItem.FindString(f.Name)
		if isAction {
			in = listItem.FindString(f.Name)
		}
		begins := i == 0 || in != "" && item != "" && in != item
		if f.Name == MessageType {
			begins = begins || fields[i-1].Name != MessageType && fields[i-1].Name != "message.frame"
		} else if isAction && slices.Contains(actions, f.Name) {
			begins = true
		}
		if begins {
			calls, actions = append(calls, nil), nil
		}
		if in != "" {
			item = in
		}
		if isAction {
			actions = append(actions, f.Name)
		}
		calls[len(calls)-1] = append(calls[len(calls)-1], f)
	}
	return calls
}
