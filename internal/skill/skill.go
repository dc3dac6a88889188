package skill

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// MaxFileBytes bounds one skill's file.
const MaxFileBytes = 1 << 20

// The types of step.
const (
	Navigate = "navigate"
	Locate   = "locate"
	Verify   = "verify"
	Act      = "act"
	Wait     = "wait"
	Extract  = "extract"
	Handoff  = "handoff"
)

// Skill is one file.
type Skill struct {
	Version     int              `json:"schema_version"`
	Name        string           `json:"name"`
	Description string           `json:"description,omitzero"`
	Params      map[string]Param `json:"params,omitzero"`
	Steps       []Step           `json:"steps"`

	ids map[string]int
}

// Param declares a parameter. One with no default is required.
type Param struct {
	Description string `json:"description,omitzero"`
	Default     any    `json:"default,omitzero"`
}

// Step has the members of every type. Parse admits only those of its own.
type Step struct {
	Type string `json:"type"`
	ID   string `json:"id,omitzero"`

	Action    string         `json:"action,omitzero"`
	Query     string         `json:"query,omitzero"`
	Target    Target         `json:"target,omitzero"`
	Value     *string        `json:"value,omitzero"`
	Values    []string       `json:"values,omitzero"`
	Modifiers []string       `json:"modifiers,omitzero"`
	At        []float64      `json:"at,omitzero"`
	To        []float64      `json:"to,omitzero"`
	Sends     bool           `json:"sends,omitzero"` // the act fails unless it sends a write
	Expected  Expected       `json:"expected,omitzero"`
	URL       string         `json:"url,omitzero"`
	Text      string         `json:"text,omitzero"`
	Condition string         `json:"condition,omitzero"`
	TimeoutMS *uint64        `json:"timeout_ms,omitzero"`
	Key       string         `json:"key,omitzero"`
	Selector  string         `json:"selector,omitzero"`
	Rule      jsontext.Value `json:"rule,omitzero"` // a rule's name, or the rule
	Reason    string         `json:"reason,omitzero"`
	Assignee  string         `json:"assignee,omitzero"`

	Control Control `json:"control,omitzero"`
}

// Control says where a run goes from a step.
type Control struct {
	MaxRetries uint32  `json:"max_retries,omitzero"`
	OnSuccess  *string `json:"on_success,omitzero"`
	OnFailure  *string `json:"on_failure,omitzero"`
}

// Target names an element: as 0.4 does, in a string, or by the other members.
type Target struct {
	Ref  string `json:"-"` // "id:N" or "stable_key:K"
	Role string `json:"role,omitzero"`
	Name string `json:"name,omitzero"`
	Row  string `json:"row,omitzero"`
	CSS  string `json:"css,omitzero"`
	Key  string `json:"key,omitzero"`
}

// Expected is what a verify step checks. A string stands for Text.
type Expected toolspec.Expected

// Next is where a run goes from a step that has succeeded. len(s.Steps) is the end.
func (s *Skill) Next(from int) int {
	if to := s.Steps[from].Control.OnSuccess; to != nil {
		return s.ids[*to]
	}
	return from + 1
}

// Fallback is where a run goes from a step that has failed, if anywhere.
func (s *Skill) Fallback(from int) (int, bool) {
	if to := s.Steps[from].Control.OnFailure; to != nil {
		return s.ids[*to], true
	}
	return 0, false
}
