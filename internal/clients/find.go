package clients

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/process"
)

var (
	shells = []string{"sh", "ash", "dash", "bash", "zsh", "ksh", "fish", "busybox", "cmd", "powershell", "pwsh"}
	// relays carry MCP between pipes of their own, or between pipes and HTTP.
	relays = regexp.MustCompile(`(^|[\s/\\"])(mcp-remote|mcp-proxy|supergateway)\b`)
	// browsers are the programs in which a person opens the console.
	browsers = regexp.MustCompile(`^(firefox|librewolf|zen|chrome|chromium|brave|msedge|vivaldi|opera|epiphany|falkon|qutebrowser)(-bin|-esr|-browse|-browser)?$`)
	// startsUs matches the command line of a launcher, such as npx, uvx or the npm package's script.
	startsUs  = regexp.MustCompile(`dragon-head(-mcp\b|\S*\s+mcp\b)`)
	runScript = regexp.MustCompile(`(?i)\s(-\w*c|/c|-command|-file)\s|^\S+\s+[^\s-]`)
)

// starter finds the client in the lineage of a server on stdio: the first ancestor that is no wrapper.
func starter(line process.Lineage) (client process.Info, found bool) {
	for i := 1; i < len(line); i++ {
		if !wraps(line[i], line[i-1]) {
			return line[i], !adopted(line[i], line[i-1])
		}
	}
	return process.Info{}, false
}

// connector finds the client in the lineage of a process that has connected over HTTP.
func connector(line process.Lineage) (client process.Info, found bool) {
	switch peer := line[0]; {
	case peer.Name == "sshd" || peer.Name == "sshd-session":
		return peer, false // a tunnel, whose children are a person's shells
	case isRelay(peer):
		return starter(line)
	}
	return line[0], true
}

// wraps reports whether parent only stands between the client and child.
func wraps(parent, child process.Info) bool {
	in, out, known := process.Streams(parent.PID)
	childIn, _, childKnown := process.Streams(child.PID)
	isShell := slices.Contains(shells, parent.Name)
	if !known || !childKnown {
		line := process.CommandLine(parent.PID)
		return startsUs.MatchString(line) || relays.MatchString(line) || isShell && runScript.MatchString(line)
	}
	switch {
	case in == "" || childIn == "":
		return false
	case in == childIn: // it has passed its own input on
		return true
	case isShell: // such as `tee log | dragon-head mcp`, unless the shell itself writes to the child
		return out != "" && !process.Holds(parent.PID, childIn)
	}
	return isRelay(parent)
}

func isRelay(p process.Info) bool {
	in, _, _ := process.Streams(p.PID)
	return in != "" && relays.MatchString(process.CommandLine(p.PID))
}

// adopted reports whether parent has child only because the process that started child has exited.
// In a container the client itself can be the first process.
func adopted(parent, child process.Info) bool {
	in, _, _ := process.Streams(child.PID)
	feeds := strings.HasPrefix(in, "socket:") || in != "" && process.Holds(parent.PID, in)
	return parent.Adopts() && (!feeds || parent.Name == "systemd")
}
