package tool

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

// Caller is a Tool whose own calls a script makes.
type Caller interface {
	Call(ctx context.Context, name string, args map[string]any) (Result, error)
}

// Call implements Caller.
func (s *server) Call(ctx context.Context, name string, args map[string]any) (Result, error) {
	return s.call(ctx, name, args)
}

// Approve answers a held call from the command line, and returns how long that took. It needs Setup.Reviews.
func (d *Ours) Approve(ctx context.Context, approval string, flags ...string) (time.Duration, error) {
	began := time.Now()
	cmd := exec.CommandContext(ctx, d.cmd.Path, append([]string{"approvals", "approve", approval}, flags...)...)
	cmd.Env = d.cmd.Env
	if out, err := cmd.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return time.Since(began), nil
}
