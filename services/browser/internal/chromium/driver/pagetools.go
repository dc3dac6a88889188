package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

const (
	// MaxPageTools bounds the tools of one frame. Further ones are ignored.
	MaxPageTools = 500
	// maxToolAnswers is more than a page has reason to cause by itself during one call.
	maxToolAnswers = 256
)

// PageTool is a tool that a page has defined (WebMCP). All of it is the page's own claim. It never changes: a tool that is defined again is another.
type PageTool struct {
	Name, Description string
	InputSchema       json.RawMessage
	Annotations       map[string]bool
	BackendNodeID     int64  // of its form, if it is one
	ToolID            string // that newer versions of Chromium call it by
	FrameID           string
	FrameURL          string `json:"-"`
}

// ToolAnswer is how a call of a page's tool ended.
type ToolAnswer struct {
	Status    string // "Completed", "Canceled" or "Error"
	Output    json.RawMessage
	ErrorText string
	Exception struct{ Description, Value any }
}

func (t *Tab) followTools(e devtools.Event) {
	if e.Method == "WebMCP.toolResponded" {
		if t.toolAnswers != nil && len(t.toolAnswers) < maxToolAnswers {
			t.toolAnswers[devtools.Params[struct{ InvocationID string }](e).InvocationID] = new(devtools.Params[ToolAnswer](e))
		}
		return
	}
	for _, tool := range devtools.Params[struct{ Tools []*PageTool }](e).Tools {
		f := t.frames[tool.FrameID]
		if f == nil {
			continue
		}
		f.tools = slices.DeleteFunc(f.tools, func(old *PageTool) bool { return old.Name == tool.Name })
		if e.Method == "WebMCP.toolsAdded" && len(f.tools) < MaxPageTools {
			tool.FrameURL, f.tools = f.URL, append(f.tools, tool)
		}
	}
}

// PageTools lists the tools of all the tab's frames, by name.
func (t *Tab) PageTools() (all []*PageTool) {
	defer t.lock()()
	for _, f := range t.frames {
		all = append(all, f.tools...)
	}
	slices.SortFunc(all, func(a, b *PageTool) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.FrameURL, b.FrameURL))
	})
	return all
}

// CallPageTool starts a tool. answer gives nil until the tool has ended, and is good until the next call.
func (t *Tab) CallPageTool(ctx context.Context, tool *PageTool, arguments map[string]any) (answer func() *ToolAnswer, err error) {
	frame, found := t.Frame(tool.FrameID)
	if !found {
		return nil, ErrTabClosed
	}
	params := map[string]any{"frameId": tool.FrameID, "input": arguments, "toolName": tool.Name}
	if tool.ToolID != "" {
		params = map[string]any{"frameId": tool.FrameID, "input": arguments, "toolId": tool.ToolID}
	}
	answers := map[string]*ToolAnswer{}
	unlock := t.lock()
	t.toolAnswers = answers
	unlock()
	var started struct {
		InvocationID string `json:"invocationId"`
	}
	err = t.Run(ctx, func(ctx context.Context) error {
		return frame.Session.Send("WebMCP.invokeTool", params).Wait(ctx, &started)
	})
	return func() *ToolAnswer {
		defer t.lock()()
		return answers[started.InvocationID]
	}, err
}
