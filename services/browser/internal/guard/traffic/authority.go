package traffic

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/inputs"
)

var (
	// A segment that nobody could guess: a UUID, long hexadecimal, or 20 and more letters and digits in both cases.
	unguessable = regexp.MustCompile(`^[0-9a-f-]{32,}$|^[\w-]*[0-9][\w-]*$`)
	mixedCase   = regexp.MustCompile(`([a-z][0-9]*[A-Z].*){3}`)
	// The fields in which one site vouches for a user to another.
	assertions = []string{"samlresponse", "id_token", "idtoken", "access_token", "accesstoken", "credential", "wresult"}
)

const minToken = 20

// sitesOf lists the sites whose accounts a request could act for: its destination's, and that of the page which sends it.
func sitesOf(e events.Effect) []string {
	return []string{site.OfHost(e.Request.Host), site.Of(e.Page.URL), site.Of(e.Page.FrameURL)}
}

func hasPassword(r *events.Request) bool {
	return slices.ContainsFunc(r.Edits, func(e events.Edit) bool { return e.Type == "password" })
}

// noteAuthority notes the ways of signing in that show in a request itself.
func (m *Monitor) noteAuthority(r *driver.Request, e events.Effect) {
	destination := site.OfHost(e.Request.Host)
	// Public sites give every visitor a bearer token, so one counts only in a session that has signed in somewhere.
	if scheme := strings.ToLower(r.AuthScheme); scheme != "" && (scheme != "bearer" || m.inputs.Anywhere()) {
		m.inputs.SignIn(inputs.ByHTTP, destination)
	}
	arrives := r.TopLevel && (r.Redirect || e.Request.Cause == events.CauseNavigate || destination != site.Of(e.Page.URL))
	vouched := slices.ContainsFunc(e.Request.Fields, func(f events.Field) bool {
		return f.Value != "" && slices.Contains(assertions, strings.ToLower(f.Name))
	})
	if arrives && m.hasToken(r.URL) || vouched && (r.TopLevel || destination == site.Of(e.Page.URL)) {
		m.inputs.SignIn(inputs.ByLink, destination)
	}
}

// SignedInByHTTP notes that Chromium has been given a login for a site. It adds the header after a request has been judged.
func (m *Monitor) SignedInByHTTP(site string) { m.inputs.SignIn(inputs.ByHTTP, site) }

// hasToken reports whether a link holds something that could stand for an account.
func (m *Monitor) hasToken(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	inFragment, _ := url.ParseQuery(u.Fragment) // what does not parse is no parameter
	for _, parameters := range []url.Values{u.Query(), inFragment} {
		for name := range parameters {
			if mask.SecretParameter(name, parameters.Get(name)) {
				return true
			}
		}
	}
	return slices.ContainsFunc(strings.Split(u.Path+"/"+u.Fragment, "/"), func(s string) bool {
		return len(s) >= minToken && unguessable.MatchString(s) && (mixedCase.MatchString(s) || strings.Trim(s, "0123456789abcdef-") == "")
	})
}
