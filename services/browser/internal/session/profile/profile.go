package profile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/sitedata"
)

const (
	// saveEvery is how soon what a page stores by itself is saved. Chromium announces no change of a cookie.
	saveEvery = 2 * time.Second
	saveLimit = 15 * time.Second
	// How long a page has to give its local storage, and its IndexedDB, before a blank one is asked.
	pageStorageLimit, pageDatabasesLimit = 300 * time.Millisecond, time.Second
	maxNotes                             = 50 // in one session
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

	turn  chan struct{} // its holder has the rest
	tabs  *driver.Context
	saved vault.State // the browser's state, as far as the vault has its changes
	seen  vault.State // and as last read
	dirty bool        // seen has yet to be offered to the vault

	unread, unreadDatabases map[string]bool               // origins
	databases               map[string]sitedata.IndexedDB // as last read, by origin
	notes                   []string                      // on what the profile does not keep
	reported                int                           // how many of them Save has returned
}

// New returns the saver of a profile that the session's caller may use.
// That of a read-only session saves nothing: a later session's page could send a draft that this one's was not allowed to.
func New(v *vault.Vault, p vault.Profile, readOnly bool, log *slog.Logger) *Saver {
	return &Saver{
		vault: v, name: p.Name, id: p.ID, readOnly: readOnly, log: log.With("profile", p.Name), saved: p.State,
		touched: make(chan struct{}, 1), turn: make(chan struct{}, 1),
		unread: map[string]bool{}, unreadDatabases: map[string]bool{}, databases: map[string]sitedata.IndexedDB{},
	}
}

// Sites lists those for which the profile has a cookie or storage. Call it before Restore.
func (k *Saver) Sites() []string { return k.saved.Sites() }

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
	state := vault.State{Cookies: restored, Storage: map[string]vault.Storage{}, IndexedDB: map[string]vault.Databases{}}
	backstage := tabs.Backstage()
	defer backstage.Close()
	for _, origin := range k.saved.Origins() {
		if err := k.restoreOrigin(ctx, backstage, origin, state); err != nil {
			return fmt.Errorf("the storage of %s: %w", origin, err)
		}
	}
	maskTokens(masker, state)
	k.tabs, k.saved, k.seen = tabs, state, state.Clone()
	return nil
}

// restoreOrigin writes an origin's storage, and adds to restored what the browser then has.
func (k *Saver) restoreOrigin(ctx context.Context, backstage *driver.Backstage, origin string, restored vault.State) error {
	document, err := backstage.Load(ctx, origin)
	if err != nil {
		return err
	}
	restored.Storage[origin], err = document.LocalStorage(ctx, k.saved.Storage[origin])
	databases := k.saved.IndexedDB[origin]
	if err != nil || len(databases) == 0 {
		return err
	}
	refused, err := document.WriteIndexedDB(ctx, databases)
	if err != nil {
		return err
	} else if refused > 0 {
		k.note(fmt.Sprintf("the browser did not take %d of the records or databases of %s, which stay in the vault", refused, origin))
	}
	k.databases[origin], err = document.IndexedDB(ctx, sitedata.IndexedDB{Databases: databases})
	restored.IndexedDB[origin] = k.databases[origin].Databases
	return err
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
	for _, databases := range state.IndexedDB {
		for name, value := range databases.Texts() {
			offer(name, value)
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
		err := k.inTurn(ctx, k.save)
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
	k.warn(k.inTurn(ctx, func(ctx context.Context) error {
		defer func() { k.tabs = nil }()
		return k.save(ctx)
	}))
}

// Save returns once the vault has what the session has changed so far. Its error also says what has newly been left out.
func (k *Saver) Save(ctx context.Context) error {
	return k.inTurn(ctx, func(ctx context.Context) error {
		err := k.save(ctx)
		news := strings.Join(k.notes[k.reported:], "; ")
		k.reported = len(k.notes)
		if news == "" {
			return err
		} else if err != nil {
			return fmt.Errorf("%w; %s", err, news)
		}
		return errors.New(news + "; the rest was saved")
	})
}

func (k *Saver) inTurn(ctx context.Context, do func(context.Context) error) error {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
		return do(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (k *Saver) save(ctx context.Context) error {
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
	err = k.readStorage(reading, now)
	k.seen, k.dirty = now, k.dirty || !now.Equal(k.seen)
	if !k.dirty {
		return err
	}
	unsaved, failure := k.vault.SaveChanges(ctx, k.name, k.id, k.saved, now)
	if failure != nil {
		return failure
	}
	saved := now.Clone()
	for _, origin := range unsaved.Storage {
		saved.Storage[origin] = k.saved.Storage[origin]
	}
	for _, at := range unsaved.IndexedDB {
		databases := maps.Clone(saved.IndexedDB[at.Origin])
		delete(databases, at.Name)
		if old, ok := k.saved.IndexedDB[at.Origin][at.Name]; ok {
			databases[at.Name] = old
		}
		saved.IndexedDB[at.Origin] = databases
	}
	k.note(unsaved.Notes()...)
	k.saved, k.dirty = saved, false
	return err
}

func timeLeft(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return time.Until(deadline)
	}
	return saveLimit
}

// readStorage reads all local storage before any IndexedDB, which can be slow.
func (k *Saver) readStorage(ctx context.Context, into vault.State) (failure error) {
	maps.Copy(k.unread, k.tabs.TakeOrigins())
	maps.Copy(k.unreadDatabases, k.unread)
	backstage := k.tabs.Backstage()
	defer backstage.Close()
	each := func(what string, origins map[string]bool, limit time.Duration, read func(context.Context, string, sitedata.Document) error) {
		for origin := range origins {
			err := backstage.Read(ctx, origin, limit, func(ctx context.Context, d sitedata.Document) error { return read(ctx, origin, d) })
			if err != nil {
				failure = cmp.Or(failure, fmt.Errorf("the %s of %s could not be read: %w", what, origin, err))
			}
			if ctx.Err() != nil {
				return
			}
			delete(origins, origin)
		}
	}
	each("local storage", k.unread, pageStorageLimit, func(ctx context.Context, origin string, d sitedata.Document) error {
		items, err := d.LocalStorage(ctx, nil)
		if err == nil {
			put(into.Storage, origin, items)
		}
		return err
	})
	busy := map[string]bool{}
	each("IndexedDB", k.unreadDatabases, pageDatabasesLimit, func(ctx context.Context, origin string, d sitedata.Document) error {
		read, err := d.IndexedDB(ctx, k.databases[origin])
		if err == nil {
			k.databases[origin] = read
			put(into.IndexedDB, origin, read.Databases)
			k.note(read.Notes...)
		}
		if read.Busy {
			busy[origin] = true
		}
		return err
	})
	maps.Copy(k.unreadDatabases, busy)
	return failure
}

// put keeps no origin that has nothing.
func put[M ~map[string]V, V any](byOrigin map[string]M, origin string, stored M) {
	byOrigin[origin] = stored
	if len(stored) == 0 {
		delete(byOrigin, origin)
	}
}

// note logs what a profile does not keep, and has the next Save report it. Each is said once.
func (k *Saver) note(notes ...string) {
	for _, note := range notes {
		if len(k.notes) < maxNotes && !slices.Contains(k.notes, note) {
			k.notes = append(k.notes, note)
			k.warn(errors.New(note))
		}
	}
}
