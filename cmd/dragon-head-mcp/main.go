// Command dragon-head-mcp is `dragon-head mcp` under the name that Dragon Head 0.4 has.
// It only starts the dragon-head beside it, so that an installation holds one copy of that large program.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	program, err := sibling()
	if err == nil {
		// dragon-head acts on the name that it is started under.
		err = become(program, append([]string{"dragon-head-mcp"}, os.Args[1:]...))
	}
	fmt.Fprintf(os.Stderr, "dragon-head-mcp: cannot run %s: %v. Install both programs in one folder.\n", program, err)
	os.Exit(1)
}

// sibling returns the path of dragon-head.
func sibling() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return filepath.Join(filepath.Dir(self), programFile), err
}
