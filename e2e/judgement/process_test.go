//go:build judgement

package judgement

import (
	"os/exec"
	"strings"
)

// read runs a probe's command, and returns its output.
func read(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		breakStep("%s: %v: %s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// querySQLite reads a database. It returns a line for each row, with "|" between columns.
func querySQLite(file, sql string) string {
	return read(exec.Command("sqlite3", "-readonly", "-cmd", ".timeout 10000", file, sql))
}
