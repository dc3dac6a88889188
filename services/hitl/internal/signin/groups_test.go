package signin_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/services/hitl/internal/signin"
)

const (
	entraSubject = "AAAAAAAAAAAAAAAAAAAAAIkzqFVrSaSaFHy782bbtaQ"
	oktaSubject  = "00u1a2b3c4d5e6f7g8h9"
)

func guid(n int) string { return fmt.Sprintf("5d1c0a77-41be-4c0e-9a52-%012d", n) }

func guids(prefix string, n int) (all []string) {
	for i := range n {
		all = append(all, prefix+guid(i))
	}
	return all
}

// shaped is a provider's habits, with changes to its ID token.
type shaped struct {
	id, userInfo claims
	scopes       []string
}

// entra never sends email_verified, and has groups, by object id, only in the ID token.
func entra(changes claims) shaped {
	id := claims{
		"ver": "2.0", "tid": guid(900), "oid": guid(901), "sub": entraSubject,
		"email": "finance@example.test", "email_verified": nil, "preferred_username": "finance@example.test",
	}
	maps.Copy(id, changes)
	return shaped{id, claims{"sub": entraSubject, "email": "finance@example.test"}, []string{"openid", "profile", "email", "offline_access"}}
}

// okta keeps email_verified and groups for UserInfo, and says false of a provisioned user.
func okta(groups ...string) shaped {
	return shaped{
		claims{"ver": 1, "sub": oktaSubject, "amr": []string{"pwd"}, "email": "finance@example.test", "email_verified": nil},
		claims{"sub": oktaSubject, "email": "finance@example.test", "email_verified": false, "groups": groups},
		[]string{"openid", "email", "profile", "groups"},
	}
}

func (s shaped) signIn(t *testing.T, groupsClaim string, reviewers ...string) (*standIn, *browser, answer) {
	p := newStandIn(t)
	p.id, p.userInfo, p.scopes = s.id, s.userInfo, s.scopes
	cfg := p.settings()
	cfg.OIDC.Reviewers, cfg.OIDC.GroupsClaim = reviewers, groupsClaim
	b := newConsole(t, cfg).browser(t)
	return p, b, b.get(p.visit(b, "/"), "Sec-Fetch-Site", "cross-site")
}

func (b *browser) groups() []string {
	return slices.DeleteFunc(signin.Aliases(b.at.last.Load().Context()), func(alias string) bool { return !strings.HasPrefix(alias, "group:") })
}

func TestAnUnverifiedAddressCountsForNothingButSubjectsAndGroupsDo(t *testing.T) {
	byAddress, byGUID := []string{"finance@example.test", "*@example.test"}, []string{"group:" + guid(199)}
	overage := claims{"_claim_names": claims{"groups": "src1"}, "_claim_sources": claims{"src1": claims{"endpoint": "https://graph.invalid/getMemberObjects"}}}
	addressLike := shaped{id: claims{"sub": "finance@example.test", "email_verified": false}}
	for name, tc := range map[string]struct {
		shaped
		claim     string
		reviewers []string
		status    int
		text      string
		groups    []string
	}{
		"Entra by address":            {entra(nil), "", byAddress, 403, "Ask for subject:" + entraSubject, nil},
		"Entra with xms_edov":         {entra(claims{"xms_edov": true}), "", byAddress, 200, "finance@example.test at", nil},
		"Entra with it as text":       {entra(claims{"xms_edov": "1"}), "", byAddress, 200, "finance@example.test at", nil},
		"Entra with it false":         {entra(claims{"xms_edov": false}), "", byAddress, 403, "no verified email", nil},
		"it against email_verified":   {entra(claims{"xms_edov": true, "email_verified": false}), "", byAddress, 403, "no verified email", nil},
		"Entra's other tenant":        {entra(claims{"xms_edov": true, "iss": "https://login.invalid/" + guid(902) + "/v2.0"}), "", byAddress, 401, "did not sign you in", nil},
		"Entra by subject":            {entra(nil), "", []string{"subject:" + entraSubject}, 200, "subject:" + entraSubject + " at", nil},
		"Entra by one of 200 groups":  {entra(claims{"groups": guids("", 200), "xms_edov": true}), "", byGUID, 200, "finance@example.test at", byGUID},
		"Entra in other groups":       {entra(claims{"groups": guids("", 199)}), "", byGUID, 403, "or one of your groups", nil},
		"Entra with no groups claim":  {entra(nil), "", byGUID, 403, "named no groups in the claim groups", nil},
		"Entra's overage":             {entra(overage), "", byGUID, 403, "there are too many", nil},
		"Entra's hasgroups":           {entra(claims{"hasgroups": true}), "", byGUID, 403, "there are too many", nil},
		"an overage, and a subject":   {entra(overage), "", append([]string{"subject:" + entraSubject}, byGUID...), 200, entraSubject, nil},
		"an overage, and roles":       {entra(claims{"hasgroups": true, "roles": []string{"Review"}}), "roles", []string{"group:Review"}, 200, entraSubject, []string{"group:Review"}},
		"as many groups as fit":       {entra(claims{"groups": guids("", 44)}), "", guids("group:", 60), 200, entraSubject, guids("group:", 44)},
		"more than fit":               {entra(claims{"groups": guids("", 45)}), "", guids("group:", 60), 403, "over 2048 bytes", nil},
		"Okta by address":             {okta("Finance"), "", byAddress, 403, "Ask for subject:" + oktaSubject, nil},
		"Okta by group":               {okta("Everyone", "Finance"), "", append([]string{"group:Finance"}, byAddress...), 200, "subject:" + oktaSubject + " at", []string{"group:Finance"}},
		"a group in another case":     {okta("finance"), "", []string{"group:Finance"}, 403, "no verified email", nil},
		"a group named as a reviewer": {okta("finance@example.test", "subject:7"), "", []string{"finance@example.test", "subject:7", "group:x"}, 403, "no verified email", nil},
		"one group as a string":       {shaped{id: claims{"groups": "/finance"}}, "", []string{"group:/finance"}, 200, "finance@example.test at", []string{"group:/finance"}},
		"a subject like an address":   {addressLike, "", byAddress, 403, "no verified email", nil},
		"an address like a group":     {shaped{id: claims{"email": "group:a@example.test", "groups": []string{}}}, "", []string{"group:a@example.test"}, 403, "no verified email", nil},
		"no subject":                  {shaped{id: claims{"sub": ""}}, "", byAddress, 401, "did not sign you in", nil},
	} {
		t.Run(name, func(t *testing.T) {
			_, b, got := tc.signIn(t, tc.claim, tc.reviewers...)
			b.want(got, tc.status, tc.text)
			if tc.status != 200 {
				b.wantOutside()
			} else if !slices.Equal(b.groups(), tc.groups) || len(b.cookies()) > 4096 {
				t.Errorf("the groups are %q, in %d bytes of cookies", b.groups(), len(b.cookies()))
			}
		})
	}
}

func TestTheScopeGroupsIsAskedForOnlyIfNeededAndOffered(t *testing.T) {
	for _, tc := range []struct {
		shaped
		reviewer, want string
	}{{okta(), "group:a", "openid email groups"}, {okta(), "subject:a", "openid email"}, {entra(nil), "group:a", "openid email"}} {
		if p, _, _ := tc.signIn(t, "", tc.reviewer); p.asked != tc.want {
			t.Errorf("with %s and the scopes %q, asked for %q", tc.reviewer, tc.scopes, p.asked)
		}
	}
}

func TestAGroupThatIsTakenOffTheListStopsCounting(t *testing.T) {
	p, b, got := okta("Finance", "Audit").signIn(t, "", "group:Finance", "group:Audit")
	b.want(got, 200, oktaSubject)
	cfg := p.settings()
	cfg.OIDC.Reviewers = []string{"group:Audit"}
	b.at = newConsole(t, cfg)
	b.want(b.get("/"), 200, oktaSubject)
	if !slices.Equal(b.groups(), cfg.OIDC.Reviewers) {
		t.Errorf("the groups are %q", b.groups())
	}
	cfg.OIDC.Reviewers = []string{"group:Security"}
	b.at = newConsole(t, cfg)
	b.wantOutside()
}
