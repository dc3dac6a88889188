//go:build unix

package main

import (
	"os"
	"syscall"
)

const programFile = "dragon-head"

// execProgram replaces this process with a program. It returns only if that fails.
func execProgram(program string, args []string) error {
	return syscall.Exec(program, args, os.Environ())
}
