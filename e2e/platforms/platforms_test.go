//go:build platforms

package platforms

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// emulated returns the same home with a program that is built for another platform. start is the shell commands that lead up to its path.
func emulated(t *testing.T, home *rig.Home, goos, goarch, start string) *rig.Home {
	program := filepath.Join(t.TempDir(), "dragon-head.exe")
	build := exec.Command("go", "build", "-o", program, "github.com/dragonhead/dragon-head/cmd/dragon-head")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	run(t, build)
	other := home.Clone()
	other.Program = program + ".sh"
	testkit.Must(t, os.WriteFile(other.Program, []byte("#!/bin/sh\n"+start+" '"+program+"' \"$@\"\n"), 0o700))
	return other
}

func run(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
}

// prints checks a command's output, whether or not it fails.
func prints(home *rig.Home, want string, args ...string) {
	home.T.Helper()
	cmd := home.Command(args...)
	var out testkit.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); !strings.Contains(out.String(), want) {
		home.T.Errorf("%v should print %q: %v\n%s", args, want, err, out.String())
	}
}

// commands runs those that need no server.
func commands(t *testing.T, home *rig.Home) {
	root, err := filepath.Abs("../..")
	testkit.Must(t, err)
	log := root + "/e2e/testdata/log-v1/"
	prints(home, "dragon-head ", "version")
	prints(home, "✓ State directory", "doctor")
	prints(home, " passed, 0 failed", "policy", "test", root+"/examples/policy/defaults.cases.json")
	prints(home, "Events 1 to 45", "audit", "verify", "--key", log+"key.txt", "--checkpoint", log+"checkpoint.txt", log+"export.ndjson")
	prints(home, "With IndexedDB: 1", "profile", "import", "work", root+"/internal/vault/testdata/indexeddb-1.66.json")
	prints(home, "now has the new key", "vault", "rotate")
	prints(home, "https://app.example.com", "profile", "list")
}

// approvedWrite has an agent's write held, approved and sent once.
func approvedWrite(t *testing.T, home *rig.Home) {
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<form method=post action=/expenses><p>Total: $900</p><button>Confirm expense</button></form>`)})
	agent := home.Agent()
	agent.Open(site.URL)
	id := agent.Held(agent.On("click", "Confirm expense", nil))
	early := site.Hits("POST /expenses")
	home.Run("approvals", "approve", id)
	agent.OK(agent.Ask().In("result"))
	if sent := site.Hits("POST /expenses"); early != 0 || sent != 1 {
		t.Errorf("the site had %d writes before the approval and %d after", early, sent)
	}
	prints(home, "are as they were sealed", "audit", "verify")
}

// The browser is this machine's own.
func TestArm64UnderQEMU(t *testing.T) {
	home := emulated(t, rig.NewHome(t), "linux", "arm64", "exec qemu-aarch64")
	commands(t, home)
	prints(home, "Self-test: PASS", "self-test")
	approvedWrite(t, home)
}

// Wine has no browser here, so that service is this machine's own. Nor has Wine 8 Unix sockets, so the log is on a NATS server.
func TestWindowsUnderWine(t *testing.T) {
	native, prefix := rig.NewHome(t), t.TempDir()
	// Wine makes up a file's access list from its mode.
	settings := "umask 077; export WINEPREFIX='" + prefix + "' WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= TMPDIR=/tmp; unset DISPLAY; "
	testkit.Must(t, os.Chmod(native.Dir, 0o700))
	t.Cleanup(func() { run(t, exec.Command("sh", "-c", settings+"wineserver -k; wineserver -w")) })
	run(t, exec.Command("sh", "-c", settings+"{ wineserver -p && wineboot -i; } >/dev/null 2>&1"))
	addProcessPrng(t, filepath.Join(prefix, "drive_c/windows/system32/bcryptprimitives.dll"))
	home := emulated(t, native, "windows", "amd64", settings+"exec wine").Env("DRAGON_HEAD_HOME=Z:"+native.Dir+"/windows", "CHROME_PATH=")
	commands(t, home)
	prints(home, "has no Unix sockets", "mcp")

	bus := native.UseBus()
	testkit.Must(t, filepath.WalkDir(bus.KeysDir, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o700) }))
	home.Env("NATS_URL="+bus.URL, "DRAGON_HEAD_KEYS=Z:"+bus.KeysDir)
	home.Serve("policy", "hitl", "audit")
	native.Serve("browser")
	approvedWrite(t, home)
}

// addProcessPrng gives Wine 8 the one function that Go's runtime needs and it lacks, by forwarding to its older equivalent.
func addProcessPrng(t *testing.T, library string) {
	if _, err := os.Stat(library); err == nil {
		return
	}
	exports := filepath.Join(t.TempDir(), "exports.def")
	testkit.Must(t, os.WriteFile(exports, []byte("LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"), 0o600))
	run(t, exec.Command("x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, exports))
}
