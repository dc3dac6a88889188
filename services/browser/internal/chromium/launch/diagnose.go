package launch

import (
	"fmt"
	"strings"
	"sync"
)

const (
	tailBytes  = 16 << 10
	quoteRunes = 400

	sandboxOptOut = "accept the risk with BROWSER_NO_SANDBOX=true"
	sandboxRemedy = "allow unprivileged user namespaces (in a container, with a seccomp profile that permits them). " +
		"On Ubuntu 23.10 and later, AppArmor allows them only to a browser that has a profile: install Google Chrome's .deb and use that, " +
		"or write a profile with the rule userns for this path. On Debian, the chromium-sandbox package also does. Or " + sandboxOptOut
	displayRemedy = "run as an ordinary user inside a desktop session, or do without the window"
)

// knownFailures maps words in Chromium's stderr to the next step.
var knownFailures = []struct{ words, remedy string }{
	{"Running as root without --no-sandbox", "the sandbox does not work for root: start as an ordinary user, or " + sandboxOptOut},
	{"No usable sandbox", sandboxRemedy},
	{"Failed to move to new namespace", sandboxRemedy},
	{"SUID sandbox helper", sandboxRemedy},
	{"error while loading shared libraries", "install the missing library, or install Chromium from the system's packages"},
	{"Missing X server", displayRemedy},
	{"platform failed to initialize", displayRemedy},
	{"Socket path too long", "set TMPDIR to a shorter path"},
	{"No space left on device", "free some space in the temporary directory, or set TMPDIR to another"},
}

// startError explains a browser that ran but never answered. No page has been
// loaded by then, so its stderr is safe to quote.
func startError(path string, cause error, stderr string) error {
	lines := strings.Split(strings.TrimSpace(stderr), "\n")
	said, remedy := lines[len(lines)-1], "check that it starts by hand, or set CHROME_PATH to another Chrome or Chromium"
search:
	for _, line := range lines {
		for _, known := range knownFailures {
			if strings.Contains(line, known.words) {
				said, remedy = line, known.remedy
				break search
			}
		}
	}
	if said == "" {
		return fmt.Errorf("the browser %q did not start (%w); %s", path, cause, remedy)
	}
	return fmt.Errorf("the browser %q did not start (%w): it said %.*q; %s", path, cause, quoteRunes, said, remedy)
}

func notRunnable(err error) error {
	return fmt.Errorf("cannot run the browser (%w); set CHROME_PATH to a Chrome or Chromium executable", err)
}

// tail is a writer that keeps the last tailBytes written to it.
type tail struct {
	mu  sync.Mutex
	buf []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.buf = append(t.buf, p...)
	t.buf = t.buf[max(0, len(t.buf)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.buf)
}
