package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

const module = "github.com/dragonhead/dragon-head"

var programs = []string{"dragon-head", "dragon-head-mcp"}

// A target is a platform, by Go's names.
type target struct{ os, arch string }

func parseTarget(name string) (target, error) {
	goos, arch, _ := strings.Cut(name, "/")
	if nodeOS[goos] == "" || nodeCPU[arch] == "" {
		return target{}, fmt.Errorf("unknown target %q: expected linux, darwin or windows, a slash, and amd64 or arm64", name)
	}
	return target{goos, arch}, nil
}

func (t target) String() string { return t.os + "/" + t.arch }

// archive has no version in it, so that the latest release has a fixed URL.
func (t target) archive() string {
	name := "dragon-head_" + t.os + "_" + t.arch
	if t.os == "windows" {
		return name + ".zip"
	}
	return name + ".tar.gz"
}

func (t target) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch), os.Stderr
	return cmd
}

// build returns the programs, in their order. It compiles as make build does, so the two share a cache.
func (r release) build(t target) (built []file, err error) {
	dir := filepath.Join(r.work, t.os, t.arch) + string(filepath.Separator)
	link := "-ldflags=-s -w -X " + module + "/cmd/internal/cli.release=" + r.version
	if err := t.goCommand("build", "-trimpath", link, "-o", dir, "./cmd/...").Run(); err != nil {
		return nil, fmt.Errorf("building %s: %w", t, err)
	}
	for _, name := range programs {
		if t.os == "windows" {
			name += ".exe"
		}
		built = append(built, file{name: name, from: dir + name, executable: true})
	}
	return built, nil
}

// completions asks this machine's build for the scripts, and names each as its shell expects.
func (r release) completions() (scripts []file, err error) {
	built, err := r.build(target{runtime.GOOS, runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	for shell, name := range map[string]string{"bash": "dragon-head.bash", "zsh": "_dragon-head", "fish": "dragon-head.fish", "powershell": "dragon-head.ps1"} {
		script, err := exec.Command(built[0].from, "completion", shell).Output()
		if err != nil {
			return nil, fmt.Errorf("making the completions for %s: %w", shell, err)
		}
		scripts = append(scripts, file{name: "completions/" + name, data: script})
	}
	return scripts, nil
}

var legalFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice)([.-](md|txt|mit|bsd|apache.*))?$`)

// thirdPartyNotices joins the licences of all that is linked in, which ask to go with every copy.
func thirdPartyNotices(t target) ([]byte, error) {
	const format = "{{if .Standard}}Go\t{{.Root}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}{{end}}"
	out, err := t.goCommand("list", "-deps", "-f", format, "./cmd/...").Output()
	if err != nil {
		return nil, fmt.Errorf("listing the modules of %s: %w", t, err)
	}
	var notices []byte
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(string(out)))) {
		name, dir, _ := strings.Cut(strings.TrimSpace(line), "\t")
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !legalFile.MatchString(e.Name()) })
		if len(entries) == 0 {
			return nil, fmt.Errorf("%s has no licence file in %s, so it cannot be shipped", name, dir)
		}
		for _, entry := range entries {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			notices = fmt.Appendf(notices, "==== %s: %s\n\n%s\n", name, entry.Name(), text)
		}
	}
	return notices, nil
}
