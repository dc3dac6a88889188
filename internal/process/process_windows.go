package process

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

func open(pid int) (windows.Handle, error) {
	return windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
}

// Describe reads what the system knows of a process.
func Describe(pid int) (Info, error) {
	process, err := open(pid)
	if err != nil {
		return Info{}, fmt.Errorf("process %d: %w", pid, err)
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var created, exited, kernel, user windows.Filetime
	var basic windows.PROCESS_BASIC_INFORMATION
	if err = windows.GetProcessTimes(process, &created, &exited, &kernel, &user); err == nil {
		err = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil)
	}
	if err != nil {
		return Info{}, fmt.Errorf("process %d: %w", pid, err)
	}
	p := Info{ID: ID{pid, created.Nanoseconds()}, Parent: int(basic.InheritedFromUniqueProcessId)}
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) == nil {
		p.Name = ProgramName(windows.UTF16ToString(path[:size]))
	}
	return p, nil
}

// CommandLine is a process's program and arguments, separated by spaces, or "" if they cannot be read.
func CommandLine(pid int) string {
	process, err := open(pid)
	if err != nil {
		return ""
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var answer struct {
		line windows.NTUnicodeString
		_    [windows.MAX_LONG_PATH]uint16 // what line points to
	}
	if windows.NtQueryInformationProcess(process, windows.ProcessCommandLineInformation, unsafe.Pointer(&answer), uint32(unsafe.Sizeof(answer)), nil) != nil {
		return ""
	}
	return answer.line.String()
}
