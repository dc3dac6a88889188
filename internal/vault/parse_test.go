package vault

import (
	"encoding/base32"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/plainjson"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

func FuzzParseTOTP(f *testing.F) {
	// The seeds and codes are the test vectors of RFC 6238, at 59 s.
	seed := func(size int) string {
		return base32.StdEncoding.EncodeToString([]byte(strings.Repeat("1234567890", 7)[:size]))
	}
	for given, want := range map[string]string{
		seed(20): "287082", " gezd gnbv-gy3t qojq\u00a0gezd gnbv gy3t qojq\r\n": "287082",
		"OTPAUTH://TOTP/100% Shop:kim?issuer=A%20B&amp;Secret=" + seed(20): "287082",
		"otpauth://totp/x?digits=8&algorithm=sha256&secret=" + seed(32):    "46119246",
		"otpauth://totp?digits=8&algorithm=SHA-512&secret=" + seed(64):     "90693936",

		"": "", "234567": "", "0189" + seed(20): "", "otpauth://hotp/x?secret=" + seed(20): "", "otpauth://totp/x": "",
		"otpauth://totp/x?algorithm=SHA3&secret=" + seed(20): "", "otpauth://totp/x?digits=six&secret=" + seed(20): "",
		"otpauth://totp/x?period=0&secret=" + seed(20): "", "otpauth://totp/x?encoder=steam&secret=" + seed(20): "",
	} {
		var code string
		value, params, err := ParseTOTP(given)
		if err == nil {
			code, err = Secret{Value: value, TOTP: params}.Text(time.Unix(59, 0))
		}
		if code != want || err != nil && strings.Contains(err.Error(), "GEZD") {
			f.Errorf("%q gave %q, %v", given, code, err)
		}
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		if value, params, err := ParseTOTP(given); err == nil {
			code, err := Secret{Value: value, TOTP: params}.Text(time.Now())
			same(t, []any{len(code), err}, []any{params.Digits, nil})
		}
	})
}

func TestReadPlaywright(t *testing.T) {
	text, err := os.ReadFile("testdata/storage-state.json")
	testkit.Must(t, err)
	state, notes, err := ReadPlaywright(text, time.Unix(0, 0))
	same(t, []any{state, len(notes), err}, []any{sample, 0, nil})
	state, notes, err = ReadPlaywright([]byte(strings.Replace(string(text), `"origin":`, `"indexedDB": [{}], "origin":`, 1)), time.Unix(5e9, 0))
	same(t, []any{state.Cookies, len(notes), err}, []any{sample.Cookies[1:], 2, nil})

	for change, why := range map[[2]string]string{
		{`"Lax"`, `"Lax",`}:                        "line 11: not valid JSON",
		{`"dark"`, `"da\rk\q"`}:                    "not valid JSON; use the file as Playwright wrote it",
		{`"Lax"`, `"Loose"`}:                       "cookie 1: sameSite",
		{`-1`, `"never"`}:                          `"cookies/0/expires": expected a number`,
		{`4102444800.5`, `4102444800000`}:          "cookie 2: expires",
		{`".example.com"`, `"https://a.test"`}:     "cookie 2: its domain",
		{`"value": "dark",`, ``}:                   "cookie 2: it needs a name and a value",
		{`"https://app.example.com"`, `"ftp://a"`}: "origin 1: expected",
		{`"café \ud800"`, `7`}:                     "localStorage item 1",
		{string(text), `[]`}:                       "expected Playwright's storage state",
		{string(text), `{"cookies": []}`}:          "no unexpired cookie",
	} {
		_, _, err := ReadPlaywright([]byte(strings.Replace(string(text), change[0], change[1], 1)), time.Unix(0, 0))
		failsWith(t, err, why)
	}
}

func FuzzReadPlaywright(f *testing.F) {
	text, err := os.ReadFile("testdata/storage-state.json")
	testkit.Must(f, err)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text []byte) {
		if state, _, err := ReadPlaywright(text, time.Unix(0, 0)); err == nil {
			_, err := plainjson.Marshal(state)
			same(t, []any{err, state.Equal(State{})}, []any{nil, false})
		}
	})
}
