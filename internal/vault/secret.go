package vault

import (
	"context"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"
)

// Limits on a secret.
const (
	minSecretLength = 4 // characters; masking does not search for less
	MaxSecretBytes  = 2048
	maxOrigins      = 16
)

// Secret is a value that an agent may have typed, and never sees.
type Secret struct {
	Header
	Origins []string `json:"origins"`        // as site.ParseOrigin spells them
	Value   string   `json:"value"`          // with TOTP, the seed in base32
	TOTP    *TOTP    `json:"totp,omitempty"` // how the seed gives codes
}

// Text is what is typed at a moment.
func (s Secret) Text(now time.Time) (string, error) {
	if s.TOTP == nil {
		return s.Value, nil
	}
	return s.TOTP.code(s.Value, now)
}

// SetSecret adds a secret, or replaces the one with its name.
func (v *Vault) SetSecret(ctx context.Context, s Secret) error {
	switch err := s.check(); {
	case err != nil:
		return err
	case len(s.Origins) == 0 || len(s.Origins) > maxOrigins:
		return fmt.Errorf("expected 1 to %d origins", maxOrigins)
	case utf8.RuneCountInString(s.Value) < minSecretLength:
		return fmt.Errorf("the value has under %d characters, which is too few to be masked", minSecretLength)
	case len(s.Value) > MaxSecretBytes || !utf8.ValidString(s.Value):
		return fmt.Errorf("the value must be UTF-8 text of at most %d bytes", MaxSecretBytes)
	}
	s.Updated = time.Now().UTC()
	at := slotOf(Secrets, s.Name)
	if err := v.makeRoom(ctx, at); err != nil {
		return err
	}
	return update(ctx, v, at, func(*Secret) (Secret, error) { return s, nil })
}

// Secret returns a secret that caller may use.
func (v *Vault) Secret(ctx context.Context, name, caller string) (Secret, error) {
	return get[Secret](ctx, v, slotOf(Secrets, name), caller)
}

// AllSecrets returns the secrets that can be read, in order, and an error for those that cannot.
func (v *Vault) AllSecrets(ctx context.Context) ([]Secret, error) {
	return list[Secret](ctx, v, Secrets)
}

// SecretsOf is AllSecrets for those that caller may use. Without a key it asks nothing of the backend.
func (v *Vault) SecretsOf(ctx context.Context, caller string) ([]Secret, error) {
	if _, err := v.keys.load(); err != nil {
		return nil, err
	}
	all, err := v.AllSecrets(ctx)
	return slices.DeleteFunc(all, func(s Secret) bool { return !s.admits(caller) }), err
}
