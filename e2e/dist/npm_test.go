//go:build dist

package dist

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

const npmName = "@dragonhead/dragon-head"

// npmUser has npm set to a registry that holds only the release's tarballs.
func npmUser(t *testing.T) (u *user, tarballs []string) {
	tarballs, err := filepath.Glob(filepath.Join(release, "*.tgz"))
	testkit.Must(t, err)
	mux := http.NewServeMux()
	registry := httptest.NewServer(mux)
	t.Cleanup(registry.Close)
	mux.Handle("/-/", http.StripPrefix("/-/", http.FileServer(http.Dir(release))))
	listings := map[string]any{}
	for _, tarball := range tarballs {
		text, err := exec.Command("tar", "-xzOf", tarball, "package/package.json").Output()
		testkit.Must(t, err)
		var manifest map[string]any
		testkit.Must(t, json.Unmarshal(text, &manifest))
		if manifest["scripts"] != nil {
			t.Errorf("%s has scripts", tarball)
		}
		manifest["dist"] = map[string]string{"tarball": registry.URL + "/-/" + filepath.Base(tarball)}
		listings["/"+fmt.Sprint(manifest["name"])] = map[string]any{"name": manifest["name"], "dist-tags": map[string]string{"latest": version}, "versions": map[string]any{version: manifest}}
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if listing := listings[r.URL.Path]; listing != nil {
			_ = json.NewEncoder(w).Encode(listing)
		} else {
			http.NotFound(w, r)
		}
	})
	u = newUser(t)
	u.env = append(u.env, "npm_config_registry="+registry.URL, "npm_config_prefix="+u.home,
		"npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false")
	return u, tarballs
}

func TestTheNpmTarballsWorkWithoutScripts(t *testing.T) {
	u, tarballs := npmUser(t)
	u.expect(0, "added", "npm", append([]string{"install", "--global", "--ignore-scripts", "--offline"}, tarballs...)...)
	u.try(filepath.Join(u.home, "bin"))
}

func TestTheNpmLauncherBringsItsProgramAndPassesOnStreamsSignalsAndStatus(t *testing.T) {
	u, _ := npmUser(t)
	u.expect(0, "added 2 packages", "npm", "install", "--global", "--ignore-scripts", npmName)
	launcher := filepath.Join(u.home, "bin", "dragon-head-mcp")
	u.expect(2, "unknown flag", launcher, "--bogus")

	cmd := u.command(launcher, "--read-only")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	testkit.Must(t, err)
	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "get_usage_report"})
	testkit.Must(t, err)
	testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
	_ = session.Wait() // until the program itself has closed stdout
	_ = session.Close()
	if !cmd.ProcessState.Success() {
		t.Errorf("after SIGTERM the launcher ended with %v", cmd.ProcessState)
	}
}

func TestTheNpmLauncherNamesAMissingPackage(t *testing.T) {
	u, _ := npmUser(t)
	u.expect(0, "added 1 package", "npm", "install", "--ignore-scripts", "--omit=optional", "--prefix", u.home, npmName)
	u.expect(1, "without --omit=optional", filepath.Join(u.home, "node_modules", ".bin", "dragon-head"), "version")
}
