package events

// Limits on the changes that the log holds of one effect.
const (
	MaxChanges     = 50
	MaxChangeValue = 300 // bytes of Old, and of New
)

// ChangedField is one thing on a page that the agent changed, in the words that the page shows: a list's option
// by its label, and a box as "checked" or "not checked". It is for people. Rules judge Request.Edits.
type ChangedField struct {
	Label string `json:"label"`
	// Old is the value before the agent's first input to the field, and New the value after its last.
	// In the log they are masked, and a long pair is cut to the part where the two start to differ, with "…" for the rest.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// OldUnknown says that the page did not show what the field held before.
	OldUnknown bool `json:"old_unknown,omitempty"`
	// Secret marks a password or a value from the vault. Old and New are then empty, for everyone.
	Secret bool `json:"secret,omitempty"`
	// Partial says that Old and New are not the whole values.
	Partial bool `json:"partial,omitempty"`
}
