// Package process asks the operating system about other processes: where they come from, and which one is at the other end of a connection.
package process

import (
	"errors"
	"path/filepath"
	"strings"
)

const (
	maxDepth = 4096
	// maxAttempts bounds how often a lineage is read again because an ancestor exited meanwhile.
	maxAttempts = 3
)

// ID names one process for as long as the machine runs. A process id alone is used again.
type ID struct {
	PID   int
	Start int64 // in the system's own unit; later is larger
}

// Info describes a process. What a system does not have is zero.
type Info struct {
	ID
	Parent         int
	Name           string // of the program, in lower case, with no folder or .exe
	Group, Session int
	Terminal       bool   // it has a controlling terminal
	Unit           string // its control groups, on Linux
}

// Lineage is a process and then its ancestors, as far as they are known.
type Lineage []Info

// Running reports whether the process is still there.
func (id ID) Running() bool {
	now, err := Describe(id.PID)
	return err == nil && now.ID == id
}

// Adopts reports whether p becomes the parent of processes whose own has exited.
func (p Info) Adopts() bool { return p.PID == 1 || p.Name == "systemd" }

// LineageOf reads a process's lineage. It ends early at an ancestor that the system hides or has forgotten.
func LineageOf(pid int) (line Lineage, err error) {
	for range maxAttempts {
		var whole bool
		if line, whole, err = readLineage(pid); whole || err != nil {
			break
		}
	}
	return line, err
}

func readLineage(pid int) (line Lineage, whole bool, err error) {
	p, err := Describe(pid)
	if err != nil {
		return nil, false, err
	}
	for line = (Lineage{p}); p.Parent != 0; line = append(line, p) {
		if len(line) == maxDepth {
			return nil, false, errors.New("the process has too many ancestors")
		}
		child := p
		// A parent that is younger than its child only has the id of one that has exited.
		if p, err = Describe(child.Parent); err != nil || p.Start > child.Start {
			return line, false, nil //nolint:nilerr // the lineage ends here
		}
	}
	return line, true, nil
}

// ProgramName is a path as Info.Name has it.
func ProgramName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}
