//go:build apps

package apps

import (
	"io"
	"net/http"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestAYAMLFileIsCommittedExactlyInGitea(t *testing.T) {
	t.Parallel()
	gitea, a := NewGitea(t), newReader(t)
	gitea.Post("user/repos", obj{"name": "app", "auto_init": true})
	a.call("navigate", obj{"url": gitea.URL + "user/login"})
	a.act(a.step("fill", "textbox Username", "boss"), a.step("fill", "password", GiteaPassword), a.step("click", "button Sign In"))

	a.call("navigate", obj{"url": gitea.URL + "boss/app/_new/main/"})
	a.act(obj{"action": "wait", "target": obj{"name": "Code editor"}, "timeout_ms": 30000})
	a.act(a.step("fill", "textbox Name your file", "ci.yaml"), a.step("fill", codeEditor, trickyYAML))
	a.Run("approvals", "approve", a.Held(a.try("act", a.step("click", "button Commit Changes"))))
	a.call("ask_human", obj{"reason": "commit the file"})

	response, err := http.Get(gitea.URL + "boss/app/raw/branch/main/ci.yaml")
	testkit.Must(t, err)
	defer response.Body.Close()
	if got, _ := io.ReadAll(response.Body); string(got) != trickyYAML {
		t.Errorf("the repository has\n%q, want\n%q", got, trickyYAML)
	}
}
