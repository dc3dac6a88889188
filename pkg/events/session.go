package events

import (
	"slices"
	"time"
)

// Mode says whether a session may change anything.
type Mode string

// The modes. None counts as ModeWrite.
const (
	ModeRead  Mode = "read"
	ModeWrite Mode = "write"
)

// Limits is what a session may do. The zero value limits nothing.
type Limits struct {
	Mode  Mode     `json:"mode,omitempty"`
	Sites []string `json:"sites,omitzero"` // origins, sorted; nil is any site, and an empty list is none
}

// Equal reports whether two limits are the same.
func (l Limits) Equal(other Limits) bool {
	return l.Mode == other.Mode && (l.Sites == nil) == (other.Sites == nil) && slices.Equal(l.Sites, other.Sites)
}

// SessionRequested asks for a browser session. The first worker with free capacity takes it.
type SessionRequested struct {
	Client   string    `json:"client,omitempty"`  // the MCP client's own name for itself; unverified
	Profile  string    `json:"profile,omitempty"` // the saved login to start from
	Deadline time.Time `json:"deadline"`          // nobody waits for it after this
	// IdleMS is set for a session that no connection owns. Any edge serves it, and its worker closes it after this long without a call.
	IdleMS int64 `json:"idle_ms,omitempty"`
	// Once is the same for each resending of the call that asks for the session, and says nothing else.
	Once string `json:"once,omitempty"`

	Limits  Limits `json:"limits,omitzero"`  // that the agent asks for
	Ceiling Limits `json:"ceiling,omitzero"` // that the edge sets for the caller and the connection
}

// SessionOpened says which worker owns the session from now on.
type SessionOpened struct {
	Worker  string `json:"worker"`
	Key     string `json:"key"`             // the worker's public curve key, to which calls are encrypted
	Browser string `json:"browser"`         // Chromium's product and version
	Sandbox bool   `json:"sandbox"`         // false only under the no_sandbox setting
	Limits  Limits `json:"limits,omitzero"` // in force for the session's life
}

// SessionClosed ends a session, or answers a request for one that could not be opened.
type SessionClosed struct {
	Reason   CloseReason `json:"reason"`
	Message  string      `json:"message,omitempty"`  // what was lost and what to do, for the agent
	Restarts int         `json:"restarts,omitempty"` // with CloseCrashed: the number of this restart
	// Videos are the artifacts of its recording, in order. VideoError says why some of that is missing.
	Videos     []Video `json:"videos,omitempty"`
	VideoError string  `json:"video_error,omitempty"`
}

// Video names an artifact of the session's caller.
type Video struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

// CloseReason says why a session ended.
type CloseReason string

// Reasons for closing a session.
const (
	CloseRequested   CloseReason = "requested"
	CloseShutdown    CloseReason = "shutdown"
	CloseCrashed     CloseReason = "browser_crashed"
	CloseUnavailable CloseReason = "browser_unavailable" // it never opened
	CloseRefused     CloseReason = "profile_unavailable" // it never opened, because its profile could not be restored
	CloseStopped     CloseReason = "stopped"             // by a person
	CloseIdle        CloseReason = "idle"
	CloseFull        CloseReason = "at_capacity" // it never opened, because every worker was full

	CloseBeyondCeiling CloseReason = "beyond_ceiling" // it never opened, because it asked for more than the operator allows
)

// SessionLost says that a session's worker has gone silent. Once it is in the
// log, the log refuses any effect.started of that session.
type SessionLost struct {
	Worker string `json:"worker"`
}

// SessionStopped is a person's order to end a session.
type SessionStopped struct {
	Reviewer string `json:"reviewer"`
	Note     string `json:"note,omitempty"` // for the agent, masked
}

// PageChanged records a tab's new document or URL, or a screenshot.
type PageChanged struct {
	Tab      int    `json:"tab"`
	URL      string `json:"url"`
	Document string `json:"document"`
	Image    string `json:"image,omitempty"`  // the hex SHA-256 of a masked PNG in the blob store
	Moment   string `json:"moment,omitempty"` // of the image: "held", or "after" its call
	// Visit is set, as Page.Visit, if only the URL has changed. That is logged only where it ends a grant.
	Visit int `json:"visit,omitempty"`
}

// Kind implements Payload.
func (SessionRequested) Kind() Kind { return KindSessionRequested }

// Kind implements Payload.
func (SessionOpened) Kind() Kind { return KindSessionOpened }

// Kind implements Payload.
func (SessionClosed) Kind() Kind { return KindSessionClosed }

// Kind implements Payload.
func (SessionLost) Kind() Kind { return KindSessionLost }

// Kind implements Payload.
func (PageChanged) Kind() Kind { return KindPageChanged }

// Kind implements Payload.
func (SessionStopped) Kind() Kind { return KindSessionStopped }
