//go:build unix

package cli

import (
	"os/signal"
	"syscall"
)

// keepRunningInBackground makes a background job's read of its terminal fail, where it would stop the whole process.
func keepRunningInBackground() { signal.Ignore(syscall.SIGTTIN) }
