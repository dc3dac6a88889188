package act

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// answerChallenge is accept_dialog and dismiss_dialog for HTTP authentication. It is judged as typing the login into a frame of the origin that asks.
func (st *step) answerChallenge(challenge *driver.Challenge) error {
	tab, home := st.reader.Tab, site.Of(challenge.Origin)
	effect := st.effect(st.Action)
	effect.Page.FrameURL = challenge.Origin + "/"
	effect.Target = &events.Target{Tag: "dialog", Type: events.DialogSignIn, Name: "Cancel", Text: "Cancel", Context: challenge.Origin + " asks for a user name and password"}
	if st.Action == "dismiss_dialog" {
		return st.onTab(effect, func(context.Context) error { tab.AnswerChallenge(challenge, nil); return nil })
	}
	effect.Target.Role, effect.Target.Name, effect.Target.Text = "button", "OK", "OK"
	t, err := st.loginTemplate()
	if err != nil {
		return err
	}
	literal, err := st.call.Traffic.Values().Typed("", strings.Join(t.literals, "\n"), false)
	if err != nil {
		return notEntered(err)
	}
	login, _, err := st.login(st.call.Context(), t, challenge.Origin)
	if err != nil {
		return err
	}
	effect.Value = valueFacts(login.Password, t.sources, home)
	if len(effect.Value.Sites) == 0 || slices.Contains(effect.Value.Sites, home) { // no placeholder is leaving its site
		effect.Value.Kind, effect.Value.Sites = "password", nil
		if t.names != nil {
			effect.Value = valueFacts(login.Password, []mask.Source{{Kind: "secret", Sites: []string{home}}}, home)
		}
	}
	effect.Value.Secrets = t.names
	st.noteForeign(effect.Value, literal, home)
	if challenge.Reloads {
		st.call.WithdrawHolds()
	}
	if err := st.onTab(effect, func(ctx context.Context) error {
		// While this waited for a person, the secret may have been removed.
		login, entry, err := st.login(ctx, t, challenge.Origin)
		if err != nil {
			return err
		}
		st.call.Traffic.Values().Enter(slices.Concat(literal, entry), home)
		st.call.Traffic.SignedInByHTTP(home)
		tab.AnswerChallenge(challenge, &login)
		if challenge.Reloads {
			tab.Reload()
		}
		return nil
	}); err != nil {
		return err
	}
	if !challenge.Reloads {
		st.call.Settled()
		st.extra = st.extra.With("message", "The login is kept, and has not been tried. Repeat the step that got the 401, or reload the page.")
		return nil
	}
	if err := st.settle("sign-in", "", false); err != nil {
		return err
	}
	return challenged(tab)
}

func (st *step) loginTemplate() (template, error) {
	if st.Value == nil {
		return template{literals: []string{""}}, nil
	} else if st.call.Driver != "" {
		return template{literals: []string{*st.Value}}, nil
	}
	return st.template()
}

// login gives a template's login, if its secrets may go to an origin. From then on the password is masked, in the spelling of a header too.
func (st *step) login(ctx context.Context, t template, origin string) (login driver.Login, entry leaving.Entry, _ error) {
	text, entry, err := st.render(ctx, t, origin)
	if err != nil {
		return login, nil, err
	}
	var ok bool
	if login.User, login.Password, ok = strings.Cut(text, ":"); !ok || text == ":" || len(text) > maxLogin || strings.ContainsAny(text, "\r\n\x00") {
		return login, nil, result.Invalid("Give the login as the value USER:PASSWORD, such as kim:{{secret.NAME}}, on one line of at most %d bytes.", maxLogin)
	}
	if st.call.Driver == "" && t.names == nil {
		if entry, err = st.call.Traffic.Values().Typed("", login.Password, true); err != nil {
			return login, nil, notEntered(err)
		}
	}
	for _, spelling := range []string{login.Password, text, base64.StdEncoding.EncodeToString([]byte(text))} {
		if st.call.Driver != "" || t.names != nil {
			st.call.Masker.Withhold(spelling)
		} else {
			st.call.Masker.Secret(spelling, site.Of(origin))
		}
	}
	return login, entry, nil
}

// maxLogin is in bytes. Few servers take a longer header.
const maxLogin = 4096

// challenged is the failure of a load that ended in a demand for a login, or nil. The result's dialog says what to do.
func challenged(tab *driver.Tab) error {
	challenge := tab.State().Challenge
	if challenge == nil || !challenge.TopLevel {
		return nil
	}
	code, what := "authentication_required", "asks for a user name and password"
	if challenge.Refused {
		code, what = "authentication_refused", "refused the user name and password"
	}
	return result.Fail(code, "%s %s (HTTP 401). See dialog.", challenge.Origin, what)
}
