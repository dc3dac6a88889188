//go:build unix

package main

import (
	"os"
	"syscall"
)

const programFile = "dragon-head"

// become replaces this process with a program. It returns only if that fails.
func become(program string, args []string) error { return syscall.Exec(program, args, os.Environ()) }
