package launch

import (
	"errors"
	"os"
	"runtime"
	"slices"
)

// personFlags leave a browser as a person knows it. They lack --enable-automation, --disable-extensions, --password-store and
// --use-mock-keychain, each of which turns off a password manager or the system's passkeys.
var personFlags = []string{
	"--remote-debugging-pipe",
	"--no-startup-window", // with the pipe, it also keeps the browser running once its last window has closed
	"--no-first-run",
	"--no-default-browser-check",
	"--disable-search-engine-choice-screen",
	"--edge-skip-compat-layer-relaunch",
	"--disable-features=MacAppCodeSignClone",
	// The pipe alone has pages told that a program drives the browser, and some then refuse a sign-in.
	"--disable-blink-features=AutomationControlled",
}

func personArguments(opts Options) []string {
	args := slices.Clone(personFlags)
	if opts.NoSandbox {
		args = append(args, "--no-sandbox")
	}
	return args
}

// personVariables lead a browser to the desktop's keyring, input methods and proxy, and to the person's own certificates.
func personVariables() []string {
	env := inherit(nil, "DBUS_SESSION_BUS_ADDRESS", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "DESKTOP_SESSION", "KDE_SESSION_VERSION", "GTK_IM_MODULE", "XMODIFIERS",
		"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
	if os.Geteuid() == 0 {
		return env // the browser runs as nobody, who cannot use root's home
	}
	return inherit(env, "HOME")
}

func checkDisplay() error {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "" {
		return nil
	}
	return errors.New("there is no display for a window: neither DISPLAY nor WAYLAND_DISPLAY is set. Run this on a desktop, or sign in by a takeover in `dragon-head console`")
}
