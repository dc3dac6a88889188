//go:build apps

package apps

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/dragonhead/dragon-head/e2e/rig"
	"github.com/dragonhead/dragon-head/internal/testkit"
)

// company has a real OpenID Connect provider, and a server at which both agents and reviewers sign in through it.
type company struct {
	*rig.Home
	console, edge string
	accounts      map[string]obj
}

func newCompany(t *testing.T) *company {
	c := &company{Home: rig.NewHome(t), console: "http://127.0.0.1:" + FreePort(t), edge: "http://127.0.0.1:" + FreePort(t), accounts: map[string]obj{}}
	port := FreePort(t)
	issuer := "http://127.0.0.1:" + port
	Serve(t, exec.Command("node", "testdata/provider/provider.mjs", port, c.account("robot", "robot@example.test", true), c.console), issuer+"/jwks")
	c.Policy(`[{"id":"pay","on":["request"],"path_prefix":"/pay","action":"require_human_approval","scope":{"type":"action_only"},"approvers":["group:treasury"],"quorum":2}]`)
	c.Config(fmt.Sprintf(`
		[http]
		url = %q
		oidc_issuer = %[2]q
		oidc_scope = "browse"
		[console]
		oidc_issuer = %[2]q
		oidc_client_id = "console"
		oidc_reviewers = ["group:treasury", "group:support", "*@sales.example.test"]
		[callers."oidc:robot"]
		reviewers = ["group:treasury", "group:support"]
		drivers = ["group:support"]`, c.edge, issuer))
	c.Env("CONSOLE_OIDC_CLIENT_SECRET=console-secret", "CONSOLE_ADDR="+strings.TrimPrefix(c.console, "http://"), "MCP_HTTP_ADDR="+strings.TrimPrefix(c.edge, "http://")).Serve()
	return c
}

// account adds or changes one at the provider, and returns the file that has them all.
func (c *company) account(subject, email string, verified bool, groups ...string) string {
	c.accounts[subject] = obj{"email": email, "email_verified": verified, "groups": groups}
	text, err := json.Marshal(c.accounts)
	testkit.Must(c.T, err)
	return c.Write("accounts.json", string(text))
}

// signInAtProvider fills in the provider's own pages.
func signInAtProvider(p *rig.Person, subject string) {
	p.Click("input[name=login]")
	p.Type(subject + "\tany password\r")
	p.Sees("h1", "Authorize")
	p.Click("button")
}

// reviewer opens a page of the console in a new browser, and signs in on the way.
func (c *company) reviewer(subject, path string) *rig.Person {
	p := c.Browser()
	p.Do(chromedp.Navigate(c.console + path))
	p.Click("#provider")
	signInAtProvider(p, subject)
	return p
}

// agent knows only the MCP URL. It finds the provider, registers there, and has its user sign in with a browser.
func (c *company) agent(subject string) *rig.Agent {
	landing := rig.NewSite(c.T, nil)
	handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{landing.URL + "/done"}, TokenEndpointAuthMethod: "none"},
		},
		AuthorizationCodeFetcher: func(_ context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			p := c.Browser()
			p.Do(chromedp.Navigate(args.URL))
			signInAtProvider(p, subject)
			p.Sees("h1", "Received")
			query, err := url.ParseQuery(rig.Get(p, chromedp.Evaluate[string]("location.search.slice(1)")))
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, err
		},
	})
	testkit.Must(c.T, err)
	return c.Connect(rig.Remote{URL: c.edge + "/mcp", OAuth: handler})
}

func TestAgentsAndReviewersSignInAtARealProvider(t *testing.T) {
	t.Parallel()
	c := newCompany(t)
	c.account("treasurer", "treasurer@example.test", true, "everyone", "treasury")
	c.account("provisioned", "treasurer@example.test", false, "treasury")
	c.account("support", "support@example.test", true, "support")
	c.account("sales", "day@sales.example.test", true, "everyone")
	c.account("claimant", "night@sales.example.test", false, "everyone")
	site := rig.NewSite(t, rig.Routes{"/": rig.HTML(`<form method=post action=/pay><label>Payee <input name=payee></label><button>Pay</button></form>`)})
	a := c.agent("robot").Begin(site.URL)
	pay := func(payee string) string {
		a.Open(site.URL)
		a.OK(a.On("fill", "Payee", payee))
		return a.Held(a.On("click", "Pay", nil))
	}
	id := pay("first@payee.test")
	request := "/approvals/" + id

	c.reviewer("claimant", request).Sees(".error", "no verified email", "subject:claimant")
	c.reviewer("sales", request).Sees("main", "no such request") // a reviewer, but not of this caller
	support := c.reviewer("support", request)
	support.Sees("main", "oidc:robot", "does not name you", "A group counts only", "[EMAIL_1]")

	treasurer := c.reviewer("treasurer", request)
	treasurer.Sees("main", "first@payee.test")
	treasurer.Click("#yes-" + id)
	treasurer.Sees(".vote", "treasurer@example.test")

	// A new address is a new name, and no second vote.
	c.account("treasurer", "renamed@example.test", true, "treasury")
	renamed := c.reviewer("treasurer", request)
	renamed.Sees("header", "renamed@example.test")
	renamed.Until(`document.querySelector("button[value=approve]").disabled`)
	if status := rig.Get(renamed, chromedp.Evaluate[int](`(() => {
		const post = new XMLHttpRequest(), form = document.querySelector("button[value=approve]").form, fields = new FormData(form);
		fields.set("answer", "approve");
		post.open("POST", form.action, false);
		post.send(fields);
		return post.status;
	})()`)); status != http.StatusOK || strings.Contains(c.Run("audit", "export"), "approval.resolved") {
		t.Fatalf("the same account's second vote got %d, and must decide nothing", status)
	}

	provisioned := c.reviewer("provisioned", request)
	provisioned.Click("#n-" + id)
	provisioned.Type("Invoice seen")
	provisioned.Click("#yes-" + id)
	provisioned.Sees("main", "approved", "treasurer@example.test, subject:provisioned")
	a.OK(a.Expect(a.Ask(), "note", "^Invoice seen$").In("result"))

	// Only the rule's group can lift a rejection.
	id = pay("second@payee.test")
	treasurer.Click(`nav a[href="/"]`)
	treasurer.Click("#no-" + id)
	a.Expect(a.Ask().In("result"), "status", "rejected")
	support.Click(`nav a[href="/grants"]`)
	support.Sees("#g-"+id, "Only group:treasury")
	treasurer.Click(`nav a[href="/grants"]`)
	treasurer.Click("#g-" + id + " button")
	treasurer.Sees("main", "None stands")

	// Only the drivers' group can take over.
	treasurer.Do(chromedp.Navigate(c.console + "/sessions/" + a.Handle))
	treasurer.Sees("#control", "not take it over")
	support.Do(chromedp.Navigate(c.console + "/sessions/" + a.Handle))
	support.Click("#drive")
	support.Sees("#control", "You are driving")
	support.Until(`document.querySelector("#screen img")?.naturalWidth`)
	if site.Hits("POST /pay") != 1 {
		t.Errorf("the site has had %q", site.Bodies("POST /pay"))
	}
}
