package clients

import (
	"testing"

	"github.com/dragonhead/dragon-head/internal/process"
)

func TestWhoCountsAsDetachedFromTheClient(t *testing.T) {
	at := func(pid, group, session int, terminal bool, unit string) process.Info {
		return process.Info{ID: process.ID{PID: pid, Start: int64(pid)}, Group: group, Session: session, Terminal: terminal, Unit: unit}
	}
	first, client := at(1, 1, 1, false, "init"), at(100, 100, 50, true, "window")
	manager := at(10, 10, 10, false, "user")
	manager.Name = "systemd"
	for name, tc := range map[string]struct {
		line     process.Lineage
		detached bool
	}{
		"nohup in the client's group":     {process.Lineage{at(200, 100, 50, true, "window"), first}, true},
		"a job in the client's session":   {process.Lineage{at(200, 190, 50, true, "window"), first}, true},
		"setsid":                          {process.Lineage{at(201, 200, 200, false, "window"), at(200, 200, 200, false, "window"), first}, true},
		"adopted by the user's systemd":   {process.Lineage{at(200, 190, 190, false, "window"), manager, first}, true},
		"the same shell, client stopped":  {process.Lineage{at(200, 200, 50, true, "window"), at(50, 50, 50, true, "window"), first}, false},
		"a later window or tmux":          {process.Lineage{at(202, 202, 201, true, "window"), at(200, 200, 200, false, "window"), manager, first}, false},
		"ssh with no terminal":            {process.Lineage{at(200, 200, 200, false, "window"), at(20, 20, 20, false, "window"), first}, false},
		"a service":                       {process.Lineage{at(200, 200, 200, false, "console.service"), first}, false},
		"entered from outside, as docker": {process.Lineage{at(200, 200, 200, false, "window")}, false},
	} {
		if got := detached(tc.line, client); got != tc.detached {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestWhatADesktopStartsAfterTheClientIsNotDetachedFromIt(t *testing.T) {
	program := func(pid int, name string) process.Info {
		return process.Info{ID: process.ID{PID: pid, Start: int64(pid)}, Name: name, Group: 20, Session: 20, Unit: "desktop"}
	}
	first, client, shell := process.Info{ID: process.ID{PID: 1}, Group: 1, Session: 1}, program(100, "editor"), program(201, "bash")
	shell.Group, shell.Session, shell.Terminal = 201, 201, true
	if detached(process.Lineage{shell, program(200, "xfce4-terminal"), first}, client) {
		t.Error("a terminal window is refused")
	}
	if detached(process.Lineage{program(200, "firefox-esr"), first}, client) {
		t.Error("a browser is refused")
	}
	if !detached(process.Lineage{program(200, "curl"), first}, client) {
		t.Error("a program with no window is admitted")
	}
}

func TestLaunchersAreKnownByTheirCommandLines(t *testing.T) {
	for line, launches := range map[string]bool{
		"npm exec dragon-head@latest mcp": true, `node.exe "C:\npm\dragon-head\dragon-head.js" mcp`: true, "uv tool uvx dragon-head-mcp": true,
		"claude": false, "code /home/bo/dragon-head": false,
	} {
		if startsUs.MatchString(line) != launches {
			t.Errorf("%s: want %v", line, launches)
		}
	}
}
