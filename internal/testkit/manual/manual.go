// Package manual keeps the generated parts of the documentation the same as the code.
// A test fails if its part is out of date. With -update, which "make docs" passes, it rewrites the part.
package manual

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the generated parts of the documentation")

// Root is the repository's folder.
func Root() string {
	dir, _ := filepath.Abs(".") // after an error, reading the file fails
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Check fails the test if generate would change a file, whose path starts from [Root].
func Check(t *testing.T, path string, generate func(old string) string) {
	t.Helper()
	file := filepath.Join(Root(), path)
	old, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	switch text := generate(string(old)); {
	case text == string(old):
	case !*update:
		t.Errorf("%s is out of date; run make docs", path)
	default:
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// Section is Check for the lines between <!--generated:NAME--> and the next <!--end-->.
func Section(t *testing.T, path, name string, lines []string) {
	t.Helper()
	start, end := "<!--generated:"+name+"-->\n", "<!--end-->"
	Check(t, path, func(old string) string {
		before, rest, _ := strings.Cut(old, start)
		_, after, found := strings.Cut(rest, end)
		if !found {
			t.Fatalf("%s has no generated section %q", path, name)
		}
		return before + start + "\n" + strings.Join(lines, "\n") + "\n\n" + end + after
	})
}
