package cli

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/cmd/internal/demo"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAtATerminalTheDemoDoesWhatThePersonSays(t *testing.T) {
	for name, tc := range map[string]struct {
		typed    string
		approves bool
	}{"yes": {" Yes\r\n", true}, "no answer": {"", false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program, err := exec.LookPath("dragon-head") // TestMain puts it first in PATH
			testkit.Must(t, err)
			var out strings.Builder
			err = demo.Run(t.Context(), demo.Config{Executable: program, In: strings.NewReader(tc.typed), Out: &out, Err: t.Output(), Terminal: true})
			if text := out.String(); err != nil || strings.Contains(text, "scripted") ||
				strings.Contains(text, "reached the site: 1") != tc.approves || strings.Contains(text, "rejected") == tc.approves {
				t.Errorf("the demo ended with %v after\n%s", err, text)
			}
		})
	}
}
