package driver

import (
	"context"

	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

// Cookies returns the context's cookies.
func (c *Context) Cookies(ctx context.Context) ([]vault.Cookie, error) {
	return sitedata.Cookies(ctx, c.browser.root, "Storage.getCookies", map[string]any{"browserContextId": c.id})
}

// SetCookies adds cookies to the context. If one is malformed, it adds none.
func (c *Context) SetCookies(ctx context.Context, cookies []vault.Cookie) error {
	if len(cookies) == 0 {
		return nil
	}
	return c.browser.root.Call(ctx, "Storage.setCookies", map[string]any{"browserContextId": c.id, "cookies": cookies}, nil)
}
