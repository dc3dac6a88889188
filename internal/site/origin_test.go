package site

import "testing"

func FuzzParseOrigin(f *testing.F) {
	for given, want := range map[string]string{
		" HTTPS://Login.Example.com:443/in?x#y ": "https://login.example.com", "example.com": "https://example.com",
		"http://localhost:03000": "http://localhost:3000", "https://bücher.example": "https://xn--bcher-kva.example",
		"http://[0:0::1]:80": "http://[::1]", "http://my_host:443": "http://my_host:443",
		"": "", "https://*.example.com": "", "ftp://example.com": "", "https://kim@example.com": "", "https://example.com:70000": "", "a.test,b.test": "",
	} {
		if got, err := ParseOrigin(given); got != want || (err != nil) != (want == "") {
			f.Errorf("%q gave %q, %v", given, got, err)
		}
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		if origin, err := ParseOrigin(given); err == nil {
			if again, _ := ParseOrigin(origin); again != origin {
				t.Errorf("%q gave %q, and that gave %q", given, origin, again)
			}
		}
	})
}
