package egress

import (
	"os"
	"testing"
)

func TestOnlyTheBrowsersUserGetsThrough(t *testing.T) {
	newRig(t, Config{Users: []int{os.Geteuid()}}, nil).usedTunnel()

	r := newRig(t, Config{Users: []int{os.Geteuid() + 1}}, nil)
	r.browser("").expectClosed()
	r.wantDialled("")
}
