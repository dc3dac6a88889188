//go:build dist

package dist

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

const (
	owner  = "github.com/dragonhead"
	module = owner + "/dragon-head"
)

// Git is told to find the module in the clone. The test's tag must not get into the real module
// cache, so that one serves as the proxy of a new one.
func TestGoInstallWorksFromAGitURL(t *testing.T) {
	fill := exec.Command("go", "list", "-deps", "./cmd/...")
	fill.Dir, fill.Env, fill.Stderr = clone, append(os.Environ(), "GOWORK=off"), os.Stderr
	testkit.Must(t, fill.Run())
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	testkit.Must(t, err)

	u := newUser(t)
	install := u.command("go", "install", "-trimpath", "-modcacherw", module+"/cmd/...@v"+version)
	install.Env = append(os.Environ(), "GOBIN="+u.home, "GOMODCACHE="+t.TempDir(), "GOPRIVATE="+owner, "GONOPROXY="+owner, "GOSUMDB=off",
		"GOPROXY=file://"+filepath.Join(strings.TrimSpace(string(cache)), "cache", "download"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+clone+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("go install: %v\n%s", err, out)
	}
	u.try(u.home)
}
