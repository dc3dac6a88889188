//go:build unix

package launch

import (
	"os"
	"os/exec"
	"syscall"
)

// startGroup starts cmd in a process group of its own, with the DevTools pipes on descriptors 3 and 4.
func startGroup(cmd *exec.Cmd, who account, commands, replies *os.File) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: who}
	cmd.ExtraFiles = []*os.File{commands, replies}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, nil
}

// environment returns the few variables that Chromium needs. The rest of ours
// may hold secrets, and Chromium runs other people's code.
func environment(home string, window bool) []string {
	env := []string{"HOME=" + home, "TMPDIR=" + home}
	inherited := []string{"PATH", "LD_LIBRARY_PATH", "LANG", "LANGUAGE", "LC_ALL", "TZ", "FONTCONFIG_FILE", "FONTCONFIG_PATH", "CHROME_DEVEL_SANDBOX"}
	if window {
		inherited = append(inherited, "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "XDG_SESSION_TYPE")
		// X11's default, which moving HOME would hide. An inherited value comes later and wins.
		env = append(env, "XAUTHORITY="+os.Getenv("HOME")+"/.Xauthority")
	}
	return inherit(env, inherited...)
}
