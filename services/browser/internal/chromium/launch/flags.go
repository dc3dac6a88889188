package launch

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/config"
)

// noProxy never resolves, so a default context that has it opens no socket at all.
const noProxy = "no-egress.invalid:1"

// networkFlags leave Chromium no way out but a proxy on 127.0.0.1.
var networkFlags = []string{
	"--proxy-bypass-list=<-loopback>",
	"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	"--disable-quic",
	// The full browser reads only the first of these, the headless shell only the second.
	"--webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
	"--disable-background-networking",
	"--disable-breakpad",
	"--disable-client-side-phishing-detection",
	"--disable-component-update",
	"--disable-domain-reliability",
	"--disable-sync",
	"--metrics-recording-only",
	"--no-pings",
}

// leanFlags leave out what only a person's everyday browser needs.
var leanFlags = []string{
	"--disable-component-extensions-with-background-pages",
	"--disable-default-apps",
	"--disable-dev-shm-usage", // a container's /dev/shm is too small for large pages
	"--disable-extensions",
	"--disable-field-trial-config",
	"--disable-search-engine-choice-screen",
	"--edge-skip-compat-layer-relaunch", // Edge would start again without the pipes
	"--no-default-browser-check",
	"--no-first-run",
	"--no-startup-window",
	"--password-store=basic",
	"--use-mock-keychain",
}

// pageFlags make every page behave like the front tab of a desktop browser.
var pageFlags = []string{
	"--site-per-process", // the headless shell has no site isolation without it
	"--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
	"--disable-back-forward-cache",
	"--disable-background-timer-throttling",
	"--disable-backgrounding-occluded-windows",
	"--disable-hang-monitor",
	"--disable-popup-blocking",
	"--disable-renderer-backgrounding",
	"--disable-smooth-scrolling",
	"--force-color-profile=srgb",
	"--window-size=1280,800",
}

var headlessFlags = []string{"--headless=new", "--disable-gpu", "--hide-scrollbars", "--mute-audio"}

var enabledFeatures = []string{
	// Interception does not see what a page's speculation rules fetch ahead. No feature turns them off, but this leaves no room for one to start.
	"PrefetchSchedulerTesting:kPrefetchSchedulerTestingActiveSetSizeLimitForBase/0/kPrefetchSchedulerTestingActiveSetSizeLimitForBurst/0",
}

var disabledFeatures = []string{
	// Traffic that no page asked for.
	"AutofillServerCommunication", "CertificateTransparencyComponentUpdater", "DialMediaRouteProvider",
	"MediaRouter", "NetworkTimeServiceQuerying", "OptimizationHints", "Prerender2", "Translate",
	// Writes that interception does not see.
	"BackgroundFetch", "NetworkErrorLogging", "Reporting",
	// Loads that differ from the one that was allowed.
	"BackForwardCache", "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades",
	// Delays to input and timers.
	"DeferRendererTasksAfterInput", "IntensiveWakeUpThrottling", "PaintHolding",
	// A new frame and compositor for each page of one site, to which every DevTools setting must be sent again.
	"RenderDocument",
	// Hidden renderers: a spare one, and two for each window.
	"SpareRendererForSitePerProcess", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup",
	// A copy of the app, which macOS keeps if the browser is killed.
	"MacAppCodeSignClone",
}

// arguments returns Chromium's command line, without the profile directory.
func arguments(opts Options) []string {
	if opts.ForPerson {
		return personArguments(opts)
	}
	args := slices.Concat([]string{"--remote-debugging-pipe", "--proxy-server=http://" + cmp.Or(opts.Proxy, noProxy)}, networkFlags, leanFlags, pageFlags)
	if !opts.ShowWindow {
		args = append(args, headlessFlags...)
	}
	if opts.TrustedKey != "" {
		args = append(args, "--ignore-certificate-errors-spki-list="+opts.TrustedKey)
	}
	if opts.Region.Locale != "" {
		args = append(args, "--lang="+opts.Region.Locale, "--accept-lang="+opts.Region.Languages())
	}
	if opts.NoSandbox {
		args = append(args, "--no-sandbox")
	}
	enabled := enabledFeatures
	if opts.PageTools {
		enabled = slices.Concat(enabled, []string{"WebMCP"})
	}
	if runtime.GOOS == "linux" {
		// A process and a hop less. On Linux it has no sandbox of its own; on macOS it has, and on Windows it may.
		enabled = slices.Concat(enabled, []string{"NetworkServiceInProcess2"})
	}
	return append(args, "--enable-features="+strings.Join(enabled, ","), "--disable-features="+strings.Join(disabledFeatures, ","))
}

// regionVariables reach the processes that hold no page, such as a service worker's. They win over inherited ones, which come first.
func regionVariables(region config.Region) (env []string) {
	if region.Locale != "" {
		locale := strings.ReplaceAll(region.Locale, "-", "_")
		env = append(env, "LANGUAGE="+locale, "LC_ALL="+locale+".UTF-8")
	}
	if region.Timezone != "" {
		env = append(env, "TZ="+region.Timezone)
	}
	return env
}

// inherit adds to env those of our variables that are named and set.
func inherit(env []string, names ...string) []string {
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
