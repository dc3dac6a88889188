package vault

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/textfile"
)

// MaxImportBytes bounds a storage-state file.
const MaxImportBytes = 32 << 20

// maxExpires is the end of the year 9999. A larger number is in milliseconds.
const maxExpires = 253402300799

type playwrightCookie struct {
	Name, Value            *string
	Domain, Path, SameSite string
	Expires                float64
	HTTPOnly, Secure       bool
	PartitionKey           string
	CrossSite              *bool `json:"_crHasCrossSiteAncestor"`
}

type playwrightOrigin struct {
	Origin       string
	LocalStorage []struct {
		Name  *string
		Value json.RawMessage
	}
	IndexedDB []playwrightDatabase
}

// ReadPlaywright reads the file that Playwright's storageState writes. The notes say what was left out.
func ReadPlaywright(text []byte, now time.Time) (s State, notes []string, err error) {
	var file struct {
		Cookies []playwrightCookie
		Origins []playwrightOrigin
	}
	err = textfile.UnmarshalJSON(text, &file, textfile.Lenient, textfile.IgnoreUnknown)
	if e, ok := errors.AsType[textfile.SyntaxError](err); ok { // the characters at fault may be part of a secret
		return s, nil, fmt.Errorf("line %d: not valid JSON; use the file as Playwright wrote it, with no comments or trailing commas", e.Line)
	} else if err != nil {
		return s, nil, fmt.Errorf(`expected Playwright's storage state, an object with "cookies" and "origins": %w`, err)
	}
	cookies, expired := map[Cookie]Cookie{}, 0
	for i, given := range file.Cookies {
		if c, err := given.cookie(); err != nil {
			return s, nil, fmt.Errorf("cookie %d: %w", i+1, err)
		} else if c.Expired(now) {
			expired++
		} else {
			cookies[c.identity()] = c
		}
	}
	s.applyCookies(nil, cookies, now)
	if expired > 0 {
		notes = append(notes, fmt.Sprintf("cookies that have expired were left out: %d", expired))
	}
	s.Storage = map[string]Storage{}
	databases := map[string]Databases{}
	for i, given := range file.Origins {
		origin, items, err := given.storage()
		if err != nil {
			return s, nil, fmt.Errorf("origin %d: %w", i+1, err)
		}
		for j, listed := range given.IndexedDB {
			database, err := listed.database()
			if err != nil {
				notes = append(notes, fmt.Sprintf("database %d of %s was left out: %v", j+1, origin, err))
				continue
			}
			if databases[origin] == nil {
				databases[origin] = Databases{}
			}
			databases[origin][*listed.Name] = database
		}
		maps.Copy(items, s.Storage[origin])
		if len(items) > 0 {
			s.Storage[origin] = items
		}
	}
	if len(databases) > 0 {
		notes = append(notes, Unsaved{IndexedDB: s.applyDatabases(nil, databases)}.Notes()...)
	}
	if len(s.Cookies)+len(s.Origins()) == 0 {
		return s, notes, errors.New("it has no unexpired cookie under \"cookies\" and no storage to keep under \"origins\"; sign in, and save the storage state again")
	}
	return s, notes, nil
}

func (p playwrightCookie) cookie() (Cookie, error) {
	c := Cookie{
		Domain: strings.ToLower(strings.TrimSpace(p.Domain)), Path: cmp.Or(strings.TrimSpace(p.Path), "/"),
		Expires: max(p.Expires, 0), HTTPOnly: p.HTTPOnly, Secure: p.Secure,
	}
	policies := []string{"", "Strict", "Lax", "None"}
	policy := slices.IndexFunc(policies, func(name string) bool { return strings.EqualFold(name, strings.TrimSpace(p.SameSite)) })
	_, badDomain := site.ParseOrigin(strings.TrimPrefix(c.Domain, "."))
	switch {
	case p.Name == nil || p.Value == nil:
		return c, errors.New("it needs a name and a value")
	case badDomain != nil || strings.Contains(c.Domain, "/"):
		return c, errors.New("its domain must be a host name, such as .example.com")
	case c.Path[0] != '/':
		return c, errors.New("its path must start with /")
	case c.Expires > maxExpires:
		return c, errors.New("expires must be Unix time in seconds, or -1")
	case policy < 0:
		return c, errors.New("sameSite must be Strict, Lax or None")
	}
	c.Name, c.Value, c.SameSite = strings.TrimSpace(*p.Name), strings.TrimSpace(*p.Value), policies[policy]
	// Firefox and WebKit report None for a cookie that did not say, and Chromium takes None only with Secure.
	if c.SameSite == "None" && !c.Secure {
		c.SameSite = ""
	}
	if p.PartitionKey != "" {
		c.Partition = Partition{p.PartitionKey, p.CrossSite == nil || *p.CrossSite}
	}
	return c, nil
}

func (p playwrightOrigin) storage() (string, Storage, error) {
	origin, err := site.ParseOrigin(p.Origin)
	if err != nil {
		return "", nil, err
	}
	items := Storage{}
	for i, item := range p.LocalStorage {
		if item.Name == nil || !bytes.HasPrefix(item.Value, []byte(`"`)) {
			return "", nil, fmt.Errorf("localStorage item %d needs a name and a value, both strings", i+1)
		}
		items[*item.Name] = item.Value
	}
	return origin, items, nil
}
