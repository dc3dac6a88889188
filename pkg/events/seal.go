package events

// LogSealed is a signed checkpoint of all earlier messages. The leaves of
// its Merkle tree (RFC 6962) are the lines of the export, without their line breaks.
type LogSealed struct {
	Checkpoint string   `json:"checkpoint"`       // a signed note in the C2SP tlog-checkpoint format
	Frontier   [][]byte `json:"frontier"`         // the roots of the tree's complete subtrees, largest first
	Faults     []Fault  `json:"faults,omitempty"` // among the messages since the seal before
	// PaddedFrom is the first sequence that is written with 20 digits, in the lines since the seal before. With 0, none is.
	PaddedFrom uint64 `json:"padded_from,omitempty"`
}

// Fault is a message in the log that no service acts on: unsigned, a copy, or no event at all.
type Fault struct {
	Seq    uint64 `json:"seq"`
	Reason string `json:"reason"`
}

// Kind implements Payload.
func (LogSealed) Kind() Kind { return KindLogSealed }
