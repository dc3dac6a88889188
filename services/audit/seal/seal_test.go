package seal

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestTheTreeIsTlogs(t *testing.T) {
	var tree Tree
	var stored []tlog.Hash
	reader := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for n := range int64(300) {
		record := fmt.Append(nil, n)
		more, err := tlog.StoredHashes(n, record, reader)
		testkit.Must(t, err)
		stored = append(stored, more...)
		tree, err = Resume(tree.Size, tree.Frontier())
		testkit.Must(t, err)
		tree.Add(Leaf(record))
		if want, _ := tlog.TreeHash(n+1, reader); tree.Root() != want {
			t.Fatalf("the roots differ at %d", n+1)
		}
	}
}

func newKeys(t testing.TB) Keys {
	k, err := EnsureKeys(filepath.Join(t.TempDir(), "seal.key"))
	testkit.Must(t, err)
	return k
}

func exportLine(seq int, p events.Payload) []byte {
	e, _ := events.New(events.Scope{}, p)
	e.Seq = uint64(seq)
	e.Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	text, _ := e.MarshalJSON()
	return text
}

// sealedLog has a seal after each batch, made by that batch's keys.
func sealedLog(batches []int, text string, keysOf func(batch int) Keys) (lines [][]byte, last Checkpoint) {
	var tree Tree
	add := func(p events.Payload) {
		lines = append(lines, exportLine(len(lines)+1, p))
		tree.Add(Leaf(lines[len(lines)-1]))
	}
	for i, n := range batches {
		for range n {
			add(events.PageChanged{URL: text})
		}
		note, _ := keysOf(i).Sign("dragon-head/test", &tree, last.Key)
		last, _ = Parse(note)
		add(events.LogSealed{Checkpoint: note, Frontier: tree.Frontier()})
	}
	return lines, last
}

func check(lines [][]byte, opts Options) ([]Report, error) {
	v := NewVerifier(opts)
	for _, text := range lines {
		if err := v.Add(text); err != nil {
			return nil, err
		}
	}
	return v.Finish()
}

// renumber does what a careful forger would.
func renumber(lines [][]byte) {
	for i, text := range lines {
		_, rest, _ := bytes.Cut(text, []byte(`","id":`))
		lines[i] = fmt.Appendf(nil, `{"specversion":"1.0","sequence":"%d","id":%s`, i+1, rest)
	}
}

func TestAnyTamperingWithSealedEventsIsCaught(t *testing.T) {
	first, forger := newKeys(t), newKeys(t)
	rotated := Keys{Pairs: slices.Concat(first.Pairs, newKeys(t).Pairs)}
	rapid.Check(t, func(t *rapid.T) {
		batches := rapid.SliceOfN(rapid.IntRange(2, 9), 1, 6).Draw(t, "batches")
		rotation := rapid.IntRange(1, 7).Draw(t, "rotation")
		lines, last := sealedLog(batches, "true", func(i int) Keys { return map[bool]Keys{false: first, true: rotated}[i >= rotation] })
		opts, sealed := Options{Keys: first.Public()}, len(lines)-1
		if r, err := check(lines, opts); err != nil || r[0].Sealed != last.Size || r[0].Unsealed != 0 {
			t.Fatalf("the true log gives %+v, %v", r, err)
		}
		at := rapid.IntRange(0, sealed-1).Draw(t, "at")
		how := rapid.SampledFrom([]string{"change", "remove", "insert", "reorder", "cut", "reseal"}).Draw(t, "how")
		switch how {
		case "change":
			lines[at][rapid.IntRange(0, len(lines[at])-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		case "remove":
			lines = slices.Delete(lines, at, at+1)
		case "insert":
			lines = slices.Insert(lines, at, exportLine(at+1, events.PageChanged{}))
		case "reorder":
			other := (at + rapid.IntRange(1, sealed-1).Draw(t, "by")) % sealed
			lines[at], lines[other] = lines[other], lines[at]
		case "cut":
			lines, opts.Outside = lines[:at], []Checkpoint{last}
		case "reseal":
			lines, _ = sealedLog(batches, "false", func(int) Keys { return forger })
		}
		if how != "change" && rapid.Bool().Draw(t, "renumber") {
			renumber(lines)
		}
		if r, err := check(lines, opts); err == nil {
			t.Fatalf("not caught: %+v", r)
		}
	})
}

func TestABreakNamesTheRangeBetweenTwoSeals(t *testing.T) {
	keys := newKeys(t)
	lines, _ := sealedLog([]int{3, 3, 3}, "true", func(int) Keys { return keys })
	if r, err := check(lines[:10], Options{Keys: keys.Public()}); err != nil || r[0].Sealed != 7 || r[0].Unsealed != 2 {
		t.Errorf("without its last seal: %+v, %v", r, err)
	}
	lines[5] = bytes.Replace(lines[5], []byte("true"), []byte("false"), 1)
	if _, err := check(lines, Options{Keys: keys.Public()}); err == nil || !bytes.HasPrefix([]byte(err.Error()), []byte("events 4 to 8 ")) {
		t.Errorf("got %v", err)
	}
}

func FuzzVerifier(f *testing.F) {
	keys := newKeys(f)
	lines, _ := sealedLog([]int{2, 1}, "true", func(int) Keys { return keys })
	f.Add(bytes.Join(lines, []byte("\n")), false)
	f.Fuzz(func(t *testing.T, export []byte, trimmed bool) {
		got := bytes.Split(export, []byte("\n"))
		reports, err := check(got, Options{Keys: keys.Public(), Trimmed: trimmed})
		if err == nil && reports[0].First == 1 && !slices.EqualFunc(got[:reports[0].Sealed], lines[:reports[0].Sealed], bytes.Equal) {
			t.Errorf("vouched for other lines: %+v", reports)
		}
	})
}

func TestLostEventsFailACheckUntilARepairRecordsThem(t *testing.T) {
	keys := newKeys(t)
	opts := Options{Keys: keys.Public()}
	rapid.Check(t, func(t *rapid.T) {
		lines, last := sealedLog(rapid.SliceOfN(rapid.IntRange(2, 9), 2, 6).Draw(t, "batches"), "true", func(int) Keys { return keys })
		var tree Tree
		for _, text := range lines {
			tree.Add(Leaf(text))
		}
		lose := func(lines [][]byte, seq int) { lines[seq-1] = line.Lost(uint64(seq)) }
		first := rapid.IntRange(1, len(lines)-1).Draw(t, "first")
		end := rapid.IntRange(first, len(lines)-1).Draw(t, "last")
		for seq := first; seq <= end; seq++ {
			lose(lines, seq)
		}
		_, err := check(lines, Options{Keys: opts.Keys, Outside: []Checkpoint{last}})
		gap, ok := errors.AsType[*GapError](err)
		if !ok || !slices.Equal(gap.Lost, []events.Range{{First: uint64(first), Last: uint64(end)}}) || gap.Sealed != last.Size {
			t.Fatalf("got %v", err)
		}

		lines = append(lines, exportLine(len(lines)+1, events.LogDamaged{Log: gap.Origin, Lost: gap.Lost, Unproved: gap.Unproved, RepairedBy: "operator"}))
		if _, err := check(lines, opts); err == nil {
			t.Fatal("a repair counted before it was sealed")
		}
		tree.Add(Leaf(lines[len(lines)-1]))
		note, _ := keys.Sign(gap.Origin, &tree, last.Key)
		lines = append(lines, exportLine(len(lines)+1, events.LogSealed{Checkpoint: note, Frontier: tree.Frontier()}))
		if r, err := check(lines, opts); err != nil || r[0].RepairedBy != "operator" {
			t.Fatalf("after the repair: %+v, %v", r, err)
		}

		// The repair covers that loss and no other change, even to the events beside it.
		other := rapid.IntRange(1, len(lines)-1).Filter(func(seq int) bool { return seq < first || seq > end }).Draw(t, "other")
		if rapid.Bool().Draw(t, "lose") {
			lose(lines, other)
		} else {
			lines[other-1] = exportLine(other, events.PageChanged{URL: "false"})
		}
		if r, err := check(lines, opts); err == nil {
			t.Fatalf("not caught: %+v", r)
		}
	})
}
