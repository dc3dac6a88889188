package toolspec

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit/manual"
)

func TestDocsListTheArguments(t *testing.T) {
	rows := []string{"| Tool | Arguments |", "|---|---|"}
	for _, tool := range Tools() {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(tool.Input.Properties)) {
			switch {
			case slices.Contains(tool.Input.Required, name):
				names = slices.Insert(names, 0, "**`"+name+"`**")
			case name != "session":
				names = append(names, "`"+name+"`")
			}
		}
		rows = append(rows, "| [`"+tool.Name+"`](#"+tool.Name+") | "+strings.Join(names, ", ")+" |")
	}
	manual.Section(t, "docs/tools.md", "arguments", rows)
}
