package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/onstate"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
	"github.com/dragonhead/dragon-head/services/browser/internal/session/profile"
)

// A shorter secret is masked only once a session has typed it. Before, it would blank out dates and amounts on every site.
const minMaskedUnused = 8

// profileError is why a session's profile could not be restored.
type profileError struct{ error }

// newSession makes the session that e asks for, with its caller's secrets masked and its profile, if it has one, restored.
func (w *Worker) newSession(ctx context.Context, conn *bus.Conn, browser *driver.Browser, e events.Event, profileName string, granted, ceiling events.Limits) (*session.Session, error) {
	cfg, v := w.template, vault.Open(w.settings, conn)
	cfg.Bus, cfg.Browser, cfg.Limits, cfg.Ceiling = conn, browser, granted, ceiling
	cfg.Access, cfg.Elicitation = w.settings.Access, w.settings.Approval.Elicitation
	cfg.Read.Vault, cfg.Read.Artifacts, cfg.Read.OnState = v, artifact.Open(w.settings, conn), onstate.New(w.onState)
	cfg.Read.PageTools = w.settings.Browser.PageTools
	cfg.Downloads.MaxBytes, cfg.Downloads.Unasked = cmp.Or(w.settings.Files.MaxDownloadBytes, config.MaxDownloadBytes), w.settings.Files.AllowDownloads
	if profileName != "" {
		p, err := v.Profile(ctx, profileName, e.Caller)
		if errors.Is(err, vault.ErrNotFound) {
			err = errors.New("you have no profile of that name, which `dragon-head profile create` makes")
		}
		if err != nil {
			return nil, profileError{err}
		}
		cfg.Profile = profile.New(v, p, granted.Mode == events.ModeRead, w.log.With("session", e.Session))
	}
	s, err := session.Open(ctx, cfg, e)
	if err != nil {
		return nil, err
	}
	w.running.Go(func() {
		<-s.Done()
		cfg.Read.OnState.Close()
	})
	// A page may show a secret that an earlier session typed. One that cannot be read cannot be typed either, so the session goes on.
	secrets, err := v.SecretsOf(ctx, e.Caller)
	if err != nil && !errors.Is(err, vault.ErrNoKey) {
		w.log.WarnContext(ctx, "some secrets cannot be read, and will not be masked", "session", e.Session, "error", err)
	}
	for _, secret := range secrets {
		if len(secret.Value) >= minMaskedUnused {
			s.Withhold(secret)
		}
	}
	if cfg.Profile == nil {
		return s, nil
	}
	if err := cfg.Profile.Restore(ctx, s.Tabs().Context, s.Tabs().Masker); err != nil {
		s.Close(nil)
		return nil, profileError{err}
	}
	w.running.Go(func() { cfg.Profile.Run(s.Done()) })
	return s, nil
}

// unopened tells the agent why it has no session.
func unopened(err error) events.SessionClosed {
	if _, ofProfile := errors.AsType[profileError](err); ofProfile {
		return events.SessionClosed{Reason: events.CloseRefused, Message: fmt.Sprintf(
			"The profile could not be restored: %v. No session was opened and nothing in the vault has changed. Ask the operator.", err)}
	}
	return events.SessionClosed{Reason: events.CloseUnavailable, Message: "The browser could not start: " + err.Error()}
}
