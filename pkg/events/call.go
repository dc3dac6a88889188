package events

import (
	"encoding/json"
	"time"
)

// CallRequested is a tool call on its way to the session's worker.
type CallRequested struct {
	Tool     string    `json:"tool"`
	Args     []byte    `json:"args"`              // the JSON arguments, encrypted to SessionOpened.Key
	Key      string    `json:"key"`               // the edge's public curve key
	Deadline time.Time `json:"deadline"`          // the worker answers by then, and starts nothing later
	Unasked  bool      `json:"unasked,omitempty"` // the edge's own call, to close a session; no agent gets the answer
	// Exceeds is set if the agent has read pages under limits that this session is not within. The call then needs a person's leave.
	Exceeds Limits `json:"exceeds,omitzero"`
}

// CallCancelled says that the client no longer waits for the call. What has not started will not start.
type CallCancelled struct{}

// CallAccepted logs a call's arguments, masked, with a typed value as its length only.
type CallAccepted struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// Reply is what a call gives the agent.
type Reply struct {
	Tool   string          `json:"tool"`
	Status Status          `json:"status"`
	Result json.RawMessage `json:"result"`          // one JSON object, masked
	Plain  []byte          `json:"plain,omitempty"` // if set, the agent got this instead: the unmasked result, encrypted to CallRequested.Key
	Image  string          `json:"image,omitempty"` // the hex SHA-256 of a PNG in the blob store

	Speculation string      `json:"speculation,omitempty"` // "hit" or "miss", if a read found a capture made ahead
	Plugins     []PluginRun `json:"plugins,omitempty"`     // the on_state plugins that were given the page
}

// PluginRun is one on_state plugin's turn at a page.
type PluginRun struct {
	Plugin string `json:"plugin"`
	Error  string `json:"error,omitempty"` // if set, its changes were dropped
}

// CallHeld answers a call that waits for a person. A CallCompleted follows when
// the call was the one that is held, and not a repeat of it.
type CallHeld struct {
	Reply
	Approval string `json:"approval"`
}

// CallCompleted is a call's final result. A skill that outlasts its call has an earlier one too, with StatusRunning.
type CallCompleted struct {
	Reply
	Done []DoneStep `json:"done,omitempty"`
}

// DoneStep is a step of a call that succeeded, in terms that hold on another visit. Its text is masked.
// In it {{typed.N}} stands for the session's Nth typed value, and {{{{ for a plain {{.
type DoneStep struct {
	Action string   `json:"action"` // an act verb, or "navigate"
	URL    string   `json:"url,omitempty"`
	Role   string   `json:"role,omitempty"`
	Name   string   `json:"name,omitempty"`
	Row    string   `json:"row,omitempty"`
	CSS    string   `json:"css,omitempty"`
	Key    string   `json:"key,omitempty"`
	Values []string `json:"values,omitempty"`

	Modifiers []string  `json:"modifiers,omitempty"`
	At        []float64 `json:"at,omitempty"`
	To        []float64 `json:"to,omitempty"`

	// Of a step that sent a write:
	Sent    bool   `json:"sent,omitempty"`
	Refused bool   `json:"refused,omitempty"` // the site refused it, or gave no answer
	Shown   string `json:"shown,omitempty"`   // words that the page then showed, and had not before
	Reached string `json:"reached,omitempty"` // a part of the path that it led to, and that the page's URL had lacked
}

// Status is how a call ended.
type Status string

// The statuses of a call.
const (
	StatusOK               Status = "ok"
	StatusBlocked          Status = "blocked"
	StatusHeld             Status = "requires_human_approval"
	StatusVerifyRequired   Status = "verify_required"
	StatusAskHumanRequired Status = "ask_human_required"
	StatusRejected         Status = "rejected"
	StatusExpired          Status = "expired"
	StatusVoid             Status = "void"
	StatusFailed           Status = "failed"
	StatusUnknown          Status = "outcome_unknown"
	StatusRunning          Status = "running"

	// Of run_skill only:
	StatusCompleted Status = "completed"
	StatusHandoff   Status = "handoff"
	StatusNotFound  Status = "not_found"
)

// Kind implements Payload.
func (CallRequested) Kind() Kind { return KindCallRequested }

// Kind implements Payload.
func (CallCancelled) Kind() Kind { return KindCallCancelled }

// Kind implements Payload.
func (CallAccepted) Kind() Kind { return KindCallAccepted }

// Kind implements Payload.
func (CallHeld) Kind() Kind { return KindCallHeld }

// Kind implements Payload.
func (CallCompleted) Kind() Kind { return KindCallCompleted }
