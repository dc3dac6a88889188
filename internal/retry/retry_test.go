package retry_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dragonhead/dragon-head/internal/retry"
)

func TestDo(t *testing.T) {
	failed := errors.New("failed")
	for name, c := range map[string]struct {
		timeout time.Duration
		results []error
		want    error
		minutes []int // when each attempt was made
	}{
		"pauses double up to the longest": {time.Hour, []error{failed, failed, failed, failed, nil}, nil, []int{0, 4, 12, 22, 32}},
		"a permanent error ends it":       {time.Hour, []error{failed, retry.Permanent(failed)}, failed, []int{0, 4}},
		"so does the context":             {5 * time.Minute, []error{failed, failed}, failed, []int{0, 4}},
		"but not before one attempt":      {0, []error{failed}, failed, []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				var minutes []int
				start := time.Now()
				err := retry.Schedule{First: 4 * time.Minute, Longest: 10 * time.Minute}.Do(ctx, func() error {
					minutes = append(minutes, int(time.Since(start).Minutes()))
					return c.results[len(minutes)-1]
				})
				if err != c.want || !slices.Equal(minutes, c.minutes) { //nolint:errorlint // the error must come back unwrapped
					t.Errorf("got %v after attempts at %v, want %v after %v", err, minutes, c.want, c.minutes)
				}
			})
		})
	}
}
