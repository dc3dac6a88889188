//go:build judgement

package judgement

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit"
)

// A folder holds the data of an application that keeps it in files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) write(t *testing.T, name, content string) {
	t.Helper()
	testkit.Must(t, os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	testkit.Must(t, os.WriteFile(f.path(name), []byte(content), 0o600))
}

// probe reads a file, in whose name # stands for the round. A file that is missing reads as "no file".
func (f folder) probe(name string) func(int) string {
	return func(round int) string {
		data, err := os.ReadFile(f.path(numbered(name, round)))
		if os.IsNotExist(err) {
			return "no file"
		}
		if err != nil {
			breakStep("%v", err)
		}
		return string(data)
	}
}

// has probes whether a file holds a text, in which # also stands for the round.
func (f folder) has(name, text string) func(int) string {
	return func(round int) string {
		return strconv.FormatBool(strings.Contains(f.probe(name)(round), numbered(text, round)))
	}
}

// numbered puts the round in place of each #.
func numbered(text string, round int) string {
	return strings.ReplaceAll(text, "#", strconv.Itoa(round))
}
