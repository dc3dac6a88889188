//go:build apps || judgement

package apps

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// GiteaPassword is the password of every Gitea's administrator, who is called boss.
const GiteaPassword = "tulip-gravel-42" //nolint:gosec // of a throwaway site

const giteaConfig = `
WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]s
ROOT_URL = http://127.0.0.1:%[2]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[ui.notification]
; With its event stream, which a shared worker reads, each page is reported as loading for 3 s.
EVENT_SOURCE_UPDATE_TIME = -1
[webhook]
ALLOWED_HOST_LIST = loopback
[log]
LEVEL = Warn
`

// Gitea is a Gitea in English on loopback.
type Gitea struct {
	URL string // with a slash at the end
	Dir string // holds its database and repositories

	t *testing.T
}

// NewGitea starts an empty Gitea, which ends with the test.
func NewGitea(t *testing.T) *Gitea {
	t.Helper()
	// Gitea refuses to run as root, so it then runs as the user nobody, who cannot enter t.TempDir or root's cache.
	dir, err := os.MkdirTemp("", "gitea")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port := FreePort(t)
	g := &Gitea{t: t, URL: "http://127.0.0.1:" + port + "/", Dir: dir}
	SetUp(t, exec.Command("cp", Tool(t, "gitea/bin/gitea"), dir))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "app.ini"), fmt.Appendf(nil, giteaConfig, dir, port), 0o600))
	if os.Getuid() == 0 {
		SetUp(t, exec.Command("chown", "-R", "65534:65534", dir))
	}
	SetUp(t, g.command("migrate"))
	SetUp(t, g.command("admin", "user", "create", "--admin", "--username=boss", "--email=boss@example.com", "--password="+GiteaPassword))
	Serve(t, g.command("web"), g.URL)
	return g
}

func (g *Gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(g.Dir, "gitea"), append([]string{"--config", filepath.Join(g.Dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = g.Dir, []string{"HOME=" + g.Dir, "PATH=/usr/local/bin:/usr/bin:/bin"}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	return cmd
}

// Post makes something through the API, as the administrator.
func (g *Gitea) Post(path string, body map[string]any) {
	t := g.t
	t.Helper()
	data, err := json.Marshal(body)
	testkit.Must(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.URL+"api/v1/"+path, bytes.NewReader(data))
	testkit.Must(t, err)
	request.SetBasicAuth("boss", GiteaPassword)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusCreated {
		t.Fatalf("POST %s: %s: %s", path, response.Status, answer)
	}
}
