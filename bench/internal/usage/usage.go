// Package usage reads what processes cost from Linux's /proc.
package usage

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of times in /proc.
const tick = 10 * time.Millisecond

// Usage is the cost of a server and all that it started.
type Usage struct {
	CPU        time.Duration
	ServerPeak int // the server's own highest resident size, in KiB
	Server     int // its proportional set size now, in KiB
	Total      int // everyone's proportional set size now, in KiB
}

// Of measures a server, any processes that it has detached, and their descendants.
func Of(pids []int) (Usage, error) {
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	if err != nil {
		return Usage{}, err
	}
	children, cpu := map[int][]int{}, map[int]time.Duration{}
	for _, path := range stats {
		data, err := os.ReadFile(path)
		if err != nil {
			continue // it has ended
		}
		stat := string(data)
		fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
		id, parent := number(strings.Fields(stat)[0]), number(fields[1])
		children[parent] = append(children[parent], id)
		cpu[id] = time.Duration(number(fields[11])+number(fields[12])) * tick
	}
	var u Usage
	for i, pid := range pids {
		peak, err := kibibytes(pid, "status", "VmHWM")
		if err != nil {
			return u, err
		}
		if i == 0 {
			u.ServerPeak = peak
		}
	}
	if u.Server, err = kibibytes(pids[0], "smaps_rollup", "Pss"); err != nil {
		return u, err
	}
	for queue := slices.Clone(pids); len(queue) > 0; queue = append(queue[1:], children[queue[0]]...) {
		size, err := kibibytes(queue[0], "smaps_rollup", "Pss")
		if os.IsPermission(err) {
			// A sandboxed process shows only its resident size, which counts shared pages in full.
			size, _ = kibibytes(queue[0], "status", "VmRSS")
		}
		u.CPU, u.Total = u.CPU+cpu[queue[0]], u.Total+size
	}
	return u, nil
}

func kibibytes(pid int, file, key string) (int, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`(?m)^` + key + `:\s*(\d+) kB`).FindSubmatch(data)
	if match == nil {
		return 0, fmt.Errorf("process %d has no %s", pid, key)
	}
	return number(string(match[1])), nil
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the kernel wrote them
	return n
}
