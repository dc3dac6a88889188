package liveview

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events/live"
)

func TestFilesArriveWholeInAnyOrderOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.OneOf(rapid.IntRange(0, 3*live.PartBytes), rapid.Just(live.PartBytes))
		var (
			described []live.File
			all       []byte
			parts     []live.Part
		)
		for i, n := range rapid.SliceOfN(size, 1, 4).Draw(t, "sizes") {
			data := make([]byte, n)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(data) // it never fails
			described, all = append(described, live.File{Name: "f", Size: n}), append(all, data...)
		}
		for data := range slices.Chunk(all, live.PartBytes) {
			parts = append(parts, live.Part{ID: "u", Index: len(parts), Data: data})
		}
		lost := rapid.IntRange(0, min(1, len(parts))).Draw(t, "lost")
		var u upload
		for _, part := range append([]live.Part{{ID: "earlier", Index: 20, Data: []byte("x")}}, rapid.Permutation(parts).Draw(t, "order")[lost:]...) {
			if err := u.add(part); err != nil {
				t.Fatal(err)
			}
		}
		files, err := u.take("u", described)
		if (err != nil) != (lost > 0) || u.parts != nil {
			t.Fatalf("with %d parts lost, the error is %v and %d parts are kept", lost, err, len(u.parts))
		}
		for i, file := range files {
			if !bytes.Equal(file.Data, all[:described[i].Size]) {
				t.Fatalf("file %d has changed", i)
			}
			all = all[described[i].Size:]
		}
	})
}
