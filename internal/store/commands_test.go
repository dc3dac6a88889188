package store

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/process"
	"github.com/dragonhead/dragon-head/internal/rpc"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events/live"
)

func TestARefusedPeerReadsTheLogAndNothingLive(t *testing.T) {
	home := t.TempDir()
	s, err := Open(t.Context(), Config{Home: home, Log: testkit.Logger(t), Admit: func(peer process.Lineage, _ string) error {
		if peer[0].PID != os.Getpid() || peer[1].PID != os.Getppid() {
			t.Errorf("the peer is %v", peer)
		}
		return errors.New("not you")
	}})
	testkit.Must(t, err)
	defer s.Close()
	write(t, s, 2)
	testkit.Must(t, refs(t, home)[0].Join(t.Context(), testkit.Logger(t), func(ctx context.Context, conn *bus.Conn, _ bool) error {
		_, command := rpc.Command[string, string](ctx, conn, "approval.decide", "yes")
		_, view := rpc.View(ctx, conn, "session", "", live.Request{Op: live.Look})
		if head, err := conn.Head(ctx); head != 2 || errors.Join(command, view, err).Error() != "not you\nnot you" {
			t.Errorf("got %v, %v, and %d events (%v)", command, view, head, err)
		}
		return nil
	}))
}

func FuzzNoCommandPassesUnjudged(f *testing.F) {
	for _, seed := range []string{
		"CONNECT {}\r\nPUB a b 2\r\nhi\r\nHPUB dhctl.x r 0 2\r\nhi\r\nPING\r\n", "pub dhctl.x 0\r\n\r\n", "PUB\tdhlive.view.s 0\r\n\r\n",
		"PING\nPUB dhctl.x 0\r\n\r\n", "PUB  dhctl.x  0\r\n\r\n", "PUB a -2\r\nPUB dhctl.x 0\r\n\r\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		var once, twice bytes.Buffer
		_ = forward(&once, strings.NewReader(sent), func(string) error { return errors.New("no") })
		_ = forward(&twice, &once, func(subject string) error {
			if subject != refusedSubject {
				t.Errorf("%s has passed", subject)
			}
			return nil
		})
	})
}
