package e2e

import (
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/demo"
)

func TestAtATerminalTheDemoDoesWhatThePersonSays(t *testing.T) {
	for name, tc := range map[string]struct {
		typed    string
		approves bool
	}{"yes": {" Yes\r\n", true}, "no answer": {"", false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := rig.NewHome(t)
			command := home.Command()
			var out strings.Builder
			err := demo.Run(t.Context(), demo.Config{Executable: command.Path, In: strings.NewReader(tc.typed), Out: &out, Err: command.Stderr, Terminal: true})
			if text := out.String(); err != nil || strings.Contains(text, "scripted") ||
				strings.Contains(text, "reached the site: 1") != tc.approves || strings.Contains(text, "rejected") == tc.approves {
				t.Errorf("the demo ended with %v after\n%s", err, text)
			}
		})
	}
}
