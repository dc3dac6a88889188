package e2e

import (
	"encoding/base64"
	"net/url"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// logged is the whole log and all that the server has printed.
func (v browsing) logged() string {
	v.T.Helper()
	log := v.Run("audit", "export")
	if !strings.Contains(log, "call.completed") {
		v.T.Fatalf("the export has no results: %.500s", log)
	}
	return log + v.Log()
}

func lacks(t *testing.T, where, text string, values ...string) {
	t.Helper()
	if len(values) == 0 || len(where) > 500 {
		t.Fatal("lacks takes a few words on the place, then the text, then the values")
	}
	for _, value := range values {
		if i := strings.Index(text, value); i >= 0 {
			t.Errorf("%s has %q: …%.300s", where, value, text[max(0, i-150):])
		}
	}
}

func TestPersonalDataIsMaskedAndOrdinaryNumbersAreNot(t *testing.T) {
	t.Parallel()
	masked := map[string]string{
		"CARD": "4111 1111 1111 1111", "EMAIL": "kim@example.com", "PHONE": "+44 20 7946 0958", "IBAN": "DE89 3704 0044 0532 0130 00",
		"SSN": "078-05-1120", "SECRET": "ghp_" + strings.Repeat("a1B2", 9), "STAFF": "EMP-204817",
	}
	const readable = "Order 4111111111111112 of 2026-03-14 for $1,234.56"
	page := "<p>" + readable
	for _, value := range masked {
		page += `<p>Is <b>` + value[:5] + `</b>` + value[5:] + ` <a href="/find?q=` + url.QueryEscape(value) + `">Find ` + value + `</a><input value="` + value + `">`
	}
	v := visitFrom(rig.NewHome(t).Config("[privacy.patterns]\nstaff = 'EMP-\\d{6}'"), page)
	for _, r := range []rig.Reply{v.opened, v.Read(obj{"urls": true}), v.extract(`{"selector":"body"}`)} {
		for kind := range masked {
			if !strings.Contains(r.Text, "Is ["+kind+"_1]") || !strings.Contains(r.Text, readable) {
				t.Errorf("want %s masked and the order readable: %s", kind, r.Text)
			}
		}
	}
	v.Call("get_state", obj{})
	v.Call("get_state", obj{"format": "markdown"})
	v.Call("extract", obj{"rule_name": "all_links"})
	v.Call("verify", obj{"expected": obj{"text": "something else"}})
	v.On("click", "Missing", nil)
	v.Click("Find [EMAIL_1]")
	log := v.logged()
	for _, value := range masked {
		lacks(t, "a result", v.Transcript(), value, url.QueryEscape(value))
		lacks(t, "the log", log, value, url.QueryEscape(value))
	}
}

func TestAPasswordNeverLeavesHoweverThePageEchoesIt(t *testing.T) {
	const password = "canary p@ss/77"
	v := visit(t, `<form action=/in method=post><input id=p name=p type=password aria-label=Key value="`+password+`"><button>Sign in</button></form><p id=out></p>
		<button onclick="p.type='text'; document.title=p.value; console.log(p.value); location.hash=encodeURIComponent(p.value);
			out.textContent='Yours is '+p.value+' or '+btoa(p.value)">Reveal</button><button onclick="alert(p.value)">Tell</button>`)
	v.Call("get_state", obj{"delivery": "delta"})
	v.Expect(v.Click("Reveal"), "page", `Yours is \[SECRET_1\] or \[SECRET`)
	v.Call("get_state", obj{"delivery": "delta"})
	v.Call("get_state", obj{"force_refresh": true})
	v.Call("verify", obj{"target": obj{"name": "Key"}, "expected": obj{"value": "a guess"}})
	v.Call("session", obj{"op": "list"})
	v.Call("extract", obj{"rule_name": "page_title"})
	v.Fails(v.On("click", "Missing", nil), "not_found", "SECRET_1")
	v.Expect(v.Click("Tell").In("dialog"), "message", `^\[SECRET_1\]$`)
	v.OK(v.Act(obj{"action": "accept_dialog"}))
	v.OK(v.On("fill", "Key", "typed canary 88"))
	v.Click("Reveal")
	v.Click("Sign in")
	if got := v.site.Bodies("POST /in"); len(got) != 1 || got[0] != "p=typed+canary+88" {
		t.Errorf("the site got %q", got)
	}
	forms := []string{"canary", base64.RawStdEncoding.EncodeToString([]byte(password))[:16]}
	lacks(t, "a result", v.Transcript(), forms...)
	lacks(t, "the log", v.logged(), forms...)
}

const contactForm = `<p>Contact kim@example.com</p><form action=/send method=post><input name=to aria-label=To><button>Next</button></form>`

func TestAPlaceholderTypesItsValue(t *testing.T) {
	v := visit(t, contactForm)
	if r := v.On("fill", "To", "[EMAIL_9]"); r.Str("status") != "failed" {
		t.Errorf("a placeholder that was never given out gave %s", r.Text)
	}
	v.Expect(v.On("fill", "To", "[EMAIL_1]"), "changes", `\[EMAIL_1\]`)
	v.approve(v.On("click", "Next", nil))
	if got := v.site.Bodies("POST /send"); len(got) != 1 || got[0] != "to=kim%40example.com" {
		t.Errorf("the site got %q", got)
	}
	lacks(t, "a result or the log", v.Transcript()+v.logged(), "kim@", "kim%40")
}

func TestAPlainViewShowsPersonalDataButNoSecretAndTheLogStaysMasked(t *testing.T) {
	t.Parallel()
	v := visitFrom(rig.NewHome(t).Config("[privacy]\nagent_view = \"plain\""), contactForm+`<input type=password value=canary-99><p>Echo canary-99`)
	v.Expect(v.opened, "page", `(?s)Contact kim@example\.com.*Echo \[SECRET_1\]`)
	v.gave(v.extract(`{"selector":"p"}`), `"Contact kim@example.com"`)
	v.Expect(v.On("fill", "To", "lee@example.org"), "changes", `lee@example\.org`)
	v.approve(v.On("click", "Next", nil))
	log := v.logged()
	lacks(t, "a result", v.Transcript(), "canary")
	lacks(t, "the log", log, "canary", "kim@", "lee@", "lee%40")
	if !strings.Contains(log, "[EMAIL_1]") {
		t.Error("the log lacks what the agent saw, masked")
	}
}
