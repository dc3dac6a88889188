package post

import (
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"30": 30 * time.Second, "4000000000": time.Hour, "": 0, "-1": 0, "soon": 0,
		"Tue, 01 Jan 2030 00:02:00 GMT": 2 * time.Minute, "Mon, 01 Jan 2029 00:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gave %v, want %v", header, got, want)
		}
	}
}
