package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestServicesStopInOrder(t *testing.T) {
	for name, c := range map[string]struct {
		first events.Service
		err   error
		want  string
	}{
		"signal":       {want: ""},
		"end of input": {first: events.Edge},
		"failure":      {events.Audit, errors.New("disk full"), "audit: disk full"},
		"quiet exit":   {events.Audit, nil, "audit stopped unasked"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stopped := make(chan events.Service, 4)
			runs := map[events.Service]func(context.Context) error{}
			want := []events.Service{events.Edge, events.Browser, events.HITL}
			for _, s := range want {
				runs[s] = func(ctx context.Context) error {
					<-ctx.Done()
					stopped <- s
					return ctx.Err()
				}
			}
			if c.first == "" {
				cancel()
			} else {
				runs[c.first] = func(context.Context) error { return c.err }
			}
			if err := supervise(ctx, runs, stopTimeout); (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			close(stopped)
			var got []events.Service
			for s := range stopped {
				got = append(got, s)
			}
			if !slices.Equal(got, slices.DeleteFunc(want, func(s events.Service) bool { return s == c.first })) {
				t.Errorf("stopped in the order %v", got)
			}
		})
	}
}
