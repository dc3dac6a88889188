package live

import (
	"encoding/json"
	"time"
)

// The core NATS subjects. Requests and heartbeats are signed by their sender.
const (
	HeartbeatSubject = "dhlive.worker"
	ViewPrefix       = "dhlive.view." // and a session's id; the request and the result are each an Envelope
	CommandPrefix    = "dhctl."       // and a command's name
)

// HeartbeatInterval is how often a browser worker says that it is alive.
const HeartbeatInterval = time.Second

// Heartbeat is a browser worker's report on itself.
type Heartbeat struct {
	Worker string `json:"worker"`
	Room   bool   `json:"room"` // it has capacity for another session
}

// Response answers a command or a view request.
type Response struct {
	Result json.RawMessage `json:"result,omitempty"`
	Error  string          `json:"error,omitempty"`
}

// Envelope is a Request or a Reply, encrypted for the other side.
type Envelope struct {
	Key   string   `json:"key"` // the sender's curve key
	Box   []byte   `json:"box,omitempty"`
	Clear *Request `json:"clear,omitempty"` // in place of Box, when the sender does not know the worker's key
}
