//go:build apps

package apps

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// The superuser of every Django.
const (
	AdminName     = "admin"
	AdminPassword = "tulip-gravel-42" //nolint:gosec // of a throwaway site
)

//go:embed testdata/admin_site.py
var adminSite string

// Django is a stock Django admin on loopback. Besides the superuser it has the
// users user001 to user300, and the empty groups Auditors, Editors and Support.
type Django struct {
	URL string // the origin; the admin is at /admin/

	t   testing.TB
	dir string
}

// NewDjango starts a site with a database of its own, which ends with the test.
func NewDjango(t testing.TB) *Django {
	t.Helper()
	d := &Django{t: t, dir: t.TempDir()}
	cmd := python("-c", adminSite, d.dir, AdminPassword)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	testkit.Must(t, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = stdin.Close()
		if err := cmd.Wait(); err != nil {
			t.Errorf("Django: %v\n%s", err, &stderr)
		}
	})
	var port int
	if _, err := fmt.Fscanln(stdout, &port); err != nil {
		t.Fatalf("Django did not start (make test-apps installs it): %v", err)
	}
	d.URL = fmt.Sprintf("http://127.0.0.1:%d", port)
	return d
}

// Query reads the site's database. It returns a line for each row, with "|" between columns.
func (d *Django) Query(sql string) string {
	d.t.Helper()
	const script = "import sqlite3, sys\nfor row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row, sep='|')"
	out, err := python("-c", script, filepath.Join(d.dir, "db.sqlite3"), sql).CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", sql, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Hits counts the requests of a kind that have arrived, such as "POST /admin/login/".
func (d *Django) Hits(request string) int {
	d.t.Helper()
	log, err := os.ReadFile(filepath.Join(d.dir, "requests"))
	if !os.IsNotExist(err) {
		testkit.Must(d.t, err)
	}
	return strings.Count(string(log), request+"\n")
}

// python prefers the system's interpreter, which is the one that sees Debian's Django.
func python(args ...string) *exec.Cmd {
	if path := os.Getenv("PYTHON"); path != "" {
		return exec.Command(path, args...)
	}
	return exec.Command("/usr/bin/python3", args...)
}
