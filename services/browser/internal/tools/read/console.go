package read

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
func (v Viewer) learnCredentials(exchanges []driver.Exchange, r *reader.Reader) {
	for _, x := range exchanges {
		for _, raw := range []json.RawMessage{x.RequestHeaders, x.ResponseHeaders} {
			for name, value := range headersOf(raw) {
				v.call.Filter.Learn(name, value)
			}
		}
	}
	// A browser that cannot give these cannot give the diagnostic either.
	cookies, _ := v.call.Tabs.Cookies(v.call.Context())
	for _, cookie := range cookies {
		if len(cookie.Value) >= minStoredToken {
			v.call.Filter.Learn("cookie", cookie.Value)
		}
	}
	if r == nil {
		return
	}
	stored, _ := r.Storage(v.call.Context())
	for _, item := range stored.Items {
		if item.Value != nil && len(*item.Value) >= minStoredToken {
			v.call.Filter.Learn(item.Key, *item.Value)
		}
	}
}

func headersOf(raw json.RawMessage) (headers map[string]string) {
	_ = json.Unmarshal(raw, &headers) // none were kept
	return headers
}

func (v Viewer) console() (items []result.Object, err error) {
	r, err := v.Tab()
	if err != nil {
		return nil, err
	}
	// Reading the page tells the masker of its passwords.
	if _, err := r.Read(v.call.Context(), false); err != nil {
		return nil, err
	}
	messages, err := r.Tab.Console(v.call.Context())
	if err != nil {
		return nil, err
	}
	exchanges := v.call.Tabs.Exchanges()
	v.learnCredentials(exchanges, r)
	// Chromium may complain of a person's request after they have left.
	theirs := map[string]bool{}
	for _, x := range exchanges {
		theirs[x.URL] = x.Type != "document" && x.Type != "script" && v.ofTakeover(x)
	}
	for _, m := range messages {
		if err := v.call.Context().Err(); err != nil {
			return nil, err
		} else if v.call.Takeover.During(m.Time, m.Time) || theirs[m.URL] {
			continue
		}
		item := result.Object{}.With("level", m.Level).With("text", result.Clean{Value: view.Clip(v.messageText(m, v.drivenSince(m.Time)), maxDiagnostic)})
		if strings.HasPrefix(m.URL, "http") {
			item = item.With("url", result.Clean{Value: view.Clip(v.call.Filter.URL(m.URL), MaxShort)})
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
func (v Viewer) messageText(m driver.Message, closed bool) string {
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
			members = append(members, fmt.Sprintf("%s: %s", member.Name, v.call.Filter.Named(member.Name, member.Value)))
		}
		if len(members) == driver.MaxMembers {
			members = append(members, "…")
		}
		words = append(words, "{"+strings.Join(members, ", ")+"}")
	}
	return v.call.Filter.Diagnostic(strings.TrimSpace(strings.Join(words, " ")))
}

func (v Viewer) network(withHeaders bool) (items []result.Object) {
	exchanges := v.call.Tabs.Exchanges()
	v.learnCredentials(exchanges, nil)
	exchanges = slices.DeleteFunc(exchanges, v.ofTakeover)
	several := slices.ContainsFunc(exchanges, func(x driver.Exchange) bool { return x.Tab != exchanges[0].Tab })
	for _, x := range exchanges {
		item := result.Object{}.With("method", v.Short(x.Method)).With("url", result.Clean{Value: view.Clip(v.call.Filter.URL(x.URL), MaxShort)}).With("type", x.Type)
		if x.Status != 0 {
			item = item.With("status", x.Status)
		}
		item = item.WithText("error", x.Error)
		if x.Heard.IsZero() {
			item = item.With("pending", true)
		}
		if several {
			item = item.With("tab", x.Tab)
		}
		if withHeaders {
			item = item.With("request_headers", v.headers(x.RequestHeaders)).With("response_headers", v.headers(x.ResponseHeaders))
		}
		items = append(items, item)
	}
	return items
}

// ofTakeover reports whether a request was made or answered while a person drove. Even its path may hold what they typed.
func (v Viewer) ofTakeover(x driver.Exchange) bool {
	return v.call.Takeover.During(x.Began, cmp.Or(x.Heard, x.Began))
}

func (v Viewer) headers(raw json.RawMessage) result.Object {
	o, headers := result.Object{}, headersOf(raw)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		// The key of a member is not filtered on its way out.
		key := strings.ToLower(view.Clip(v.call.Filter.Aside(name), MaxShort))
		o = o.With(key, result.Clean{Value: view.Clip(v.call.Filter.Named(name, headers[name]), maxDiagnostic)})
	}
	return o
}
