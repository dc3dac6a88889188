package act

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/calls/runner"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/fields"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

// toolLimit is how long a page's tool has to answer, apart from waiting for a person.
const toolLimit = 30 * time.Second

// callPageTool is judged as a click on a button of the tool's name, whose form holds the arguments. Nothing that the tool claims counts.
func (st *step) callPageTool() error {
	tool, err := st.pageTool()
	if err != nil {
		return err
	}
	// The gate looks for a total at the page's end, and the tool may change any part.
	if st.page = st.reader.Last(); st.page.Skim != nil {
		if st.page, err = st.reader.Read(st.call.Context(), false); err != nil {
			return err
		}
	}
	tab, home := st.reader.Tab, site.Of(tool.FrameURL)
	arguments, sources, err := st.expandArguments(st.Arguments)
	if err != nil {
		return err
	}
	encoded, _ := json.Marshal(arguments) // it was decoded from JSON
	given, unread := fields.Parse(fields.Request{ContentType: "application/json", Body: encoded})
	if unread != "" || len(given) > maxFormFields {
		return result.Invalid("Nothing was done: a page's tool takes at most %d values, 32 levels deep.", maxFormFields)
	}
	var entry leaving.Entry
	for _, f := range given {
		more, err := st.call.Traffic.Values().Typed("", f.Value, mask.SecretName(f.Name))
		if err != nil {
			return notEntered(err)
		}
		entry = append(entry, more...)
	}
	effect, actual := st.describeToolCall(tool, given)
	effect.Value = valueFacts(string(encoded), sources, home)
	st.noteForeign(effect.Value, entry, home)

	gone := func(context.Context, bool) string {
		if slices.Contains(tab.PageTools(), tool) {
			return ""
		}
		return "the page has removed or replaced the tool"
	}
	recheck := func(bool) error {
		if change := gone(st.call.Context(), true); change != "" {
			return void(change)
		}
		return nil
	}
	fillsForm := tool.BackendNodeID != 0 && !tool.Annotations["autosubmit"]
	var answer func() *driver.ToolAnswer
	if err = st.call.PassInput(effect, runner.WhileHeld{Real: actual, Obstacle: gone}, recheck, func(ctx context.Context) (err error) {
		st.beginInput()
		st.call.NoteToolCall(inputs.ToolCall{Arguments: given, Sites: []string{site.Of(tab.State().URL), home}, FillsForm: fillsForm})
		st.call.Traffic.Values().Enter(entry, home)
		if answer, err = tab.CallPageTool(ctx, tool, arguments); errors.Is(err, driver.ErrDialog) || errors.Is(err, driver.ErrFrozen) {
			return nil // the tool has begun, and caused that
		}
		return err
	}); err != nil {
		return err
	}
	if !fillsForm {
		err = st.awaitTool(answer)
	}
	if err = cmp.Or(err, st.settle(st.Action, "", false)); err != nil {
		return err
	}
	return st.takeToolAnswer(tool, answer(), fillsForm)
}

func (st *step) pageTool() (*driver.PageTool, error) {
	tools, err := st.viewer.PageTools()
	tools = slices.DeleteFunc(tools, func(tool *driver.PageTool) bool {
		return st.call.AsSeen(st.viewer.PageToolName(tool)) != strings.TrimSpace(*st.Value)
	})
	switch {
	case err != nil:
		return nil, err
	case len(tools) == 0:
		return nil, result.Fail("not_found", "The page has no tool of that name. inspect with page_tools lists those that it has.")
	case len(tools) > 1:
		return nil, result.Fail("ambiguous", "Nothing was done: %d frames of the page have a tool of that name. Use the page's controls.", len(tools))
	}
	return tools[0], nil
}

// expandArguments returns a copy with each placeholder replaced by the real text.
func (st *step) expandArguments(given map[string]any) (_ map[string]any, sources []mask.Source, err error) {
	var expand func(value any) any
	expand = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			copied := map[string]any{}
			for key, member := range value {
				copied[key] = expand(member)
			}
			return copied
		case []any:
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = expand(item)
			}
			return copied
		case string:
			plain, used, failure := st.expand([]string{value})
			if meantAsReference.MatchString(value) {
				failure = result.Invalid("A secret goes only into a field, by fill or type.")
			}
			if err = cmp.Or(err, failure); err == nil {
				sources = append(sources, used...)
				return plain[0]
			}
		}
		return value
	}
	return expand(given).(map[string]any), sources, err
}

func (st *step) describeToolCall(tool *driver.PageTool, given []events.Field) (effect events.Effect, actual gate.Real) {
	home := site.Of(tool.FrameURL)
	text := func(s string) string { return view.Clip(st.call.Masker.Text(s, home), read.MaxURL) }
	effect = st.effect(st.Action)
	effect.Page = st.call.Tabs.PageFacts(st.reader.Tab, tool.FrameID)
	effect.Target = &events.Target{
		Tag: events.TagPageTool, Role: "button", Name: text(tool.Name), Text: shape.Words(text(tool.Name)), Context: text(tool.Description), Form: &events.Form{},
	}
	for _, f := range given {
		masked := st.call.Masker.Field(f.Name, f.Value, home)
		shown := events.Field{Name: view.Clip(text(f.Name), maxFieldValue), Value: view.Clip(masked, maxFieldValue)}
		shown.Digest = st.call.Tabs.Digest(f.Value, shown.Value)
		effect.Target.Form.Fields, actual.Fields = append(effect.Target.Form.Fields, shown), append(actual.Fields, gate.Text{Raw: f.Value, Masked: masked})
	}
	return effect, actual
}

// awaitTool waits for a tool to end. What the page sends until then is the call's, and the call is held with it.
func (st *step) awaitTool(answer func() *driver.ToolAnswer) error {
	tab := st.reader.Tab
	over := func() bool {
		state := tab.State()
		return answer() != nil || state.Document != st.document || state.Stalled != nil && !errors.Is(state.Stalled, driver.ErrFrozen)
	}
	for {
		ctx, cancel := context.WithTimeout(st.call.Context(), toolLimit)
		late := st.call.Changed.Until(ctx, func() bool { return over() || st.call.Traffic.Holds() })
		cancel()
		if late != nil || over() || st.call.Context().Err() != nil {
			return nil
		}
		if err := st.call.Settle(tab, "", st.since); err != nil {
			return runner.Explain(err).After("The page's tool was called.")
		}
	}
}

func (st *step) takeToolAnswer(tool *driver.PageTool, answer *driver.ToolAnswer, fillsForm bool) error {
	state := st.reader.Tab.State()
	switch {
	case answer == nil && fillsForm:
		st.extra = st.extra.With("next", result.Clean{Value: "The tool has filled in a form, and has not sent it. Click its button to send it."})
		return nil
	case answer == nil && (state.Dialog != nil || state.Document != st.document):
		return nil // the result shows that
	case answer == nil:
		return &result.Failure{Status: events.StatusUnknown, Code: "no_answer", Message: "The page's tool was called, and did not answer in time. Read the page before you call it again."}
	case answer.Status != "Completed":
		thrown, _, _ := strings.Cut(fmt.Sprint(cmp.Or[any](answer.Exception.Description, answer.Exception.Value, cmp.Or(answer.ErrorText, answer.Status))), "\n    at ")
		return result.Fail("page_tool_failed", "The page's tool failed, perhaps partway. It says: %s", view.Clip(st.call.Filter.Diagnostic(thrown), read.MaxURL))
	}
	if answer.Output != nil {
		st.toolResult = st.viewer.PageJSON(answer.Output, tool, true)
	}
	var said struct{ IsError bool }
	if json.Unmarshal(answer.Output, &said) == nil && said.IsError {
		return result.Fail("page_tool_failed", "The page's tool says that it failed, perhaps partway.")
	}
	return nil
}
