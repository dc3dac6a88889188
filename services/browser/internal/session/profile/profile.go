// Package profile restores a profile into a session, and saves what the session then changes.
package profile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
)

const (
	// saveEvery is how soon what a page stores by itself is saved. Chromium announces no change of a cookie.
	saveEvery = 2 * time.Second
	saveLimit = 15 * time.Second
	// A restored value is masked from this length on. A shorter one is more often a name or a setting.
	minTokenBytes, maxTokenBytes = 16, 4096
)

// Saver keeps one session's profile up to date in the vault. It saves nothing until Restore has succeeded.
type Saver struct {
	vault    *vault.Vault
	name, id string
	readOnly bool
	log      *slog.Logger
	touched  chan struct{}

	turn   chan struct{} // its holder has the rest
	tabs   *driver.Context
	saved  vault.State     // the browser's state, as far as the vault has its changes
	seen   vault.State     // and as last read
	dirty  bool            // seen has yet to be offered to the vault
	unread map[string]bool // origins
}

// New returns the saver of a profile that the session's caller may use.
// That of a read-only session saves nothing: a later session's page could send a draft that this one's was not allowed to.
func New(v *vault.Vault, p vault.Profile, readOnly bool, log *slog.Logger) *Saver {
	return &Saver{
		vault: v, name: p.Name, id: p.ID, readOnly: readOnly, log: log.With("profile", p.Name), saved: p.State,
		touched: make(chan struct{}, 1), turn: make(chan struct{}, 1), unread: map[string]bool{},
	}
}

// Sites lists those for which the profile has a cookie or storage. Call it before Restore.
func (k *Saver) Sites() (sites []string) {
	for _, c := range k.saved.Cookies {
		sites = append(sites, site.OfHost(strings.TrimPrefix(c.Domain, ".")))
	}
	for origin := range k.saved.Storage {
		sites = append(sites, site.Of(origin))
	}
	return sites
}

// Restore puts the profile into a context that has loaded nothing, and has its tokens masked. Call it before any other method.
func (k *Saver) Restore(ctx context.Context, tabs *driver.Context, masker *mask.Masker) error {
	cookies := slices.DeleteFunc(slices.Clone(k.saved.Cookies), func(c vault.Cookie) bool { return c.Expired(time.Now()) })
	if err := tabs.SetCookies(ctx, cookies); err != nil {
		return fmt.Errorf("the browser did not take its cookies: %w", err)
	}
	// Changes are measured from what the browser has, so what it dropped is not taken for a deletion.
	restored, err := tabs.Cookies(ctx)
	if err != nil {
		return err
	} else if len(restored) < len(cookies) {
		k.log.WarnContext(ctx, "the browser dropped some of a profile's cookies, which stay in the vault", "dropped", len(cookies)-len(restored))
	}
	state := vault.State{Cookies: restored, Storage: map[string]vault.Storage{}}
	backstage := tabs.Backstage()
	defer backstage.Close()
	for origin, items := range k.saved.Storage {
		if state.Storage[origin], err = backstage.Write(ctx, origin, items); err != nil {
			return fmt.Errorf("the local storage of %s: %w", origin, err)
		}
	}
	maskTokens(masker, state)
	k.tabs, k.saved, k.seen = tabs, state, state.Clone()
	return nil
}

// maskTokens has what looks like a credential masked if a page shows it.
func maskTokens(masker *mask.Masker, state vault.State) {
	offer := func(name, value string) {
		if len(value) >= minTokenBytes && len(value) <= maxTokenBytes {
			masker.Expect(name, value)
		}
	}
	for _, c := range state.Cookies {
		if c.HTTPOnly {
			c.Name = "cookie"
		}
		offer(c.Name, c.Value)
	}
	for _, items := range state.Storage {
		for name, value := range items {
			offer(name, strings.Trim(string(value), `"\`))
		}
	}
}

// Run saves from time to time, and after Touched, until done is closed.
func (k *Saver) Run(done <-chan struct{}) {
	tick := time.NewTicker(saveEvery)
	defer tick.Stop()
	for failing := false; ; {
		select {
		case <-done:
			return
		case <-tick.C:
		case <-k.touched:
		}
		ctx, cancel := context.WithTimeout(context.Background(), saveLimit)
		err := k.Save(ctx)
		cancel()
		if !failing {
			k.warn(err)
		}
		failing = err != nil
	}
}

func (k *Saver) warn(err error) {
	if err != nil && !errors.Is(err, devtools.ErrClosed) {
		k.log.Warn("a profile was not wholly saved", "error", err)
	}
}

// Touched says that cookies or storage may have changed. It does not block.
func (k *Saver) Touched() {
	select {
	case k.touched <- struct{}{}:
	default:
	}
}

// Flush saves one last time, while Chromium still has the session's context. Nothing is saved after it.
func (k *Saver) Flush(ctx context.Context) {
	k.warn(k.save(ctx, true))
}

// Save returns once the vault has what the session has changed so far.
func (k *Saver) Save(ctx context.Context) error { return k.save(ctx, false) }

func (k *Saver) save(ctx context.Context, last bool) error {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if last {
		defer func() { k.tabs = nil }()
	}
	if k.tabs == nil || k.readOnly {
		return nil
	}
	cookies, err := k.tabs.Cookies(ctx)
	if err != nil {
		return err
	}
	now := k.seen.Clone()
	now.Cookies = cookies
	// What cannot be read in time is left as it was, and does not keep the rest from being saved.
	reading, cancel := context.WithTimeout(ctx, timeLeft(ctx)*2/3)
	defer cancel()
	err = k.readStorage(reading, now.Storage)
	k.seen, k.dirty = now, k.dirty || !now.Equal(k.seen)
	if !k.dirty {
		return err
	}
	unsaved, failure := k.vault.SaveChanges(ctx, k.name, k.id, k.saved, now)
	if failure != nil {
		return failure
	}
	saved := now.Clone()
	for _, origin := range unsaved {
		saved.Storage[origin] = k.saved.Storage[origin]
		err = fmt.Errorf("it has no room for the local storage of %s", origin)
	}
	k.saved, k.dirty = saved, false
	return err
}

func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return saveLimit
}

func (k *Saver) readStorage(ctx context.Context, into map[string]vault.Storage) (failure error) {
	maps.Copy(k.unread, k.tabs.TakeOrigins())
	backstage := k.tabs.Backstage()
	defer backstage.Close()
	for origin := range k.unread {
		items, err := backstage.Read(ctx, origin)
		switch {
		case err != nil:
			failure = fmt.Errorf("the local storage of %s could not be read: %w", origin, err)
			if ctx.Err() != nil {
				return failure
			}
		case len(items) == 0:
			delete(into, origin)
		default:
			into[origin] = items
		}
		delete(k.unread, origin)
	}
	return failure
}
