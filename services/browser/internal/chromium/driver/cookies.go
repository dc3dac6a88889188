package driver

import (
	"context"

	"github.com/dragonhead/dragon-head/internal/vault"
)

// Cookies returns the context's cookies, less those of a sandboxed page, which no later page could be sent.
func (c *Context) Cookies(ctx context.Context) ([]vault.Cookie, error) {
	var answer struct {
		Cookies []struct {
			vault.Cookie
			Opaque bool `json:"partitionKeyOpaque"`
		} `json:"cookies"`
	}
	if err := c.browser.root.Call(ctx, "Storage.getCookies", map[string]any{"browserContextId": c.id}, &answer); err != nil {
		return nil, err
	}
	var cookies []vault.Cookie
	for _, cookie := range answer.Cookies {
		cookie.Expires = max(cookie.Expires, 0)
		if !cookie.Opaque {
			cookies = append(cookies, cookie.Cookie)
		}
	}
	return cookies, nil
}

// SetCookies adds cookies to the context. If one is malformed, it adds none.
func (c *Context) SetCookies(ctx context.Context, cookies []vault.Cookie) error {
	if len(cookies) == 0 {
		return nil
	}
	return c.browser.root.Call(ctx, "Storage.setCookies", map[string]any{"browserContextId": c.id, "cookies": cookies}, nil)
}
