package signin

import (
	"net/url"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func FuzzEndpoint(f *testing.F) {
	for text, want := range map[string]string{
		"9222\n/devtools/browser/1e-d1": "ws://127.0.0.1:9222/devtools/browser/1e-d1", "1\r\n/devtools/browser\r\n": "ws://127.0.0.1:1/devtools/browser",
		"": "", "9222": "", "0\n/devtools/browser": "", "65536\n/devtools/browser": "", "9222\n@example.com/devtools/browser": "", "9222\n/devtools/page/1": "",
	} {
		if got, ok := endpoint([]byte(text)); ok != (want != "") || ok && got != want {
			f.Errorf("%q gave %q, %t", text, got, ok)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if address, ok := endpoint([]byte(text)); ok {
			if u, err := url.Parse(address); err != nil || u.Hostname() != "127.0.0.1" {
				t.Errorf("%q gave %q", text, address)
			}
		}
	})
}
