package vault

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"
)

// ErrExists means that a profile has the name already.
var ErrExists = errors.New("exists already")

// Profile is a saved login.
type Profile struct {
	Header
	// ID tells it from an earlier profile with its name, whose sessions may still be open.
	ID string `json:"id"`
	State
}

// format is the first that holds all of the profile. A program that knew only an earlier one would drop the rest at its next save.
func (p Profile) format() int {
	if len(p.IndexedDB) > 0 {
		return indexedDBFormat
	}
	return firstFormat
}

// CreateProfile stores a new profile, in place of one with its name only if replace is set.
// With no callers, it has those of the profile that it replaces, or else only owner.
func (v *Vault) CreateProfile(ctx context.Context, p Profile, owner string, replace bool) (Profile, error) {
	inherits := len(p.Callers) == 0
	if inherits {
		p.Callers = []string{owner}
	}
	if err := p.check(); err != nil {
		return p, err
	} else if !p.fits() {
		return p, fmt.Errorf("a profile holds %s", storageLimit)
	}
	p.ID, p.Updated = rand.Text(), time.Now().UTC()
	at := slotOf(Profiles, p.Name)
	if err := v.makeRoom(ctx, at); err != nil {
		return p, err
	}
	err := update(ctx, v, at, func(old *Profile) (Profile, error) {
		if old != nil && !replace {
			return p, fmt.Errorf("%s %w", at, ErrExists)
		} else if old != nil && inherits {
			p.Callers = old.Callers
		}
		return p, nil
	})
	return p, err
}

// Profile returns a profile that caller may use.
func (v *Vault) Profile(ctx context.Context, name, caller string) (Profile, error) {
	return get[Profile](ctx, v, slotOf(Profiles, name), caller)
}

// PrepareProfile fails if a profile could not be stored under a name, so that nobody signs in for nothing.
// It returns the one that has the name now, whoever its callers are, or nil.
func (v *Vault) PrepareProfile(ctx context.Context, name string) (*Profile, error) {
	p, at := new(Profile), slotOf(Profiles, name)
	err := v.read(ctx, at, p)
	if errors.Is(err, ErrNotFound) {
		return nil, v.makeRoom(ctx, at)
	}
	return p, err
}

// AllProfiles returns the profiles that can be read, in order, and an error for those that cannot.
func (v *Vault) AllProfiles(ctx context.Context) ([]Profile, error) {
	return list[Profile](ctx, v, Profiles)
}

// SaveChanges applies to a profile what one session changed between two states, and leaves the
// rest as it is stored: a session that did nothing cannot undo another's login.
func (v *Vault) SaveChanges(ctx context.Context, name, id string, before, after State) (unsaved Unsaved, err error) {
	err = update(ctx, v, slotOf(Profiles, name), func(p *Profile) (Profile, error) {
		if p == nil || p.ID != id {
			return Profile{}, errors.New("it has been removed or replaced since this session opened")
		}
		p.Updated = time.Now().UTC()
		unsaved = p.apply(before, after, p.Updated)
		return *p, nil
	})
	return unsaved, err
}
