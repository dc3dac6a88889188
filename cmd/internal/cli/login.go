package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser"
)

const maxImportedSites = 50

// withPerson is with(vault.Open, run) for a command that an agent's shell must not run.
func withPerson(run func(context.Context, operator, *vault.Vault, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return operate(func(_ context.Context, o operator, _ []string) error {
			if err := o.checkPerson(); err != nil {
				return err
			}
			return with(vault.Open, func(ctx context.Context, v *vault.Vault, args []string) error { return run(ctx, o, v, args) })(cmd, args)
		})(cmd, args)
	}
}

func loginCommand(target *profileTarget) *cobra.Command {
	return &cobra.Command{
		Use: "login NAME URL", Short: "Sign in to a site in a window, and keep the login in a profile", Args: itemName("URL"),
		Long: "Open a window of Chrome, Chromium or Edge at URL. Sign in, and then close it or press Enter.\n" +
			"The profile, which is made if need be, gets the logins of the sites that the first tab and its popups have shown.",
		RunE: withPerson(func(ctx context.Context, o operator, v *vault.Vault, args []string) error {
			address, err := webAddress(args[1])
			if err != nil {
				return usagef("URL: %w", err)
			}
			existing, err := v.PrepareProfile(ctx, args[0])
			if err != nil {
				return err
			}
			adds := existing != nil && !target.replace
			if adds && target.callers != nil {
				return usagef("profile %s exists already, and keeps its callers; leave --caller out, or start it afresh with --replace", existing.Name)
			}
			login, err := browser.LoginWindow(ctx, o.cfg, o.log, address, awaitEnter)
			if err != nil {
				return nothingSaved(ctx, err)
			}
			state, err := keepable(login, "no site stored anything in the first tab or its popups")
			if err != nil {
				return err
			} else if !adds {
				return target.store(ctx, v, args[0], state)
			}
			unsaved, err := v.SaveChanges(ctx, existing.Name, existing.ID, vault.State{}, state)
			if err != nil {
				return fmt.Errorf("profile %s: %w", existing.Name, err)
			}
			warnOf(unsaved.Notes())
			_, err = fmt.Printf("Added to profile %s, for %s.\n", existing.Name, strings.Join(existing.Callers, ", "))
			return err
		}),
	}
}

// awaitEnter tells the person what to do.
func awaitEnter() <-chan struct{} {
	fmt.Fprintln(os.Stderr, "Sign in in the window. Then close it, or press Enter here. Ctrl-C saves nothing.\n"+
		"Only the sites that its first tab and their popups show are kept, so open your password manager or mail in a new tab.")
	return enters()
}

func importFromChrome(ctx context.Context, v *vault.Vault, target *profileTarget, name, dir string, sites []string) error {
	var urls []string
	for _, given := range sites {
		address, err := webAddress(given)
		if err != nil {
			return usagef("--site: %w", err)
		}
		urls = append(urls, address)
	}
	if existing, err := v.PrepareProfile(ctx, name); err != nil {
		return err
	} else if existing != nil && !target.replace {
		return fmt.Errorf("profile %s %w; %s", existing.Name, vault.ErrExists, replaceHint)
	}
	login, err := browser.LoginFromChrome(ctx, dir, urls, func(dir string) {
		fmt.Fprintf(os.Stderr, "Choose Allow when the browser asks about remote debugging (%s).\n", dir)
	})
	if err != nil {
		return nothingSaved(ctx, err)
	}
	fmt.Fprintln(os.Stderr, "You can now turn remote debugging off again, at chrome://inspect/#remote-debugging.")
	state, err := keepable(login, "the browser has no login for those sites")
	if err != nil {
		return err
	}
	return target.store(ctx, v, name, state)
}

// webAddress spells a URL's origin as a browser does. With no scheme it is https.
func webAddress(given string) (string, error) {
	origin, err := site.ParseOrigin(given)
	if err != nil {
		return "", err
	}
	given = strings.TrimSpace(given)
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	u, err := url.Parse(given)
	if err != nil {
		return "", err
	}
	u.Scheme, u.Host, _ = strings.Cut(origin, "://")
	return u.String(), nil
}

func nothingSaved(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("interrupted; nothing was saved")
	}
	return err
}

// keepable returns as much of a login as a profile holds, and says what that is.
func keepable(login browser.Login, ifEmpty string) (vault.State, error) {
	state, notes := login.Fit(time.Now())
	warnOf(append(login.Notes, notes...))
	if len(state.Sites()) == 0 {
		return state, errors.New(ifEmpty + "; nothing was saved")
	}
	_, err := fmt.Printf("Sites: %s.\n", strings.Join(state.Sites(), ", "))
	return state, err
}

func warnOf(notes []string) {
	for _, note := range notes {
		warn(note)
	}
}
