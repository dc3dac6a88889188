// Package live defines the messages that are never stored: heartbeats, commands, and
// what other services may ask of a running browser session.
package live

import "github.com/dragonhead/dragon-head/pkg/events"

// What can be asked.
const (
	Facts   = "facts"   // the whole facts of an effect that is at the gate
	Preview = "preview" // a picture of a held effect's page, with its target outlined
	Values  = "values"  // a held effect with its real, whole values, for one who may answer it; secrets stay masked
	Check   = "check"   // whether a held effect can still happen; one that cannot is withdrawn
	Look    = "look"    // the page as it is now
	Drive   = "drive"   // input from the person who has taken over
	Mask    = "mask"    // a person's note, masked as the session's own text is
)

// Limits on one request to drive.
const (
	MaxInputs = 100
	MaxPoints = 200
	MaxText   = 10_000 // bytes
)

// Limits on the real values of one effect, in bytes. Past one, the reply has part of a value and says so in Notices.
const (
	MaxValue  = 1 << 20
	MaxValues = 4 << 20
)

// Request is one question or order.
type Request struct {
	Op       string  `json:"op"`
	Approval string  `json:"approval,omitempty"` // events.ApprovalID of the effect
	Reviewer string  `json:"reviewer,omitempty"`
	Inputs   []Input `json:"inputs,omitempty"`
	Text     string  `json:"text,omitempty"` // to mask
	// Texts are masked notes to put the real values back into.
	Texts []string `json:"texts,omitempty"`
	// Brief asks Values for only Texts, and Check for only whether the effect is still held.
	Brief bool `json:"brief,omitempty"`
	// ForClient is set by the receiver if the edge asks, for the MCP client's form.
	ForClient bool `json:"-"`
}

// The kinds of input. Those from Accept on are named as act's verbs are.
const (
	Move    = "move"
	Wheel   = "wheel"
	Click   = "click"
	Drag    = "drag"
	Text    = "text"
	Key     = "key"
	Accept  = "accept_dialog"
	Dismiss = "dismiss_dialog"
	Back    = "back"
	Reload  = "reload"
	Switch  = "switch_tab"
)

// Input is one thing that a driver does.
type Input struct {
	Kind   string  `json:"kind"`
	Points []Point `json:"points,omitempty"` // where the pointer is; for a drag, its path
	By     Point   `json:"by,omitzero"`      // pixels to scroll
	Count  int     `json:"count,omitempty"`  // 2 for the second click of a pair
	Text   string  `json:"text,omitempty"`   // or a key's name, a prompt's answer, a tab's number
}

// Point is a place in the viewport, as fractions of its width and height.
type Point struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// Reply has whatever was asked for. Only Text, Gone and the Effect of Facts are masked.
type Reply struct {
	Effect  *events.Effect `json:"effect,omitempty"`
	Text    string         `json:"text,omitempty"`
	Signs   []events.Sign  `json:"signs,omitempty"`
	Texts   []string       `json:"texts,omitempty"`
	Gone    string         `json:"gone,omitempty"`  // why a held effect can no longer happen
	Image   []byte         `json:"image,omitempty"` // JPEG; none while the page cannot draw
	URL     string         `json:"url,omitempty"`
	Tabs    []Tab          `json:"tabs,omitempty"`
	Dialog  *Dialog        `json:"dialog,omitempty"`
	Notices []string       `json:"notices,omitempty"` // for the driver: what was blocked, held or not done
}

// Tab is one of a session's tabs.
type Tab struct {
	Number  int    `json:"number"`
	Host    string `json:"host"`
	Current bool   `json:"current"`
}

// Dialog is an open alert, confirm or prompt box, or a demand for a login, whose answer is USER:PASSWORD.
type Dialog struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}
