//go:build faults

package faults

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// insideVariable is set in the process that has the namespaces.
const insideVariable = "FAULTS_INSIDE"

// TestMain runs the tests again in network and mount namespaces of their own, so that their packet filters and disks touch nothing else.
func TestMain(m *testing.M) {
	inside, begin := os.Getenv(insideVariable) != "", runInside
	if inside {
		begin = raiseLoopback
	}
	if err := begin(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if inside {
		os.Exit(rig.Main(m))
	}
}

func runInside() error {
	// This downloads the modules of what the tests build, which cannot be done inside.
	if err := run("go", "list", "-deps", "github.com/dragonhead/dragon-head/cmd/...", rig.NATSServer); err != nil {
		return err
	}
	args := []string{"--net", "--mount"}
	if os.Getuid() != 0 {
		args = append(args, "--map-current-user", "--keep-caps")
	}
	cmd := exec.Command("unshare", append(args, os.Args...)...)
	cmd.Env = append(os.Environ(), insideVariable+"=true", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("run the tests under `unshare %s`: %w", strings.Join(args, " "), err)
	}
	return nil
}

func raiseLoopback() error {
	found, err := net.Interfaces()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(found, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		return errors.New("this network namespace is not new: unset " + insideVariable)
	}
	return run("ip", "link", "set", "lo", "up")
}

func run(name string, args ...string) error {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", name, strings.Join(args, " "), err, out)
	}
	return nil
}
