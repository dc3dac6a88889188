package site_test

import (
	"testing"

	"github.com/dragonhead/dragon-head/internal/site"
)

func TestOf(t *testing.T) {
	for url, want := range map[string]string{
		"https://pay.Shop.co.uk./100%?a=b":   "shop.co.uk",
		"https://[SECRET_1]@a.example.com/":  "example.com",
		"https://ana.github.io/":             "ana.github.io",
		"http://127.0.0.1:8080/":             "127.0.0.1",
		"http://[::1]:80/":                   "::1",
		"http://localhost/":                  "localhost",
		"about:blank":                        "",
		"data:text/html,https://example.com": "",
	} {
		if got := site.Of(url); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}
