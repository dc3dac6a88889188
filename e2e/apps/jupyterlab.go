//go:build apps || judgement

package apps

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// JupyterToken is what signs in to a JupyterLab.
const JupyterToken = "tulip-gravel-42" //nolint:gosec // of a throwaway site

// JupyterLab is a JupyterLab in English that runs until its test ends.
type JupyterLab struct {
	URL         string
	Home, Files string // its user's home, and the empty folder that it serves
}

// NewJupyterLab starts one.
func NewJupyterLab(t *testing.T) *JupyterLab {
	port, bin := FreePort(t), Tool(t, "jupyterlab/bin")
	j := &JupyterLab{URL: "http://127.0.0.1:" + port + "/", Home: t.TempDir(), Files: t.TempDir()}
	settings := filepath.Join(j.Home, ".jupyter/lab/user-settings/@jupyterlab/apputils-extension")
	testkit.Must(t, os.MkdirAll(settings, 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(settings, "notification.jupyterlab-settings"), []byte(`{"fetchNews": "false", "checkForUpdates": false}`), 0o600))
	cmd := exec.Command(filepath.Join(bin, "jupyter-lab"), "--allow-root", "--no-browser", "--ip=127.0.0.1", "--port="+port, "--port-retries=0",
		"--LabApp.news_url=None", "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate", "--LabApp.extension_manager=readonly")
	cmd.Dir, cmd.Env = j.Files, []string{"HOME=" + j.Home, "PATH=" + bin + ":/usr/bin:/bin", "SHELL=/bin/sh", "JUPYTER_TOKEN=" + JupyterToken}
	Serve(t, cmd, j.URL+"login")
	// Kernels have process groups of their own, so the server has to end them.
	t.Cleanup(func() {
		testkit.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		testkit.Eventually(t, "the kernels have ended", func() bool {
			running, err := filepath.Glob(filepath.Join(j.Home, ".local/share/jupyter/runtime/kernel-*.json"))
			return err == nil && len(running) == 0
		})
	})
	return j
}
