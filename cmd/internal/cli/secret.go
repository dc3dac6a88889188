package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/internal/vault"
)

func secretCommand() *cobra.Command {
	var asJSON bool
	list := jsonFlag(&cobra.Command{
		Use: "list", Short: "List the secrets, without their values", Args: cobra.NoArgs,
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, _ []string) error { return listSecrets(ctx, v, asJSON) }),
	}, &asJSON)
	return group("secret", "Keep values that an agent can type and never sees", setSecretCommand(), list, removeCommand(vault.Secrets))
}

func setSecretCommand() *cobra.Command {
	var (
		origins, callers []string
		isSeed           bool
	)
	cmd := &cobra.Command{
		Use: "set NAME --origin URL", Short: "Add or replace a secret; its value comes from a prompt or stdin", Args: itemName(),
		RunE: with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error {
			s := vault.Secret{Header: vault.Header{Name: args[0], Callers: callerList(callers)}}
			if s.Callers == nil {
				s.Callers = []string{osUser()}
			}
			for _, given := range origins {
				if origin, err := site.ParseOrigin(given); err != nil {
					return usagef("--origin: %w", err)
				} else if !slices.Contains(s.Origins, origin) {
					s.Origins = append(s.Origins, origin)
				}
			}
			if s.Origins == nil {
				return usagef("--origin is needed: where it may be typed, such as https://login.example.com")
			}
			var err error
			if s.Value, err = readSecret(ctx, s.Name); err != nil {
				return fmt.Errorf("read the value: %w", err)
			}
			// Typed as it is, such a URI would hand its seed to the page.
			if isSeed || strings.HasPrefix(strings.ToLower(strings.TrimSpace(s.Value)), "otpauth://") {
				s.Value, s.TOTP, err = vault.ParseTOTP(s.Value)
			}
			if err == nil {
				err = v.SetSecret(ctx, s)
			}
			if err == nil {
				_, err = fmt.Printf("{{secret.%s}} types the %s on %s, for %s.\n", s.Name, secretKind(s.TOTP != nil), strings.Join(s.Origins, ", "), strings.Join(s.Callers, ", "))
			}
			return err
		}),
	}
	cmd.Flags().StringArrayVar(&origins, "origin", nil, "the `URL` of an origin on which it may be typed; repeat for more")
	cmd.Flags().BoolVar(&isSeed, "totp", false, "the value is a TOTP seed or otpauth:// URI, and the current code is typed")
	return callerFlag(cmd, &callers)
}

func secretKind(isSeed bool) string {
	if isSeed {
		return "current code"
	}
	return "value"
}

func callerList(given []string) (callers []string) {
	for _, caller := range given {
		callers = append(callers, strings.TrimSpace(caller))
	}
	return callers
}

// readSecret takes a line from the terminal without showing it, or else all of stdin less its last line breaks.
func readSecret(ctx context.Context, name string) (string, error) {
	read := func() ([]byte, error) { return textfile.Decode(os.Stdin, 4*vault.MaxSecretBytes) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer func() {
			_ = term.Restore(fd, state) // an interrupt leaves the read waiting, with echo off
			fmt.Fprintln(os.Stderr)
		}()
		fmt.Fprintf(os.Stderr, "Value of %s (not shown): ", name)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var value []byte
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", errors.New("interrupted")
	case err := <-done:
		return strings.TrimRight(strings.ReplaceAll(string(value), "\r\n", "\n"), "\r\n"), err
	}
}

func listSecrets(ctx context.Context, v *vault.Vault, asJSON bool) error {
	type listed struct {
		vault.Header
		Origins []string `json:"origins"`
		TOTP    bool     `json:"totp"`
	}
	secrets, err := v.AllSecrets(ctx)
	var rows []listed
	for _, s := range secrets {
		rows = append(rows, listed{s.Header, s.Origins, s.TOTP != nil})
	}
	return printList(rows, err, asJSON, "The vault has no secrets.", "NAME\tTYPES\tORIGINS\tCALLERS\tUPDATED", func(s listed) []string {
		return []string{s.Name, secretKind(s.TOTP), strings.Join(s.Origins, ", "), strings.Join(s.Callers, ", "), localTime(s.Updated)}
	})
}
