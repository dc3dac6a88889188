package skill

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/dragonhead/dragon-head/internal/toolspec"
)

// Limits of version 2.
const (
	maxParams      = 1000
	maxDescription = 2000 // bytes
	maxTimeoutMS   = 600_000
)

var keyPattern = regexp.MustCompile(`^[\w-]{1,64}$`)

func (s *Skill) validate() error {
	if len(s.Steps) == 0 {
		return errors.New("steps: expected at least one")
	}
	if s.Version == 2 {
		if err := s.validateDeclarations(); err != nil {
			return err
		}
		stored := map[string]bool{}
		for _, step := range s.Steps {
			stored[step.Key] = step.Type == Extract || stored[step.Key]
		}
		for i, step := range s.Steps {
			if err := errors.Join(step.validate(), s.validateTemplates(step, stored)); err != nil {
				return fmt.Errorf("step %d: %w", i+1, err)
			}
		}
	}
	return s.validateFlow()
}

func (s *Skill) validateDeclarations() error {
	if !keyPattern.MatchString(s.Name) {
		return errors.New("name: expected up to 64 letters, digits, _ and -")
	}
	if len(s.Params) > maxParams || len(s.Description) > maxDescription {
		return fmt.Errorf("expected at most %d params, and a description of at most %d bytes", maxParams, maxDescription)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Params)) {
		p := s.Params[name]
		if _, isScalar := scalar(p.Default); !keyPattern.MatchString(name) || len(p.Description) > maxDescription || p.Default != nil && !isScalar {
			return fmt.Errorf("params: %.70q: expected a name of up to 64 letters, digits, _ and -, a description of at most %d bytes, "+
				"and as default a string, a number or a boolean", name, maxDescription)
		}
		if inexact(p.Default) {
			return fmt.Errorf("params: %q: its default has more digits than a JSON number keeps; put it in quotes", name)
		}
	}
	return nil
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

func (step Step) validate() error {
	t := step.Target
	targeted := t != Target{}
	switch {
	case count(t.CSS != "", t.Key != "", t.Role+t.Name+t.Row != "") > 1:
		return errors.New("target: expected either css, or key, or any of role, name and row")
	case !reference.MatchString(step.Query):
		return errors.New(`query: expected id:N or stable_key:KEY; for a selector, write "target": {"css": "#save"}`)
	case !condition.MatchString(step.Condition):
		return errors.New("condition: expected id:N:enabled or intent:TEXT; or else use text, url or target")
	case !reference.MatchString(t.Ref):
		return errors.New(`target: expected an object such as {"role": "button", "name": "Save"} or {"css": "#save"}`)
	case step.TimeoutMS != nil && *step.TimeoutMS > maxTimeoutMS:
		return fmt.Errorf("timeout_ms: expected at most %d", maxTimeoutMS)
	case step.Type == Act:
		if !targeted && step.At == nil && slices.Contains(needTarget, step.Action) {
			return fmt.Errorf("target: %s needs one", step.Action)
		}
		return toolspec.Step{Action: step.Action, Value: step.Value, Values: step.Values, At: step.At, To: step.To}.Check()
	case step.Type == Locate && count(targeted, step.Query != "") != 1:
		return errors.New("expected either target or query")
	case step.Type == Verify && step.Expected == Expected{}:
		return errors.New("expected: needs at least one of text, contains, value, checked, enabled and url")
	case step.Type == Wait && count(targeted || step.Text+step.URL != "", step.Condition != "") != 1:
		return errors.New("expected any of text, url and target, or else condition")
	case step.Type == Extract && count(step.Selector != "", step.Rule != nil) != 1:
		return errors.New("expected either selector or rule")
	case step.Type == Extract && !keyPattern.MatchString(step.Key):
		return errors.New("key: expected up to 64 letters, digits, _ and -")
	case step.Type == Navigate && !webURL.MatchString(step.URL):
		return errors.New("url: expected it to begin with http://, https:// or a parameter")
	}
	return nil
}

var (
	needTarget = []string{"click", "double_click", "right_click", "hover", "drag", "fill", "select", "check", "uncheck", "upload"}
	reference  = regexp.MustCompile(`^(id:|stable_key:|\{\{|$)`)
	condition  = regexp.MustCompile(`^(intent:|.*:enabled$|\{\{|$)`)
	webURL     = regexp.MustCompile(`^(?i:https?://|\{\{)`)
)

// validateFlow checks the jumps, and that an act on a bare id or key can be reached only through a verify of it.
func (s *Skill) validateFlow() error {
	s.ids = map[string]int{}
	for i, step := range s.Steps {
		if _, taken := s.ids[step.ID]; taken {
			return fmt.Errorf("step %d: id: step %d has it too", i+1, s.ids[step.ID]+1)
		} else if step.ID != "" {
			s.ids[step.ID] = i
		}
	}
	guarded := func(i int) bool { return i < len(s.Steps) && s.Steps[i].Type == Act && s.Steps[i].Target.Ref != "" }
	unverified := func(act int, how string) error {
		return fmt.Errorf("step %d: this act must follow the success of a verify with the same target, but %s", act+1, how)
	}
	if guarded(0) {
		return unverified(0, "the skill starts with it")
	}
	verified := map[int]bool{}
	for i, step := range s.Steps {
		for _, to := range []*string{step.Control.OnSuccess, step.Control.OnFailure} {
			if to == nil {
				continue
			}
			if _, exists := s.ids[*to]; !exists {
				return fmt.Errorf("step %d: control: no step has the id that it jumps to", i+1)
			}
		}
		if to, jumps := s.Fallback(i); jumps && guarded(to) {
			return unverified(to, fmt.Sprintf("the failure of step %d leads to it", i+1))
		}
		if to := s.Next(i); step.Type != Handoff && guarded(to) {
			verified[to] = step.Type == Verify && step.Target == s.Steps[to].Target
			if !verified[to] {
				return unverified(to, fmt.Sprintf("step %d leads to it", i+1))
			}
		}
	}
	for i := range s.Steps {
		if guarded(i) && !verified[i] {
			return unverified(i, "none leads to it")
		}
	}
	return nil
}
