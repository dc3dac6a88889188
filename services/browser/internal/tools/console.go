package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// A stored value is taken for a token from this length on. A shorter one is more often a name or a setting.
const minStoredToken = 16

// learnCredentials has the tokens in the session's headers, cookies and storage masked, since a page that logs one seldom names it.
func (c call) learnCredentials(exchanges []driver.Exchange, r *reader.Reader) {
	for _, x := range exchanges {
		for _, raw := range []json.RawMessage{x.RequestHeaders, x.ResponseHeaders} {
			for name, value := range headersOf(raw) {
				c.Filter.Learn(name, value)
			}
		}
	}
	// A browser that cannot give these cannot give the diagnostic either.
	cookies, _ := c.Tabs().Cookies(c.Context())
	for _, cookie := range cookies {
		if len(cookie.Value) >= minStoredToken {
			c.Filter.Learn("cookie", cookie.Value)
		}
	}
	if r == nil {
		return
	}
	stored, _ := r.Storage(c.Context())
	for _, item := range stored.Items {
		if item.Value != nil && len(*item.Value) >= minStoredToken {
			c.Filter.Learn(item.Key, *item.Value)
		}
	}
}

func headersOf(raw json.RawMessage) (headers map[string]string) {
	_ = json.Unmarshal(raw, &headers) // none were kept
	return headers
}

func (c call) console() (items []result.Object, err error) {
	r, err := c.tab()
	if err != nil {
		return nil, err
	}
	// Reading the page tells the masker of its passwords.
	if _, err := r.Read(c.Context(), false); err != nil {
		return nil, err
	}
	messages, err := r.Tab.Console(c.Context())
	if err != nil {
		return nil, err
	}
	exchanges := c.Tabs().Exchanges()
	c.learnCredentials(exchanges, r)
	// Chromium may complain of a person's request after they have left.
	theirs := map[string]bool{}
	for _, x := range exchanges {
		theirs[x.URL] = x.Type != "document" && x.Type != "script" && c.ofTakeover(x)
	}
	for _, m := range messages {
		if err := c.Context().Err(); err != nil {
			return nil, err
		} else if c.DrivenDuring(m.Time, m.Time) || theirs[m.URL] {
			continue
		}
		item := result.Object{}.With("level", m.Level).With("text", result.Clean{Value: view.Clip(c.messageText(m, c.drivenSince(m.Time)), maxDiagnostic)})
		if strings.HasPrefix(m.URL, "http") {
			item = item.With("url", result.Clean{Value: view.Clip(c.Filter.URL(m.URL), maxShort)})
		}
		if m.Line > 0 {
			item = item.With("line", m.Line)
		}
		items = append(items, item)
	}
	return items, nil
}

// label is an argument that may name the next, as in console.log("token", token).
var label = regexp.MustCompile(`^[A-Za-z][A-Za-z_-]{0,39}$`)

// messageText is masked. An object is read as it is now, so it stays closed if a person has had the page since it was logged.
func (c call) messageText(m driver.Message, closed bool) string {
	var words []string
	for i, part := range m.Parts {
		if i > 0 && part.Members == nil && label.MatchString(m.Parts[i-1].Text) && view.Credential(m.Parts[i-1].Text) {
			words = append(words, view.Withheld)
			continue
		}
		if part.Members == nil || closed {
			words = append(words, part.Text)
			continue
		}
		var members []string
		for _, member := range part.Members {
			members = append(members, fmt.Sprintf("%s: %s", member.Name, c.Filter.Named(member.Name, member.Value)))
		}
		if len(members) == driver.MaxMembers {
			members = append(members, "…")
		}
		words = append(words, "{"+strings.Join(members, ", ")+"}")
	}
	return c.Filter.Diagnostic(strings.TrimSpace(strings.Join(words, " ")))
}

func (c call) network(withHeaders bool) (items []result.Object) {
	exchanges := c.Tabs().Exchanges()
	c.learnCredentials(exchanges, nil)
	exchanges = slices.DeleteFunc(exchanges, c.ofTakeover)
	several := slices.ContainsFunc(exchanges, func(x driver.Exchange) bool { return x.Tab != exchanges[0].Tab })
	for _, x := range exchanges {
		item := result.Object{}.With("method", c.short(x.Method)).With("url", result.Clean{Value: view.Clip(c.Filter.URL(x.URL), maxShort)}).With("type", x.Type)
		if x.Status != 0 {
			item = item.With("status", x.Status)
		}
		if item = item.WithText("error", x.Error); x.Heard.IsZero() {
			item = item.With("pending", true)
		}
		if several {
			item = item.With("tab", x.Tab)
		}
		if withHeaders {
			item = item.With("request_headers", c.headers(x.RequestHeaders)).With("response_headers", c.headers(x.ResponseHeaders))
		}
		items = append(items, item)
	}
	return items
}

// ofTakeover reports whether a request was made or answered while a person drove. Even its path may hold what they typed.
func (c call) ofTakeover(x driver.Exchange) bool {
	return c.DrivenDuring(x.Began, cmp.Or(x.Heard, x.Began))
}

func (c call) headers(raw json.RawMessage) result.Object {
	o, headers := result.Object{}, headersOf(raw)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		// The key of a member is not filtered on its way out.
		key := strings.ToLower(view.Clip(c.Filter.Aside(name), maxShort))
		o = o.With(key, result.Clean{Value: view.Clip(c.Filter.Named(name, headers[name]), maxDiagnostic)})
	}
	return o
}
