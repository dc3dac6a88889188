package browser

import (
	"context"
	"log/slog"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/launch"
	"github.com/dragonhead/dragon-head/services/browser/internal/signin"
)

// Login is what a profile can take from a browser that a person operates.
type Login = signin.Login

// LoginWindow opens a window at a URL, and then calls opened. It returns the login when the person closes
// the window, or when the channel that opened has returned is closed.
func LoginWindow(ctx context.Context, cfg *config.Config, log *slog.Logger, url string, opened func() <-chan struct{}) (Login, error) {
	w, err := signin.OpenWindow(ctx, launch.Options{Path: cfg.ChromePath, NoSandbox: cfg.Browser.NoSandbox, Log: log}, url)
	if err != nil {
		return Login{}, err
	}
	defer w.Close()
	return w.Wait(ctx, opened())
}

// LoginFromChrome copies the logins for some URLs from the person's running browser. dir is its user data directory,
// or "" for the usual ones. asking is called when the browser asks for their consent.
func LoginFromChrome(ctx context.Context, dir string, urls []string, asking func(dir string)) (Login, error) {
	return signin.FromChrome(ctx, dir, urls, asking)
}
