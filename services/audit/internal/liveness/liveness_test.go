package liveness

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestLostExactlyAfterUnbrokenSilence(t *testing.T) {
	const limit = 3
	rapid.Check(t, func(t *rapid.T) {
		s := NewState()
		opened, _ := events.New(events.Scope{Session: "s"}, events.SessionOpened{Worker: "w"})
		if err := s.Apply(opened); err != nil {
			t.Fatal(err)
		}
		silent := 0
		for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"tick", "tick", "tick", "w", "other", "deaf"}), 10, 60).Draw(t, "steps") {
			switch step {
			case "tick":
				silent++
				if lost := s.Tick(limit); (len(lost) == 1) != (silent > limit) {
					t.Fatalf("after %d silent ticks, lost %v", silent, lost)
				}
			case "deaf":
				s.Reset()
				silent = 0
			case "w":
				s.Heard(step)
				silent = 0
			default:
				s.Heard(step)
			}
		}
	})
}
