package read

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxPageJSON bounds a tool's schema or result, in bytes.
const maxPageJSON = 1 << 20

// PageTools returns the tools that the current tab's pages define.
func (v Viewer) PageTools() ([]*driver.PageTool, error) {
	if !v.tools.cfg.PageTools {
		return nil, result.Fail("page_tools_off", "Pages' own tools are off unless the operator sets browser.page_tools. Use the page's controls.")
	}
	if tab := v.call.Tabs.Current(); tab != nil {
		return tab.PageTools(), nil
	}
	return nil, nil
}

// PageToolName is what the agent calls a tool by. One from a frame of another origin has that after it, so that it cannot pass for the page's.
func (v Viewer) PageToolName(tool *driver.PageTool) string {
	name := v.call.Masker.Text(tool.Name, "")
	origin := site.Origin(tool.FrameURL)
	if tab := v.call.Tabs.Current(); tab != nil && origin != site.Origin(tab.State().URL) {
		name += "@" + origin
	}
	return name
}

func (v Viewer) listPageTools() (items []result.Object, err error) {
	tools, err := v.PageTools()
	for _, tool := range tools {
		o := result.Object{}.With("name", v.PageToolName(tool)).With("description", v.diagnostic(tool.Description))
		if tool.InputSchema != nil {
			o = o.With("input_schema", v.PageJSON(tool.InputSchema, tool, false))
		}
		claims := slices.DeleteFunc(slices.Sorted(maps.Keys(tool.Annotations)), func(claim string) bool { return !tool.Annotations[claim] })
		if len(claims) > 0 {
			o = o.With("claims", claims)
		}
		items = append(items, o)
	}
	return items, err
}

// PageJSON filters each key, string and number of a tool's schema or result. In data, a key also says how secret its value is.
func (v Viewer) PageJSON(raw json.RawMessage, tool *driver.PageTool, isData bool) result.Clean {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if len(raw) > maxPageJSON || decoder.Decode(&value) != nil {
		return result.Clean{Value: "(over 1 MiB, or too deep to show)"}
	}
	text := func(key, s string) string {
		if !isData {
			key = ""
		}
		return v.call.Masker.Field(key, v.call.Filter.Screened(s), site.Of(tool.FrameURL))
	}
	var filter func(key string, value any) any
	filter = func(key string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			o := result.Object{}
			for _, name := range slices.Sorted(maps.Keys(value)) {
				o = append(o, result.Member{Key: v.call.Filter.Aside(name), Value: filter(name, value[name])})
			}
			return o
		case []any:
			for i, item := range value {
				value[i] = filter(key, item)
			}
		case string:
			if isData && json.Valid([]byte(value)) && strings.ContainsAny(value, "{[") { // tools often answer with JSON in a string
				return v.PageJSON(json.RawMessage(value), tool, true).Value
			}
			return text(key, value)
		case json.Number:
			if masked := text(key, value.String()); masked != value.String() {
				return masked
			}
		}
		return value
	}
	return result.Clean{Value: filter("", value)}
}
