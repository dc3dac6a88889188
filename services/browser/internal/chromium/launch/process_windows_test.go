package launch

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/windows"

	"github.com/dragonhead/dragon-head/internal/dirs"
)

// TestMain also plays a browser that answers on the pipes, for Wine has no real one.
func TestMain(m *testing.M) {
	for _, arg := range os.Args {
		var in, out uintptr
		if _, err := fmt.Sscanf(arg, "--remote-debugging-io-pipes=%d,%d", &in, &out); err != nil {
			continue
		}
		for commands := bufio.NewReader(os.NewFile(in, "commands")); ; {
			if _, err := commands.ReadString(0); err != nil {
				return
			}
			_, _ = os.NewFile(out, "replies").WriteString(`{"id":1,"result":{"product":"Edg/140.0.3485.54"}}` + "\x00")
		}
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEdgeIsFoundAndRunsFromATemporaryFolderThatOthersMayEnter(t *testing.T) {
	root := t.TempDir()
	t.Setenv("ProgramFiles", filepath.Join(root, "Programs"))
	t.Setenv("ProgramFiles(x86)", "")
	edge := filepath.Join(root, `Programs (x86)\Microsoft\Edge\Application\msedge.exe`)
	self, err := os.Executable()
	must(t, err)
	program, err := os.ReadFile(self)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(edge), 0o700))
	must(t, os.WriteFile(edge, program, 0o700))
	path, err := findFirst(installed(`Microsoft\Edge`, "msedge.exe"), false)
	must(t, err)

	open, err := windows.SecurityDescriptorFromString("D:(A;OICI;FA;;;WD)")
	must(t, err)
	everyone, _, err := open.DACL()
	must(t, err)
	must(t, windows.SetNamedSecurityInfo(root, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION, nil, nil, everyone, nil))
	if dirs.CheckPrivate(root) == nil {
		t.Fatal("a folder that is open to everyone passes for private")
	}
	t.Setenv("TMP", root)

	p, err := Launch(t.Context(), Options{Path: path})
	must(t, err)
	defer p.Close()
	profile := filepath.Dir(p.Home())
	must(t, dirs.CheckPrivate(profile))
	p.Close()
	if _, err := os.Stat(profile); err == nil || !strings.HasPrefix(p.Product(), "Edg/") {
		t.Errorf("%s left its profile: %v", p.Product(), err)
	}
}
