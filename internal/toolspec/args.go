// Package toolspec is the contract between the edge and the browser service:
// the tools as the agent sees them, and their arguments as Go values.
//
// A tool's schema is derived from its argument type. These field tags add what a type cannot say:
//
//	required:"true"   the argument must be given
//	enum:"a,b"        the values that a string may have
//	min:"1" max:"9"   the range of an integer, or of the length of a string or list
package toolspec

import (
	"encoding/json"
	"time"
)

// The tools.
const (
	Navigate  = "navigate"
	GetState  = "get_state"
	Act       = "act"
	Verify    = "verify"
	GetVisual = "get_visual"
	AskHuman  = "ask_human"
	Extract   = "extract"
	RunSkill  = "run_skill"
	Session   = "session"
	Inspect   = "inspect"
	Usage     = "get_usage_report"
)

// CallLimit is the longest that any call takes.
const CallLimit = 45 * time.Second

// NavigateArgs are the arguments of navigate.
type NavigateArgs struct {
	URL string `json:"url" required:"true" min:"1" max:"8192"`
	Paging
}

// Paging bounds a result and continues one that was cut.
type Paging struct {
	Budget int    `json:"budget" min:"100" max:"200000"`
	Cursor string `json:"cursor"`
}

// StateArgs are the arguments of get_state.
type StateArgs struct {
	Format       string `json:"format" enum:"outline,json,markdown"`
	ForceRefresh bool   `json:"force_refresh"`
	Delivery     string `json:"delivery" enum:"full,delta"`
	Query        string `json:"query"`
	Within       string `json:"within"`
	URLs         bool   `json:"urls"`
	Paging
}

// Element names one element in any of the three ways.
type Element struct {
	ID     *int64  `json:"target_id"`
	Key    string  `json:"target_stable_key"`
	Target *Target `json:"target"`
}

// Given reports whether any element is named.
func (e Element) Given() bool { return e.ID != nil || e.Key != "" || e.Target != nil }

// Target names an element by role and name, or by CSS.
type Target struct {
	Role string `json:"role"`
	Name string `json:"name"`
	Row  string `json:"row"`
	CSS  string `json:"css"`
}

// ActArgs are the arguments of act: one step, or Steps.
type ActArgs struct {
	Step
	Steps []Step `json:"steps" max:"50"`
}

// VerifyArgs are the arguments of verify.
type VerifyArgs struct {
	Element
	Expected Expected `json:"expected" required:"true"`
}

// Expected is what verify checks. Every member that is set must hold.
type Expected struct {
	Text     *string `json:"text"`
	Contains *string `json:"contains"`
	Value    *string `json:"value"`
	Checked  *bool   `json:"checked"`
	Enabled  *bool   `json:"enabled"`
	URL      *string `json:"url"`
}

// VisualArgs are the arguments of get_visual.
type VisualArgs struct {
	Mode     string `json:"mode" enum:"som,clean"`
	Viewport string `json:"viewport" enum:"full"` // 0.4's calls send it; it changes nothing
	FullPage bool   `json:"full_page"`
	SaveAs   string `json:"save_as"`
	Element
}

// ExtractArgs are the arguments of extract.
type ExtractArgs struct {
	RuleName string           `json:"rule_name"`
	Inline   *json.RawMessage `json:"inline"`
	Artifact string           `json:"artifact"`
	Debug    bool             `json:"debug"`
	Paging
}

// SkillArgs are the arguments of run_skill.
type SkillArgs struct {
	Name   string         `json:"skill_name" required:"true" min:"1"`
	Params map[string]any `json:"params"`
	Whole  bool           `json:"whole"` // for a program, which takes a result of any length
}

// InspectArgs are the arguments of inspect.
type InspectArgs struct {
	What       string   `json:"what" required:"true" enum:"console,network,cookies,storage,styles,artifacts,secrets,skills,clipboard,page_tools"`
	Query      string   `json:"query"`
	Budget     int      `json:"budget" min:"100" max:"200000"`
	Headers    bool     `json:"headers"`
	Values     bool     `json:"values"`
	Properties []string `json:"properties" max:"50"`
	Element
}

// AskArgs are the arguments of ask_human.
type AskArgs struct {
	Reason   string `json:"reason" required:"true" min:"1" max:"2000"`
	Context  bool   `json:"context"`
	WaitMS   *int   `json:"wait_ms" min:"0" max:"40000"`
	Takeover bool   `json:"takeover"`
}

// SessionArgs are the arguments of session. The edge opens a session, and passes "open" on only if the browser has
// a task to note, a video to record or a person to ask. The browser answers "list" with the session's task and tabs, and "close".
type SessionArgs struct {
	Op      string   `json:"op" required:"true" enum:"open,list,close"`
	Profile string   `json:"profile" max:"64"`
	Task    string   `json:"task" max:"500"`
	Sites   []string `json:"sites"`
	Mode    string   `json:"mode" enum:"read,write"`
	Record  bool     `json:"record"`
}
