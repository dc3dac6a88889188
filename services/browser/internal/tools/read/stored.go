package read

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

func (v Viewer) drivenSince(moment time.Time) bool { return v.call.Takeover.During(moment, time.Now()) }

func (v Viewer) ownSecrets() ([]vault.Secret, error) {
	secrets, err := v.tools.cfg.Vault.SecretsOf(v.call.Context(), v.call.Scope().Caller)
	if err != nil && !errors.Is(err, vault.ErrNoKey) {
		return nil, result.Fail("secret_unavailable", "The vault cannot be read: %v. Ask the operator.", err)
	}
	return secrets, nil
}

// valueShower checks that what pages have stored may be shown, and returns what adds a value to its item, if values are wanted.
func (v Viewer) valueShower(wanted bool) (func(item result.Object, value string) result.Object, error) {
	switch {
	case v.drivenSince(time.Time{}):
		return nil, result.Fail("diagnostics_refused", "A person has driven this session, and what its pages stored then is not yours to read. Cookies and storage stay closed until it ends.")
	case !wanted:
		return func(item result.Object, _ string) result.Object { return item }, nil
	case v.tools.cfg.HasProfile:
		return nil, result.Fail("diagnostics_refused", "This session's cookies and storage are a profile in the vault, and are never shown. Repeat the call without values.")
	case !v.tools.cfg.SensitiveDiagnostics:
		return nil, result.Fail("diagnostics_refused", "Values are off. Repeat the call without values, or ask the operator to set DRAGON_HEAD_ALLOW_SENSITIVE_DIAGNOSTICS=1.")
	}
	// The session's masker knows neither a short secret that it has not typed, nor one that is newer than the session.
	secrets, err := v.ownSecrets()
	if err != nil {
		return nil, err
	}
	vaulted, err := mask.New(nil)
	if err != nil {
		return nil, err
	}
	for _, s := range secrets {
		vaulted.Withhold(s.Value)
	}
	return func(item result.Object, value string) result.Object {
		if v.call.Masker.Withholds(value) || vaulted.Withholds(value) || slices.ContainsFunc(secrets, func(s vault.Secret) bool { return strings.Contains(value, s.Value) }) {
			return item.With("value", result.Clean{Value: view.Withheld})
		}
		return item.With("value", result.Confide(v.call.Filter.Screened(value)))
	}, nil
}

func (v Viewer) cookies(withValues bool) (items []result.Object, err error) {
	show, err := v.valueShower(withValues)
	if err != nil {
		return nil, err
	}
	cookies, err := v.call.Tabs.Cookies(v.call.Context())
	slices.SortFunc(cookies, func(a, b vault.Cookie) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path))
	})
	for _, cookie := range cookies {
		item := show(result.Object{}.With("name", v.diagnostic(cookie.Name)), cookie.Value).With("domain", cookie.Domain).With("path", v.Short(cookie.Path))
		if cookie.Expires > 0 {
			item = item.With("expires", result.Clean{Value: time.Unix(int64(cookie.Expires), 0).UTC().Format(time.RFC3339)})
		}
		if cookie.HTTPOnly {
			item = item.With("http_only", true)
		}
		if cookie.Secure {
			item = item.With("secure", true)
		}
		items = append(items, item.WithText("same_site", cookie.SameSite))
	}
	return items, err
}

func (v Viewer) storage(args toolspec.InspectArgs) (result.Object, error) {
	show, err := v.valueShower(args.Values)
	if err != nil {
		return nil, err
	}
	r, err := v.Tab()
	if err != nil {
		return nil, err
	}
	if _, err := r.Read(v.call.Context(), false); err != nil {
		return nil, err
	}
	stored, err := r.Storage(v.call.Context())
	if err != nil {
		return nil, err
	}
	var items []result.Object
	for _, entry := range stored.Items {
		item := result.Object{}.With("area", entry.Area).With("key", v.diagnostic(entry.Key))
		if entry.Value != nil {
			item = show(item, *entry.Value)
		} else if args.Values {
			item = item.With("too_long", true)
		}
		items = append(items, item)
	}
	slices.SortStableFunc(items, func(a, b result.Object) int {
		return cmp.Or(cmp.Compare(a.Text("area"), b.Text("area")), cmp.Compare(a.Text("key"), b.Text("key")))
	})
	return v.bounded(args, items, stored.More), nil
}
