package skill

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// recordedWaitMS is the longest that an agent can have waited. The log does not say how long it would have.
const recordedWaitMS = uint64(toolspec.CallLimit / time.Millisecond)

// Recorder turns a session's events into a skill. The zero value is ready.
type Recorder struct {
	// Warnings say what to look at before a run.
	Warnings []string

	steps  []Step
	params map[string]Param
	names  map[string]string // of the parameters, by the mark that each stands for
	first  map[string]string // the control that each parameter first went into
}

// Add takes the session's next authentic event.
func (r *Recorder) Add(e events.Event) {
	if e.Kind == events.KindTakeoverStarted {
		r.Warnings = append(r.Warnings, fmt.Sprintf("a person took over after step %d, and what they did is not recorded", len(r.steps)))
	}
	completed, err := events.Decode[events.CallCompleted](e)
	if err != nil {
		return
	}
	for _, done := range completed.Done {
		step := Step{Type: Act, Action: done.Action, Modifiers: done.Modifiers, At: done.At, To: done.To}
		label := strings.TrimSpace(cmp.Or(done.Name, done.Row, done.CSS, done.Role))
		var values []string
		for _, value := range done.Values {
			values = append(values, r.parameters(value, cmp.Or(label, done.Action), done.Action))
		}
		text := func(s string) string { return r.parameters(s, "", "") }
		step.Target = Target{Role: done.Role, Name: text(done.Name), Row: text(done.Row), CSS: text(done.CSS), Key: done.Key}
		switch {
		case done.Action == "call_page_tool":
			r.Warnings = append(r.Warnings, fmt.Sprintf("a page's own tool was called after step %d, and a skill cannot repeat that", len(r.steps)))
			continue
		case done.Action == Navigate:
			step = Step{Type: Navigate, URL: text(done.URL)}
		case done.Action == Wait && len(values) == 0 && step.Target == Target{}:
			continue
		case done.Action == Wait:
			step = Step{Type: Wait, Target: step.Target, Text: strings.Join(values, ""), TimeoutMS: new(recordedWaitMS)}
		case len(values) == 1:
			step.Value = &values[0]
		default:
			step.Values = values
		}
		r.steps = append(r.steps, step)
		r.addChecks(done)
	}
}

// addChecks has the latest step check what its write led to in the recording.
func (r *Recorder) addChecks(done events.DoneStep) {
	n := len(r.steps)
	switch {
	case !done.Sent:
		return
	case done.Refused:
		r.Warnings = append(r.Warnings, fmt.Sprintf("the site refused or did not answer the write of step %d, and a run fails if that happens again: remove or correct the step", n))
	case done.Shown == "" && done.Reached == "":
		r.Warnings = append(r.Warnings, fmt.Sprintf("the page showed nothing after step %d that a run could check, so only the site's status and error messages are", n))
	default:
		r.steps = append(r.steps, Step{Type: Wait, Text: done.Shown, URL: done.Reached})
	}
	r.steps[n-1].Sends = r.steps[n-1].Type == Act
}

var (
	// mark is what stands in the log for a value that it does not hold: one that was typed, or one that is masked.
	mark     = regexp.MustCompile(`\{\{\{\{|\{\{typed\.\d+\}\}|` + events.NumberedPlaceholder.String() + `|` + regexp.QuoteMeta(events.SecretPlaceholder))
	notAWord = regexp.MustCompile(`[^a-z0-9]+`)
)

// parameters replaces each mark with a parameter, which is named after the control that it first went into.
func (r *Recorder) parameters(text, control, action string) string {
	if r.params == nil {
		r.params, r.names, r.first = map[string]Param{}, map[string]string{}, map[string]string{}
	}
	return mark.ReplaceAllStringFunc(text, func(found string) string {
		if found == "{{{{" {
			return found
		}
		name := r.names[found]
		if name == "" || found == events.SecretPlaceholder {
			label, description := found, "stands for a value that the log masks"
			if control != "" {
				label = strings.TrimSpace(mark.ReplaceAllString(control, ""))
				description = fmt.Sprintf("for %s: %.100s", action, label)
			}
			stem := cmp.Or(strings.Trim(fmt.Sprintf("%.40s", notAWord.ReplaceAllString(strings.ToLower(label), "_")), "_"), "value")
			name = stem
			for n := 2; r.params[name].Description != ""; n++ {
				name = fmt.Sprintf("%s_%d", stem, n)
			}
			r.names[found], r.params[name], r.first[name] = name, Param{Description: description}, control
		} else if first := r.first[name]; control != "" && first != "" && control != first {
			r.Warnings = append(r.Warnings, fmt.Sprintf("step %d was given the same value as an earlier one, so it shares the parameter %s", len(r.steps)+1, name))
		}
		return "{{params." + name + "}}"
	})
}

// File is the skill so far, as a file that Parse accepts.
func (r *Recorder) File(name string) ([]byte, error) {
	if len(r.steps) == 0 {
		return nil, errors.New("the session did nothing that a skill could repeat")
	}
	data, err := json.Marshal(Skill{Version: 2, Name: name, Params: r.params, Steps: r.steps}, json.Deterministic(true), jsontext.WithIndent("  "))
	if err == nil {
		_, err = Parse(data)
	}
	return append(data, '\n'), err
}
