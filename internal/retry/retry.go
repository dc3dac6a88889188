// Package retry repeats an operation that failed, with a pause that doubles each time.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Schedule is the first pause between attempts and the longest.
type Schedule struct{ First, Longest time.Duration }

// Every is the schedule whose pause does not grow.
func Every(pause time.Duration) Schedule { return Schedule{pause, pause} }

// Do calls try until it returns nil or an error wrapped by [Permanent], or until ctx ends.
// It calls try at least once, and returns try's last error rather than ctx's.
func (s Schedule) Do(ctx context.Context, try func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, try() },
		backoff.WithBackOff(s.Pauses()), backoff.WithMaxElapsedTime(0))
	if failed := backoff.AsRetryError(err); failed != nil {
		return failed.LastErr
	}
	return nil
}

// Pauses yields the schedule's pauses one by one, for a caller that has other work to do between attempts.
func (s Schedule) Pauses() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: s.First, MaxInterval: s.Longest, Multiplier: 2}
}

// Permanent makes Do return err without another attempt. Permanent(nil) is nil.
func Permanent(err error) error { return backoff.Permanent(err) }
