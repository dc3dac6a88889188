package e2e

import (
	"testing"

	"github.com/dragonhead/dragon-head/e2e/rig"
)

// signedInHome has the profile "work", which loginSite knows as kim.
func signedInHome(t *testing.T, env ...string) (*rig.Home, *rig.Site) {
	t.Parallel()
	site, home := loginSite(t), rig.NewHome(t, env...)
	home.Run("profile", "import", "work", storageState(home, site.URL, "visit"), "--caller", "*")
	return home, site
}

func TestACallWithoutSessionUsesTheOneOpenSessionOrAsksWhich(t *testing.T) {
	home, site := signedInHome(t)
	a := home.Agent()
	work := openProfile(a)
	a.Expect(a.Open(site.URL), "page", "kim kim")
	if list := a.Call("session", obj{"op": "list"}).List("sessions"); len(list) != 1 || list[0]["session"] != work.handle || list[0]["default"] != true {
		t.Fatalf("the sessions are %v", list)
	}

	other := a.OK(a.Call("session", obj{"op": "open"})).Str("session")
	requests := site.Total()
	for _, r := range []rig.Reply{a.Call("navigate", obj{"url": site.URL}), a.Read(obj{}), a.Ask(), a.Call("session", obj{"op": "close"})} {
		a.Fails(r, "session_required", work.handle+` \(profile work\), `+other)
	}
	if site.Total() != requests {
		t.Error("a call that named no session reached the site")
	}

	a.OK(a.Call("session", obj{"op": "close", "session": other}))
	a.Expect(a.Read(obj{}), "page", "kim kim")
	a.OK(a.Call("session", obj{"op": "close"}))
	a.Expect(a.Open(site.URL), "page", "Known as none none none")
}

func TestOpeningASessionBesideTheDefaultSaysWhereCallsGo(t *testing.T) {
	home, site := signedInHome(t)
	a := home.Agent()
	a.Open(site.URL)
	first := a.Call("session", obj{"op": "list"}).List("sessions")[0]["session"].(string)
	a.Expect(a.Call("session", obj{"op": "open", "profile": "work"}), "message", "without session still go to "+first)
	a.Expect(a.Open(site.URL), "page", "Known as none none none")
	a.OK(a.Call("session", obj{"op": "close"}))
	a.Expect(a.Open(site.URL), "page", "kim kim")
}

func TestOverHTTPNavigateAsksBeforeItOpensASessionBesideASignedInOne(t *testing.T) {
	home, site := signedInHome(t, callerTokens)
	url := home.Serve().URL
	connect := func(token string) *rig.Agent { return home.Connect(rig.Remote{URL: url, Token: token}) }
	billing, support := connect(billingToken), connect(supportToken)
	early := obj{"url": site.URL, "call_id": "early"}
	plain := billing.OK(billing.Call("navigate", early)).Str("session")
	work := openProfile(billing)

	for _, a := range []*rig.Agent{billing, connect(billingToken)} {
		for _, r := range []rig.Reply{a.Call("navigate", obj{"url": site.URL}), a.Read(obj{})} {
			a.Fails(r, "session_required", plain+", "+work.handle+` \(profile work\)`)
		}
	}
	billing.Expect(billing.Call("navigate", early), "session", plain) // a resent call finds the session that it opened
	work.knownAs(site.URL, ".* kim kim")

	lacks(t, "another caller's refusal", support.Read(obj{}).Text, work.handle, plain)
	support.Expect(support.Open(site.URL), "page", "Known as none none none")
	work.close()
	billing.Expect(billing.Open(site.URL), "page", "Known as none none none")
}
