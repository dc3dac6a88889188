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
	// Large databases are read in the background, with a pause of largePause times as long as their last reading took, and at most maxLargeWait.
	// A call interrupts that reading, unless it is overdue by maxLargeWait.
	largePause, maxLargeWait = 20, 30 * time.Second
	// How long a page has to give its local storage, and its IndexedDB, before a blank one is asked.
	pageStorageLimit, pageDatabasesLimit = 300 * time.Millisecond, time.Second
	maxNotes                             = 50 // in one session
	// A restored value is masked from this length on. A shorter one is more often a name or a setting.
	minTokenBytes, maxTokenBytes = 16, 4096
)

var errInterrupted = errors.New("a call needs the profile")

// Saver keeps one session's profile up to date in the vault. It saves nothing until Restore has succeeded.
type Saver struct {
	vault    *vault.Vault
	name, id string
	readOnly bool
	log      *slog.Logger
	touched  chan struct{}
	wanted   chan struct{} // offered by whoever waits for the turn

	turn  chan struct{} // its holder has the rest
	tabs  *driver.Context
	saved vault.State // the browser's state, as far as the vault has its changes
	seen  vault.State // and as last read
	dirty bool        // seen has yet to be offered to the vault

	unread, unreadDatabases, unreadLarge map[string]bool               // origins
	databases                            map[string]sitedata.IndexedDB // as last read, by origin
	notes                                []string                      // on what the profile does not keep
	largeDue                             time.Time                     // when the background is to read the large databases
	reported                             int                           // how many of them Save has returned
}

// New returns the saver of a profile that the session's caller may use.
// That of a read-only session saves nothing: a later session's page could send a draft that this one's was not allowed to.
func New(v *vault.Vault, p vault.Profile, readOnly bool, log *slog.Logger) *Saver {
	return &Saver{
		vault: v, name: p.Name, id: p.ID, readOnly: readOnly, log: log.With("profile", p.Name), saved: p.State, largeDue: time.Now(),
		touched: make(chan struct{}, 1), turn: make(chan struct{}, 1), wanted: make(chan struct{}),
		unread: map[string]bool{}, unreadDatabases: map[string]bool{}, unreadLarge: map[string]bool{}, databases: map[string]sitedata.IndexedDB{},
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
		save := k.saveSmall
		select {
		case <-done:
			return
		case <-tick.C:
			save = k.saveLargeIfDue
		case <-k.touched:
		}
		ctx, cancel := context.WithTimeout(context.Background(), saveLimit)
		err := k.inTurn(ctx, save)
		cancel()
		if !failing {
			k.warn(err)
		}
		failing = err != nil
	}
}

func (k *Saver) saveSmall(ctx context.Context) error { return k.save(ctx, false, nil) }

func (k *Saver) saveLargeIfDue(ctx context.Context) error {
	began, interrupt := time.Now(), k.wanted
	if len(k.unreadLarge) == 0 {
		k.largeDue = began
	}
	if !began.After(k.largeDue) {
		return k.saveSmall(ctx)
	} else if began.Sub(k.largeDue) > maxLargeWait {
		interrupt = nil
	}
	err := k.save(ctx, true, interrupt)
	if errors.Is(err, errInterrupted) {
		return nil
	}
	k.largeDue = time.Now().Add(min(largePause*time.Since(began), maxLargeWait))
	return err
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
		return k.save(ctx, true, nil)
	}))
}

// Save returns once the vault has what the session has changed so far, though in large databases only if withLarge is set.
// Its error also says what has newly been left out.
func (k *Saver) Save(ctx context.Context, withLarge bool) error {
	return k.inTurn(ctx, func(ctx context.Context) error {
		err := k.save(ctx, withLarge, nil)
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
	for taken := false; !taken; {
		select {
		case k.turn <- struct{}{}:
			taken = true
		case k.wanted <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer func() { <-k.turn }()
	return do(ctx)
}

// save reads the browser's state and gives the vault its changes. A value on interrupt, which may be nil, cuts the reading short.
func (k *Saver) save(ctx context.Context, withLarge bool, interrupt <-chan struct{}) error {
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
	reading, stop := context.WithCancelCause(reading)
	go func() {
		select {
		case <-interrupt:
			stop(errInterrupted)
		case <-reading.Done():
		}
	}()
	err = k.readStorage(reading, now, withLarge)
	if err != nil && errors.Is(context.Cause(reading), errInterrupted) {
		err = errInterrupted
	}
	stop(nil)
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
func (k *Saver) readStorage(ctx context.Context, into vault.State, withLarge bool) (failure error) {
	maps.Copy(k.unread, k.tabs.TakeOrigins())
	maps.Copy(k.unreadDatabases, k.unread)
	readDatabases := sitedata.Document.SmallDatabases
	if withLarge {
		readDatabases = sitedata.Document.IndexedDB
		maps.Copy(k.unreadDatabases, k.unreadLarge)
	}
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
		read, err := readDatabases(d, ctx, k.databases[origin])
		if err == nil {
			delete(k.unreadLarge, origin)
			if read.Skipped {
				k.unreadLarge[origin] = true
			}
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
