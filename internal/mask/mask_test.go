package mask

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func newMasker(t interface{ Fatal(...any) }, patterns map[string]string) *Masker {
	m, err := New(patterns)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %#v\nwant %#v", got, want)
	}
}

var masked = map[string]string{
	"4111  1111  1111  1111, 4111 - 1111 - 1111 - 1111, DE89  3704  0044  0532  0130  00": "[CARD_1], [CARD_1], [IBAN_1]",
	"4111 1111 1111 1111 123, 4111-1111-1111-1111 or 4111111111111111.":                   "[CARD_1] 123, [CARD_1] or [CARD_1].",
	"qty 2 3782 822463 10005 and 5555\u00a05555\u00a05555\u00a04444":                      "qty 2 [CARD_1] and [CARD_2]",
	"4222222222222 2223003122003222 6011111111111117 30569309025904":                      "[CARD_1] [CARD_2] [CARD_3] [CARD_4]",
	"<Ann.O'Neil+x@Example.co.uk>, 'ann.o'neil+x@example.co.uk'.":                         "<[EMAIL_1]>, '[EMAIL_1]'.",
	"to=a%40b.io&cc=hi%20a@b.io 連絡はjosé@b.ioまで":                                           "to=[EMAIL_1]&cc=hi%20[EMAIL_1] 連絡は[EMAIL_2]まで",
	"(415) 555-2671, 415.555.2671, 1-415-555-2671, +1 415 555 2671 24h":                   "[PHONE_1], [PHONE_1], [PHONE_1], [PHONE_1] 24h",
	"+44 (0)20 7946 0958; tel:+4930901820; +33.1.42.68.53.00":                             "[PHONE_1]; tel:[PHONE_2]; [PHONE_3]",
	"DE89 3704 0044 0532 0130 00 BIC de89370400440532013000":                              "[IBAN_1] BIC [IBAN_1]",
	"GB82 WEST 1234 5698 7654 32, SSN 078-05-1120.":                                       "[IBAN_1], SSN [SSN_1].",
	"key sk-" + strings.Repeat("aB3", 9) + ".":                                            "key [SECRET_1].",
	"AKIA" + strings.Repeat("Q7", 8):                                                      "[SECRET_1]",
	"Bearer eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln. Next":                                    "Bearer [SECRET_1]. Next",
	"-----BEGIN EC PRIVATE KEY-----\n" + strings.Repeat("QUJD", 16) + "\n-----END":        "-----[SECRET_1]-----END",
	"staff E-123456 \xff": "staff [STAFF_1] \uFFFD",
}

var staff = map[string]string{"staff": `E-\d{6}`}

func TestText(t *testing.T) {
	for in, want := range masked {
		equal(t, newMasker(t, staff).Text(in, ""), want)
	}
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	m := newMasker(t, nil)
	for _, s := range []string{
		"Order 112-4567890-1234567, #4111111111111112", "2026-12-25T17:22:40+01:00 12/25/2026 25.12.2026",
		"$1,234.50 1.234,50 € +12 345 678,90 +12345678.90 100 200 3000", "ISBN 978-0-306-40615-7 9780306406157", "0.4111111111111111",
		"192.168.100.1000 v1.234.567.8901", "logo@2x.png react@18.2.0 @handle a@b", "4006381333931", "DE89 3704 0044 0532 0130 01",
		"sk-telecom-reports-third-quarter-2025 task-" + strings.Repeat("aB3", 9), "550e8400-e29b-41d4-a716-446655440000", "100% [12 link] [EMAIL_9]",
	} {
		equal(t, m.Text(s, ""), s)
	}
	for i := range 100 { // one in ten passes the Luhn test
		s := fmt.Sprintf("17900000000%02d 202612251722%02d 17900000000000%02d", i, i, i)
		equal(t, m.Text(s, ""), s)
	}
}

func TestKnownSecretInEveryEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[g-z][a-zA-Z0-9 é😀<>&"'\\/%+?~]{3,400}[g-z]`).Draw(t, "secret")
		m := newMasker(t, nil)
		m.Secret(secret, "")
		quoted, _ := json.Marshal(secret)
		for _, form := range []string{secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret), string(quoted[1 : len(quoted)-1])} {
			if got := m.Text("1"+form+"2", ""); !strings.HasPrefix(got, "1[SECRET_") && !strings.HasPrefix(got, "[SECRET_") || len(got) > len("1[SECRET_9]2") {
				t.Fatalf("%q became %q", form, got)
			}
		}
		for _, enc := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			form := enc.EncodeToString([]byte(strings.Repeat(":", rapid.IntRange(0, 2).Draw(t, "lead")) + secret))
			if got := m.Text(form, ""); !strings.HasSuffix(got, "]") || len(got) > len("Oj[SECRET_9]") {
				t.Fatalf("%q became %q", form, got)
			}
		}
	})
}

func TestSecret(t *testing.T) {
	m := newMasker(t, nil)
	equal(t, []any{m.Secret("abc", ""), m.Text("abc", "")}, []any{"[SECRET_1]", "abc"})
	equal(t, m.Text("hunter2@b.io", ""), "[EMAIL_1]")
	equal(t, []any{m.Secret("hunter2", ""), m.Secret("hunter2", "")}, []any{"[SECRET_2]", "[SECRET_2]"})
	equal(t, m.Reveal("[EMAIL_1] "+m.Text("hunter2@b.io hunter2 x@b.io", "")), "[EMAIL_1] [SECRET_3] [SECRET_2] x@b.io")
	equal(t, m.Spans("é hunter2 [EMAIL_1] a@b.io"), [][2]int{{3, 10}, {21, 27}})

	m.Secret("SECRET", "")
	m.Secret("x[CARD_1]y", "")
	equal(t, m.Text("[SECRET_2] x[CARD_1]y", ""), "[SECRET_2] [SECRET_5]")
}

func TestURL(t *testing.T) {
	for in, want := range map[string]string{
		"https://ann:p%40ss@a.test/x?q=1":                      "https://[SECRET_1]@a.test/x?q=1",
		"https://a.test/?api_key=a;b&code=US#access_token=xyz": "https://a.test/?api_key=[SECRET_1]&code=US#access_token=[SECRET_2]",
		"/cb;jsessionid=1?a=b&code=0123456789abcdef&token=":    "/cb;jsessionid=[SECRET_1]&code=[SECRET_2]&token=",
		"https://a.test/#/in?password=x":                       "https://a.test/#/in?password=[SECRET_1]",
		"/u/a%40b.io?n=4111+1111+1111+1111&t=%2B49+30+901820":  "/u/[EMAIL_1]?n=[CARD_1]&t=[PHONE_1]",
		"https://a.test/100%?author=a+b&postcard=1":            "https://a.test/100%?author=a+b&postcard=1",
	} {
		m := newMasker(t, nil)
		equal(t, m.URL(in, ""), want)
		equal(t, m.URL(want, ""), want)
	}
}

func TestField(t *testing.T) {
	m := newMasker(t, nil)
	for name := range strings.FieldsSeq("password1 user[passwd] csrfmiddlewaretoken X-APIKey cardNumber cc-csc CVV2 Authorization client_secret pass") {
		equal(t, name+m.Field(name, "123", ""), name+"[SECRET_1]")
	}
	for name := range strings.FieldsSeq("postcard author secretary max_tokens boarding_pass shipping amount card_title") {
		equal(t, name+m.Field(name, "123", ""), name+"123")
	}
	equal(t, m.Field("card_number", "4111 1111 1111 1111", ""), "[CARD_1]")
	equal(t, m.Field("password", "[SECRET_1]", ""), "[SECRET_1]")
	m.Field("cvv", "2026", "")
	m.Field("token", "undefined", "")
	m.Field("Authorization", "Bearer f00dfeed77", "")
	equal(t, m.Text("123 2026 undefined f00dfeed77", ""), "123 2026 undefined [SECRET_5]")
}

func TestExpand(t *testing.T) {
	m := newMasker(t, nil)
	m.Text("a@b.io 4111111111111111", "one.test")
	m.Text("A@B.io", "two.test")
	plain, used, err := m.Expand("[note] [EMAIL_1] 9[CARD_1] [EMAIL_1] [TODO_1]")
	equal(t, []any{plain, used, err}, []any{"[note] a@b.io 94111111111111111 a@b.io [TODO_1]",
		[]Source{{"email", []string{"one.test", "two.test"}}, {"card", []string{"one.test"}}}, nil})
	equal(t, m.Text("94111111111111111", ""), "9[CARD_1]")
	for _, s := range []string{"[EMAIL_2]", "[SECRET]"} {
		if _, _, err := m.Expand(s); err == nil {
			t.Errorf("%s was expanded", s)
		}
	}
}

func TestLimitsNeverLeak(t *testing.T) {
	m := newMasker(t, nil)
	for i := range maxValues {
		m.Text(fmt.Sprintf("u%d@b.io", i), "")
	}
	equal(t, m.Text("new@b.io u0@b.io", ""), "[EMAIL] [EMAIL_1]")
	for i := range maxSearched {
		m.Field("token", fmt.Sprintf("%08dtok", i), "")
	}
	equal(t, m.Secret("hunter2", "")+m.Text(" is hunter2", ""), "[SECRET] is [SECRET]")
	for i := range maxSearched {
		m.Secret(fmt.Sprintf("%08dpw", i), "")
	}
	equal(t, m.Text("anything", ""), "[SECRET]")
}

func TestBadPatterns(t *testing.T) {
	for name, expr := range map[string]string{"a b": "x", "id_1": "x", "open": "(", "empty": "x*"} {
		if _, err := New(map[string]string{name: expr}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	m := newMasker(t, nil)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			secret := fmt.Sprint("password", i)
			equal(t, m.Secret(secret, "s")+" [EMAIL_1]", m.Text(secret+" a@b.io", "s"))
		})
	}
	wg.Wait()
}

func checkInvariants(t interface{ Fatal(...any) }, s string) {
	m := newMasker(t, staff)
	m.Secret("hunter2", "")
	once := m.Text(s, "")
	if twice := m.Text(once, ""); twice != once || !utf8.ValidString(once) || strings.Contains(once, "hunter2") {
		t.Fatal(fmt.Sprintf("%q\n once %q\ntwice %q", s, once, twice))
	}
	if u := m.URL(s, ""); !utf8.ValidString(u) || strings.Contains(u, "hunter2") {
		t.Fatal(fmt.Sprintf("URL(%q) = %q", s, u))
	}
	last := 0
	for _, sp := range m.Spans(s) {
		if sp[0] < last || sp[1] <= sp[0] || sp[1] > len(s) {
			t.Fatal(fmt.Sprintf("Spans(%q) = %v", s, m.Spans(s)))
		}
		last = sp[1]
	}
}

func TestInvariants(t *testing.T) {
	pieces := append(strings.Fields("hunter2 4111111111111111 4111 a@b.io %40 %20 + - . [ ] [EMAIL_1] 415-555-2671 078-05-1120 E-123456 é x 1 ?token= &"), " ")
	rapid.Check(t, func(t *rapid.T) {
		checkInvariants(t, strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), ""))
	})
}

func FuzzText(f *testing.F) {
	for in := range masked {
		f.Add(in)
	}
	f.Add(`https://u:hunter%32@h/?token=1;a#\u0068unter2&amp;aHVudGVyMg==`)
	f.Fuzz(func(t *testing.T, s string) { checkInvariants(t, s) })
}

// BenchmarkText masks 100 KB, with ten known secrets.
func BenchmarkText(b *testing.B) {
	prose := "[12 link Shipping & returns] Orders placed before 17:00 on 2026-12-25 are sent the same day, at 20% off $1,234.50 (see section 4).\n"
	for name, unit := range map[string]string{
		"prose": prose, "page": strings.Repeat(prose, 15) + "ann@example.com +44 20 7946 0958\n", "emails": "ann@example.com ",
		"digits": "4111 ", "keys": "eyJ-sk-", "ats": "a.b@", "escapes": "%41", "brackets": "[A",
	} {
		b.Run(name, func(b *testing.B) {
			m := newMasker(b, nil)
			for i := range 10 {
				m.Secret(fmt.Sprint(i, "correct horse"), "")
			}
			page := strings.Repeat(unit, 100_000/len(unit))
			b.SetBytes(int64(len(page)))
			for b.Loop() {
				m.Text(page, "a.test")
			}
		})
	}
}
