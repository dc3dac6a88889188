package vault

import (
	"cmp"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pquerna/otp"
	"github.com/pquerna/otp/totp"
)

// minSeedLength is 80 bits in base32, the least that sites hand out. It also keeps a code from being taken for a seed.
const minSeedLength = 16

// TOTP is the parameters of RFC 6238.
type TOTP struct {
	Algorithm string `json:"algorithm"`
	Digits    int    `json:"digits"`
	Period    int    `json:"period"` // seconds
}

var algorithms = map[string]otp.Algorithm{"SHA1": otp.AlgorithmSHA1, "SHA256": otp.AlgorithmSHA256, "SHA512": otp.AlgorithmSHA512}

// ParseTOTP reads an otpauth:// URI, or a base32 seed in any letter case and grouping.
func ParseTOTP(text string) (seed string, t *TOTP, err error) {
	t = &TOTP{"SHA1", 6, 30}
	seed = strings.TrimSpace(text)
	if strings.Contains(seed, ":") {
		if seed, err = t.readURI(seed); err != nil {
			return "", nil, err
		}
	}
	seed = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '-' || r == '=' {
			return -1
		}
		return unicode.ToUpper(r)
	}, seed)
	if _, err := t.code(seed, time.Now()); err != nil || len(seed) < minSeedLength {
		return "", nil, errors.New("not a TOTP seed: expected the site's set-up key, 16 or more of A to Z and 2 to 7, or its otpauth:// URI")
	}
	return seed, t, nil
}

// readURI is stricter than the library's reader, which puts a default in place of whatever it cannot read, and so would give wrong codes.
func (t *TOTP) readURI(uri string) (seed string, err error) {
	address, rawQuery, _ := strings.Cut(uri, "?")
	query, err := url.ParseQuery(strings.ToUpper(strings.ReplaceAll(rawQuery, "&amp;", "&")))
	address = strings.ToLower(address) + "/"
	if err != nil || !strings.HasPrefix(address, "otpauth://totp/") || query.Has("ENCODER") {
		return "", errors.New("expected a URI like otpauth://totp/LABEL?secret=SEED; no other kind of code is supported")
	}
	t.Algorithm = strings.ReplaceAll(cmp.Or(query.Get("ALGORITHM"), t.Algorithm), "-", "")
	if _, known := algorithms[t.Algorithm]; !known {
		return "", errors.New("the URI's algorithm must be SHA1, SHA256 or SHA512")
	}
	if t.Digits, err = strconv.Atoi(cmp.Or(query.Get("DIGITS"), "6")); err != nil || t.Digits < 6 || t.Digits > 8 {
		return "", errors.New("the URI's digits must be 6, 7 or 8")
	}
	if t.Period, err = strconv.Atoi(cmp.Or(query.Get("PERIOD"), "30")); err != nil || t.Period < 1 || t.Period > 3600 {
		return "", errors.New("the URI's period must be 1 to 3600 seconds")
	}
	return query.Get("SECRET"), nil
}

func (t *TOTP) code(seed string, now time.Time) (string, error) {
	return totp.GenerateCodeCustom(seed, now, totp.ValidateOpts{Period: uint(t.Period), Digits: otp.Digits(t.Digits), Algorithm: algorithms[t.Algorithm]})
}
