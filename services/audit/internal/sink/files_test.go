package sink

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func eventLines(seq uint64) []byte {
	return []byte(strings.Repeat(fmt.Sprintf("{\"event\":%d}\n", seq), int(seq%3)))
}

func TestFilesHoldEachLineOnceThroughCrashesAndShortWrites(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		dir, err := os.MkdirTemp(root, "")
		must(err)
		maxBytes := rapid.Int64Range(0, 80).Draw(t, "maxBytes")
		f, err := OpenFiles(dir, "log", maxBytes, false)
		must(err)
		const last = 12
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"write", "write", "save", "crash", "torn"}), 0, 20).Draw(t, "steps") {
			seq := f.Seq() + 1
			switch {
			case step == "save":
				must(f.Save())
			case step == "write" && seq <= last:
				must(f.Write(seq, eventLines(seq)))
			case step == "torn" && seq <= last && len(eventLines(seq)) > 0:
				// The disk fills up in the middle of the event, and the process ends.
				must(f.Write(seq, eventLines(seq)))
				must(f.file.Truncate(f.mark.Size - rapid.Int64Range(1, int64(len(eventLines(seq)))).Draw(t, "lost")))
				fallthrough
			case step == "crash":
				must(f.Close())
				f, err = OpenFiles(dir, "log", maxBytes, false)
				must(err)
			}
		}
		var want, got []byte
		for seq := uint64(1); seq <= last; seq++ {
			if want = append(want, eventLines(seq)...); seq > f.Seq() {
				must(f.Write(seq, eventLines(seq)))
			}
		}
		must(f.Close())
		names, err := filepath.Glob(filepath.Join(dir, "*.ndjson"))
		must(err)
		var files [][]byte
		for _, name := range names {
			data, err := os.ReadFile(name)
			must(err)
			files = append(files, data)
		}
		first := func(file []byte) (seq int) {
			_, _ = fmt.Sscanf(string(file), `{"event":%d`, &seq)
			return seq
		}
		slices.SortFunc(files, func(a, b []byte) int { return cmp.Compare(first(a), first(b)) })
		if got = slices.Concat(files...); string(got) != string(want) {
			t.Fatalf("the files hold %q", files)
		}
	})
}
