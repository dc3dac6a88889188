package view_test

import (
	"strings"
	"testing"
	"unicode/utf8"
)

var printed = map[string]string{
	`{"access_token":"a \" b","n":1}`:           `{"access_token":[SECRET],"n":1}`,
	`"{\"password\":\"a b\",\"n\":1}"`:          `"{\"password\":[SECRET],\"n\":1}"`,
	"Cookie: a=1; b=2\nAccept: text/html":       "Cookie: [SECRET]\nAccept: text/html",
	`Authorization: Digest user="a", nonce="b"`: "Authorization: [SECRET]",
	"apiKey = abc, author: Austen":              "apiKey = [SECRET], author: Austen",
	"sent Bearer abcdefgh.ijk":                  "sent Bearer [SECRET]",
	"at https://kim:pw@example.com/a?page=2":    "at https://[SECRET]/a?page=2",
	"ws://kim:pw@localhost:80/":                 "ws://[SECRET_1]@localhost:80/",
	strings.Repeat("x", 20_000):                 "(too long to show)",
}

func TestCredentialsAreKnownByTheirNames(t *testing.T) {
	for text, want := range printed {
		if got := filter(t).Diagnostic(text); got != want {
			t.Errorf("%.80s gives %.80s, want %s", text, got, want)
		}
	}
}

func FuzzDiagnostic(f *testing.F) {
	for text := range printed {
		f.Add(text[:min(len(text), 100)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := filter(t).Diagnostic("token=canary " + text)
		if !utf8.ValidString(got) || strings.HasPrefix(got, "token=canary") {
			t.Errorf("%q gives %q", text, got)
		}
	})
}
