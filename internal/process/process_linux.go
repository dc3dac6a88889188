package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Describe reads what the system knows of a process.
func Describe(pid int) (Info, error) {
	stat, err := os.ReadFile(procFile(pid, "stat"))
	if err != nil {
		return Info{}, err
	}
	p, err := parseStat(string(stat))
	unit, _ := os.ReadFile(procFile(pid, "cgroup")) // not every kernel has them
	p.PID, p.Unit = pid, string(unit)
	return p, err
}

// parseStat reads /proc/PID/stat. A process chooses its own name, which may hold spaces and brackets.
func parseStat(stat string) (p Info, err error) {
	const startField = 19 // counted from the state
	from, to := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[to+1:])
	if from < 0 || to < from || len(fields) <= startField {
		return p, fmt.Errorf("unexpected process status %.100q", stat)
	}
	var terminal int64
	_, err = fmt.Sscan(strings.Join(fields[1:5], " ")+" "+fields[startField], &p.Parent, &p.Group, &p.Session, &terminal, &p.Start)
	p.Name, p.Terminal = strings.ToLower(stat[from+1:to]), terminal != 0
	return p, err
}

// CommandLine is a process's program and arguments, separated by spaces, or "" if they cannot be read.
func CommandLine(pid int) string {
	line, _ := os.ReadFile(procFile(pid, "cmdline"))
	return strings.ReplaceAll(string(line), "\x00", " ")
}

// Streams names the pipes or sockets that are a process's standard input and output. Any other kind is "".
// Known is false if the system does not say.
func Streams(pid int) (in, out string, known bool) {
	name := func(fd string) (string, bool) {
		path := procFile(pid, "fd/"+fd)
		target, err := os.Readlink(path)
		if info, err := os.Stat(path); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
			target = ""
		}
		return target, err == nil || os.IsNotExist(err)
	}
	in, known = name("0")
	out, _ = name("1")
	return in, out, known
}

// Holds reports whether a process has a pipe or socket open, by the name that Streams gives it.
func Holds(pid int, stream string) bool {
	dir := procFile(pid, "fd/")
	open, _ := os.ReadDir(dir) // another user's is closed to us
	for _, fd := range open {
		if target, err := os.Readlink(dir + fd.Name()); err == nil && target == stream {
			return true
		}
	}
	return false
}
