package egress

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

const maxURLBytes = 8192

var (
	defaultPorts = map[string]int{"http": 80, "https": 443}

	// schemePattern does not take "localhost:3000" for a scheme.
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+-]{0,31}):(?:\D|$)`)

	errTooLong     = refuse(CodeInvalidURL, "the URL is longer than %d bytes; use a shorter one", maxURLBytes)
	errCredentials = refuse(CodeCredentials, "the URL contains a user name or password; remove it and sign in on the page")
)

// Canonical parses an absolute http or https URL of at most 8192 bytes and
// returns it as a browser would request it: the host in lower-case ASCII without
// trailing dots, an IPv4 address in dotted decimal, no default port, and no dot
// segments. The fragment is kept. Any error is a [*Refusal].
func Canonical(raw string) (*url.URL, error) {
	if len(raw) > maxURLBytes {
		return nil, errTooLong
	}
	raw = strings.TrimSpace(raw)
	if m := schemePattern.FindStringSubmatch(raw); m != nil && defaultPorts[strings.ToLower(m[1])] == 0 {
		return nil, refuse(CodeScheme, "%s: URLs cannot be opened; use an http:// or https:// URL", strings.ToLower(m[1]))
	}
	if strings.ContainsFunc(raw, unicode.IsControl) {
		return nil, refuse(CodeInvalidURL, "the URL contains a control character; remove or percent-encode it")
	}

	rest, fragment, _ := strings.Cut(raw, "#")
	rest, query, hasQuery := strings.Cut(rest, "?")
	// Browsers read a backslash as a slash, so it also ends the host.
	scheme, rest, absolute := strings.Cut(strings.ReplaceAll(rest, `\`, "/"), "://")
	authority, path, _ := strings.Cut(rest, "/")
	scheme = strings.ToLower(scheme)
	if !absolute || defaultPorts[scheme] == 0 {
		return nil, refuse(CodeInvalidURL, "the URL is not absolute; write it in full, such as https://example.com/")
	}
	if strings.Contains(authority, "@") {
		return nil, errCredentials
	}
	t, err := parseTarget(scheme, authority)
	if err != nil {
		return nil, refuse(CodeInvalidURL, "the URL %v; write it like https://example.com/", err)
	}

	text := t.String() + escape(removeDotSegments(path), "\"<>^`{|}", true)
	if hasQuery {
		text += "?" + escape(query, `"<>`, false)
	}
	text += "#" + escape(fragment, "\"<>^`{|}#\\", true)
	u, err := url.Parse(text)
	if err != nil {
		return nil, refuse(CodeInvalidURL, "the URL is malformed; percent-encode its special characters")
	}
	if len(u.String()) > maxURLBytes {
		return nil, errTooLong
	}
	return u, nil
}

// removeDotSegments takes a path without its leading slash and returns one with it.
func removeDotSegments(path string) string {
	var kept []string
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		switch strings.ReplaceAll(strings.ToLower(segment), "%2e", ".") {
		case "..":
			kept = kept[:max(0, len(kept)-1)]
		case ".":
		default:
			kept = append(kept, segment)
			continue
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

// escape percent-encodes spaces, non-ASCII bytes, the bytes in also and, if
// asked, each % that starts no escape. Existing escapes stay as they are, which
// net/url does not promise for a part that holds anything it dislikes.
func escape(s, also string, strayPercent bool) string {
	var b strings.Builder
	for i := range len(s) {
		c := s[i]
		if c <= ' ' || c > '~' || strings.IndexByte(also, c) >= 0 || c == '%' && strayPercent && !startsWithHexByte(s[i+1:]) {
			fmt.Fprintf(&b, "%%%02X", c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}

func startsWithHexByte(s string) bool {
	if len(s) < 2 {
		return false
	}
	_, err := strconv.ParseUint(s[:2], 16, 8)
	return err == nil
}
