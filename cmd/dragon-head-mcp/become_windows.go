package main

import (
	"os"
	"os/signal"
)

const programFile = "dragon-head.exe"

// become runs a program on this process's streams, and exits with its status. It returns only if that fails.
// If this process is killed, a server still ends when its client closes stdin.
func become(program string, args []string) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the console sends it to the program too
	child, err := os.StartProcess(program, args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	state, err := child.Wait()
	if err == nil {
		os.Exit(state.ExitCode())
	}
	return err
}
