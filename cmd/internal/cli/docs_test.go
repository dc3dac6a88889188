package cli

import (
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/testkit/manual"
)

func TestDocsListTheCommands(t *testing.T) {
	manual.Section(t, "docs/commands.md", "commands", commandList(rootCommand("dragon-head"), ""))
}

var flagName = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)

func commandList(parent *cobra.Command, path string) (lines []string) {
	for _, cmd := range parent.Commands() {
		if cmd.HasSubCommands() {
			lines = append(lines, commandList(cmd, path+cmd.Name()+" ")...)
			continue
		}
		var flags []string
		for _, m := range flagName.FindAllStringSubmatch(cmd.LocalFlags().FlagUsages()+cmd.InheritedFlags().FlagUsages(), -1) {
			if !strings.Contains(cmd.Use, m[1]+" ") {
				flags = append(flags, " ["+m[1]+"]")
			}
		}
		lines = append(lines, "- `"+path+cmd.Use+strings.Join(flags, "")+"`: "+cmd.Short+".")
	}
	return lines
}
