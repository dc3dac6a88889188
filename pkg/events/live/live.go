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
	Part     *Part   `json:"part,omitempty"` // to drive with, in place of Inputs
	Text     string  `json:"text,omitempty"` // to mask
	// Aliases are the reviewer's account and groups.
	Aliases []string `json:"aliases,omitempty"`
	// Texts are masked notes to put the real values back into.
	Texts []string `json:"texts,omitempty"`
	// Brief asks Values for only Texts, and Check for only whether the effect is still held.
	Brief bool `json:"brief,omitempty"`
	// ForClient is set by the receiver if the edge asks, for the MCP client's form.
	ForClient bool `json:"-"`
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
	Notices []string       `json:"notices,omitempty"` // for the driver: what was blocked or not done
	Held    []string       `json:"held,omitempty"`    // for the driver: what has begun to wait for a reviewer
	Skipped int            `json:"skipped,omitempty"` // how many inputs were behind one that was not done
	Screen
}
