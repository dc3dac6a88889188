// Package notice is what a channel tells people: that an approval or a takeover is wanted, and how that ended.
package notice

import (
	"time"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

// Taken is the Status of a takeover that a person has begun.
const Taken = "taken"

// Notice is the present state of one request. All its text may come from a page or an agent.
// For a takeover, the Approval has no decision and no effect, and its ID is that of the request's event.
type Notice struct {
	approval.Approval
	Takeover *events.TakeoverRequested
	Changed  time.Time
}

// Pending reports whether the request has no outcome yet.
func (n Notice) Pending() bool { return n.Status == approval.Pending }

// Link is the request's page in the console that has a base URL.
func (n Notice) Link(console string) string {
	if n.Takeover != nil {
		return console + "/sessions/" + n.Session
	}
	return console + "/approvals/" + n.ID
}

// Headline says what is wanted, with no borrowed text.
func (n Notice) Headline() string {
	switch {
	case n.Takeover != nil && n.Pending():
		return "An agent asks a person to take over its browser"
	case n.Takeover != nil:
		return "Takeover " + n.Status
	case n.Pending():
		return "An agent needs approval"
	}
	return "Approval " + n.ID + " " + n.Status
}
