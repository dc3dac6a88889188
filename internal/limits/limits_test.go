package limits_test

import (
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/pkg/events"
)

var origins = []string{"http://a.test", "http://a.test:81", "https://a.test", "https://b.test"}

var anyLimits = rapid.Custom(func(t *rapid.T) events.Limits {
	l := events.Limits{Mode: rapid.SampledFrom([]events.Mode{"", events.ModeRead, events.ModeWrite}).Draw(t, "mode")}
	if rapid.Bool().Draw(t, "has sites") {
		l.Sites = slices.DeleteFunc(slices.Clone(origins), func(origin string) bool { return rapid.Bool().Draw(t, origin) })
	}
	return l
})

// powers has a bit for reading and a bit for writing on each origin, and on one that no list has.
func powers(l events.Limits) (bits int) {
	for i, origin := range append(slices.Clone(origins), "https://elsewhere.test") {
		if l.Sites != nil && !slices.Contains(l.Sites, origin) {
			continue
		}
		bits |= 1 << (2 * i)
		if l.Mode != events.ModeRead {
			bits |= 2 << (2 * i)
		}
	}
	return bits
}

func TestNarrowingAdmitsExactlyWhatBothAdmit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b, c := anyLimits.Draw(t, "a"), anyLimits.Draw(t, "b"), anyLimits.Draw(t, "c")
		both := limits.Narrow(a, b)
		var logged events.Limits
		if text, err := json.Marshal(both); err != nil || json.Unmarshal(text, &logged) != nil || !logged.Equal(both) {
			t.Fatalf("%+v is logged as %s", both, text)
		}
		if powers(both) != powers(a)&powers(b) || !limits.Within(both, a) || !limits.Within(both, b) {
			t.Fatalf("narrowed to %+v", both)
		}
		if !both.Equal(limits.Narrow(b, a)) || !limits.Narrow(both, c).Equal(limits.Narrow(a, limits.Narrow(b, c))) {
			t.Fatal("the order matters")
		}
		if subset := powers(a)&^powers(b) == 0; powers(a) != 0 && limits.Within(a, b) != subset {
			t.Fatalf("Within is %v, and Beyond %q", !subset, limits.Beyond(a, b))
		}
	})
}

func TestASessionGetsWhatItAskedForUnderItsCeilingOrIsRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		asked, ceiling := anyLimits.Draw(t, "asked"), anyLimits.Draw(t, "ceiling")
		tooMuch := asked.Mode == events.ModeWrite && ceiling.Mode == events.ModeRead ||
			ceiling.Sites != nil && slices.ContainsFunc(asked.Sites, func(origin string) bool { return !slices.Contains(ceiling.Sites, origin) })
		granted, err := limits.Under(asked, ceiling)
		switch want := powers(asked) & powers(ceiling); {
		case (err != nil) != (tooMuch || want == 0), err == nil && powers(granted) != want:
			t.Fatalf("granted %+v, %v", granted, err)
		case tooMuch && !strings.Contains(err.Error(), limits.Describe(ceiling)):
			t.Fatalf("%q does not name the ceiling", err)
		}
	})
}

func TestOnlyASessionWithinAllEarlierLimitsExceedsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, earlier := anyLimits.Draw(t, "limits"), rapid.SliceOfN(anyLimits, 0, 4).Draw(t, "earlier")
		wider := slices.ContainsFunc(earlier, func(other events.Limits) bool { return !limits.Within(l, other) })
		exceeded := limits.Exceeded(l, earlier)
		if limits.Any(exceeded) != wider || limits.Within(l, exceeded) == wider {
			t.Fatalf("it exceeds %+v", exceeded)
		}
		if !limits.Exceeded(l, append(earlier, l)).Equal(exceeded) {
			t.Fatal("a session's own reading would have a person asked again")
		}
	})
}

func FuzzParseSites(f *testing.F) {
	for typed, want := range map[string]string{
		"example.com": "https://example.com", " HTTPS://Example.COM:443/ ": "https://example.com", "example.com.": "https://example.com",
		"example.com:443": "https://example.com", "example.com:80": "http://example.com", "http://example.com:443": "http://example.com:443",
		"localhost:3000/": "http://localhost:3000", "127.0.0.1:3001": "http://127.0.0.1:3001", "[0::1]:3002": "http://[::1]:3002", "app.localhost": "http://app.localhost",
		"https://localhost:3000": "https://localhost:3000", "bücher.example": "https://xn--bcher-kva.example", "wss://example.com": "https://example.com",
		"http://10.0.0.5:8080": "http://10.0.0.5:8080",

		"example.com:8080": "http:// or", "10.0.0.5": "http:// or", "intranet": "http:// or", "*.example.com": "wildcard", "a.test,b.test": "comma",
		"https://example.com/admin": "path", "example.com?x": "path", "http://127.1": "four", "http://0x7f000001": "four",
		"": "expected one", "file:///etc": "expected one", "ftp://example.com": "expected one", "https://kim@example.com": "expected one",
		"example.com:": "expected one", "http://example.com:70000": "expected one", "http://" + strings.Repeat("a.", 200) + "com": "expected one",
	} {
		got, err := limits.ParseSites([]string{typed, typed})
		if err == nil && !slices.Equal(got, []string{want}) || err != nil && !strings.Contains(err.Error(), want) {
			f.Errorf("%q gave %q, %v; want %q", typed, got, err, want)
		}
		f.Add(typed)
	}
	for _, n := range []int{0, limits.MaxSites + 1} {
		if _, err := limits.ParseSites(slices.Repeat([]string{"example.com"}, n)); err == nil {
			f.Errorf("a list of %d was accepted", n)
		}
	}
	f.Fuzz(func(t *testing.T, typed string) {
		got, err := limits.ParseSites([]string{typed})
		if err != nil {
			return
		}
		if again, err := limits.ParseSites(got); err != nil || !slices.Equal(again, got) {
			t.Fatalf("%q gave %q, and that gave %q, %v", typed, got, again, err)
		}
		u, err := url.Parse(got[0])
		if err != nil {
			t.Fatal(err)
		}
		port, err := strconv.Atoi(u.Port())
		if err != nil {
			port = map[string]int{"http": 80, "https": 443}[u.Scheme]
		}
		if origin := limits.OriginOf(&events.Request{URL: got[0] + "/x", Host: u.Hostname(), Port: port}); origin != got[0] {
			t.Fatalf("a request to %q goes to %q", got, origin)
		}
	})
}
