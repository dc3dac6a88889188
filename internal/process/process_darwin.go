package process

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// Describe reads what the system knows of a process.
func Describe(pid int) (Info, error) {
	const noTerminal = -1
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Info{}, fmt.Errorf("process %d: %w", pid, err)
	}
	session, _ := unix.Getsid(pid) // unknown if it has just exited
	return Info{
		ID: ID{pid, k.Proc.P_starttime.Nano()}, Parent: int(k.Eproc.Ppid), Name: ProgramName(unix.ByteSliceToString(k.Proc.P_comm[:])),
		Group: int(k.Eproc.Pgid), Session: max(session, 0), Terminal: k.Eproc.Tdev != noTerminal,
	}, nil
}

// CommandLine is a process's program and arguments, separated by spaces, or "" if they cannot be read.
func CommandLine(pid int) string {
	// The count of the arguments, the program's path, padding, the arguments, and the environment.
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(data) < 4 {
		return ""
	}
	_, rest, _ := strings.Cut(string(data[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return strings.Join(words[:min(len(words), int(binary.NativeEndian.Uint32(data)))], " ")
}
