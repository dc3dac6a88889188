package browser

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/egress"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/trust"
)

// Check finds the Chromium that a worker would run, and returns its version and path.
func Check(ctx context.Context, cfg *config.Config) (string, error) {
	path, err := launch.Find(cfg.ChromePath, cfg.Browser.ShowWindow)
	if err != nil {
		return "", err
	}
	version, err := launch.Version(ctx, path)
	if launch.IsApp(path) && !cfg.Browser.ShowWindow {
		path += "\n  While a session is open, macOS may hand this app your Dock clicks and links. `npx playwright install --only-shell chromium` installs a browser that takes none."
	}
	return version + " at " + path, err
}

// CheckCertificates reads the certificates that a worker would trust.
func CheckCertificates(cfg *config.Config) error {
	_, err := trust.New(cfg.Navigation.TrustedCertificates)
	return err
}

// newGuard returns the network guard of the settings, which also keeps pages from the listeners.
func newGuard(cfg *config.Config, listeners []string) (*egress.Guard, error) {
	certificates, err := trust.New(cfg.Navigation.TrustedCertificates)
	if err != nil {
		return nil, err
	}
	guard, err := egress.NewGuard(egress.Config{
		AllowPrivate: cfg.Navigation.AllowPrivateNetwork, AllowedOrigins: cfg.Navigation.AllowedOrigins, BlockedOrigins: cfg.Navigation.BlockedOrigins,
		OwnAddrs: slices.DeleteFunc(append(ownAddrs(cfg), listeners...), func(addr string) bool { return addr == "" }),
		Upstream: cfg.Navigation.UpstreamProxy, Users: launch.Users(), Trust: certificates,
	})
	if err != nil {
		return nil, fmt.Errorf("[navigation]: %w", err)
	}
	return guard, nil
}

// ownAddrs lists the addresses of our own that no page may reach.
func ownAddrs(cfg *config.Config) []string {
	var addrs []string
	for _, addr := range []string{cfg.Console.Addr, cfg.HTTP.Addr, cfg.Serve.HealthAddr} {
		if !strings.HasSuffix(addr, ":0") { // any free port, which only its listener knows
			addrs = append(addrs, addr)
		}
	}
	// http.url is left out: it always needs a token, and its address may be a proxy's that other sites share.
	if u, err := url.Parse(cfg.Console.URL); err == nil && u.Hostname() != "" {
		addrs = append(addrs, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
	}
	if cfg.HITLBridge.Enabled {
		addrs = append(addrs, cfg.HITLBridge.BindAddr)
	}
	for server := range strings.SplitSeq(cfg.NATSURL, ",") {
		server = strings.TrimSpace(server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		if u, err := url.Parse(server); err == nil && u.Hostname() != "" {
			addrs = append(addrs, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "4222")))
		}
	}
	return addrs
}
