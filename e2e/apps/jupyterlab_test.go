//go:build apps

package apps

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAFileIsDuplicatedFromItsContextMenuInJupyterLab(t *testing.T) {
	t.Parallel()
	j, a := NewJupyterLab(t), newReader(t)
	for _, name := range []string{"notes.txt", "plan.txt", "rain.csv"} {
		testkit.Must(t, os.WriteFile(filepath.Join(j.Files, name), []byte(name), 0o600))
	}
	a.call("navigate", obj{"url": j.URL + "lab"})
	a.act(a.step("fill", "password", JupyterToken), a.step("click", "button Log in"))
	a.act(obj{"action": "wait", "value": "plan.txt", "timeout_ms": 40000})
	a.act(obj{"action": "wait", "value": "Terminal", "timeout_ms": 40000})
	a.try("get_state", obj{"format": "outline"})

	a.act(a.step("right_click", `clickable [^\]]*plan.txt`))
	a.Run("approvals", "approve", a.Held(a.try("act", a.step("click", "menuitem Duplicate"))))
	a.call("ask_human", obj{"reason": "copy the file"})
	if got, err := os.ReadFile(filepath.Join(j.Files, "plan-Copy1.txt")); string(got) != "plan.txt" {
		t.Errorf("the copy has %q, %v", got, err)
	}
}
