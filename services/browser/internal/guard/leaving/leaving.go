package leaving

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// MaxValues bounds the values that one session follows.
	MaxValues = 10_000
	// maxListed bounds the values that one effect names.
	maxListed = 100
	// maxHomes bounds the sites that a fact names for one value.
	maxHomes = 8
	// maxKept is the most text that may be in a field for what is typed after it to be read as its continuation.
	maxKept = 500

	kindSecret = "secret"
)

// ErrFull means that no further value can be entered.
var ErrFull = fmt.Errorf("a session can enter at most %d different masked values; open a new one", MaxValues)

// Values is what one session follows. It is safe for concurrent use.
type Values struct {
	masker *mask.Masker

	mu      sync.Mutex
	byText  map[string]*value
	known   []*value // only ever appended to, like entered
	entered []*value
}

type value struct {
	name, kind string
	pattern    pattern

	// Guarded by Values.mu.
	homes   []string
	entered bool
	// portable says that the agent brought it, and that it is of a kind that people sign in with on many sites.
	portable bool
}

// New returns the values of a session that has entered none.
func New(masker *mask.Masker) *Values { return &Values{masker: masker, byText: map[string]*value{}} }

// add returns the value with some text, and gives it further homes. v.mu is held.
func (v *Values) add(name, kind, text string, homes []string) (*value, error) {
	found := v.byText[text]
	if found == nil {
		if len(v.known) >= MaxValues {
			return nil, ErrFull
		}
		found = &value{name: name, kind: kind, pattern: newPattern(kind, text)}
		found.portable = len(homes) == 0 && slices.Contains([]string{"email", "phone", kindSecret}, kind)
		v.byText[text], v.known = found, append(v.known, found)
	}
	if found.name == name || !strings.HasPrefix(name, "[") {
		found.settle(homes...)
	}
	return found, nil
}

func (v *value) settle(sites ...string) {
	for _, site := range sites {
		if site != "" && !slices.Contains(v.homes, site) {
			v.homes = append(v.homes, site)
		}
	}
}

// An Entry is the masked values in something that the agent is about to enter.
type Entry []*value

// Secret returns the entry of a vault's secret that is for some origins. From now on it is also known if the agent types it out.
func (v *Values) Secret(name, text string, origins []string) (Entry, error) {
	var sites []string
	for _, origin := range origins {
		sites = append(sites, site.Of(origin))
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	found, err := v.add("{{secret."+name+"}}", kindSecret, text, sites)
	if err != nil {
		return nil, err
	}
	return Entry{found}, nil
}

// Typed returns the entry of text that goes into a field, after kept. secret says that the field is for a password or the like.
func (v *Values) Typed(kept, text string, secret bool) (Entry, error) {
	entry, err := v.read(text, true)
	if err == nil && kept != "" && len(kept) <= maxKept {
		var before, after Entry
		before, _ = v.read(kept, false) // the next read has the same error
		after, err = v.read(kept+text, true)
		entry = append(entry, slices.DeleteFunc(after, func(found *value) bool { return slices.Contains(before, found) })...)
	}
	if err != nil || !secret || len(entry) > 0 || len(text) < minSought {
		return entry, err
	}
	name := v.masker.Secret(text, "")
	v.mu.Lock()
	defer v.mu.Unlock()
	found, err := v.add(name, kindSecret, text, nil)
	return Entry{found}, err
}

// InURL returns the entry of an address that the agent asks for. It leaves out values that are new to the session, since many ids look like cards.
func (v *Values) InURL(address string) (Entry, error) { return v.read(address, false) }

// read finds the known values in text, and those that masking hides. Of the latter, it takes one that no page has shown only if unseen is set.
func (v *Values) read(text string, unseen bool) (Entry, error) {
	var masked []mask.Value
	readings(func(reading string) {
		for _, found := range v.masker.Values(reading) {
			if len(found.Sites) > 0 || unseen && reading == text {
				masked = append(masked, found)
			}
		}
	}, text)
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := search(v.known, text)
	for _, m := range masked {
		found, err := v.add(m.Placeholder, m.Kind, m.Text, m.Sites)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(entry, found) {
			entry = append(entry, found)
		}
	}
	return entry, nil
}

// Foreign returns the source of a value in an entry that does not belong to the site where it is to be typed, or nil.
func (v *Values) Foreign(entry Entry, site string) *mask.Source {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, found := range entry {
		if len(found.homes) > 0 && !found.portable && !slices.Contains(found.homes, site) {
			return &mask.Source{Kind: found.kind, Sites: found.firstHomes()}
		}
	}
	return nil
}

func (v *value) firstHomes() []string { return slices.Clone(v.homes[:min(len(v.homes), maxHomes)]) }

// Enter has an entry's values looked for from now on. site is where they are being typed, or "" for an address.
func (v *Values) Enter(entry Entry, site string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, found := range entry {
		found.settle(site)
		if !found.entered {
			found.entered, v.entered = true, append(v.entered, found)
		}
	}
}

// Any reports whether a value has been entered.
func (v *Values) Any() bool { return len(v.following()) > 0 }

func (v *Values) following() []*value {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.entered
}

// To lists the entered values that are in some parts of a request and do not belong to its destination. page is the site of the tab that sends it.
func (v *Values) To(site, page string, parts ...string) (leaving []events.Leaving) {
	v.mu.Lock()
	foreign := slices.DeleteFunc(slices.Clone(v.entered), func(found *value) bool { return slices.Contains(found.homes, site) })
	v.mu.Unlock()
	carried := search(foreign, parts...)
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, found := range carried {
		// A site that the agent is on, and that shows the value itself, has it already.
		if len(leaving) < maxListed && (site != page || !v.masker.SeenOn(found.name, site)) {
			leaving = append(leaving, events.Leaving{Value: found.name, Kind: found.kind, From: found.firstHomes(), To: site})
		}
	}
	return leaving
}

// Allow notes that a person has let some values go to a site, which has them from now on.
func (v *Values) Allow(leaving []events.Leaving) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, l := range leaving {
		for _, found := range v.entered {
			if found.name == l.Value {
				found.settle(l.To)
			}
		}
	}
}

// Still returns those of some values that no person has let go meanwhile.
func (v *Values) Still(leaving []events.Leaving) (still []events.Leaving) {
	if len(leaving) >= maxListed {
		return leaving // there may be more
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, l := range leaving {
		if slices.ContainsFunc(v.entered, func(found *value) bool { return found.name == l.Value && !slices.Contains(found.homes, l.To) }) {
			still = append(still, l)
		}
	}
	return still
}

// Hide takes masked text, and replaces all of it with a placeholder if it still holds an entered value, in a spelling that masking does not know.
func (v *Values) Hide(masked string) string {
	found := search(v.following(), masked)
	if len(found) == 0 {
		return masked
	}
	v.masker.Expect("token", masked) // so that it is masked in the page's address and in diagnostics too
	if !strings.HasPrefix(found[0].name, "[") {
		return events.SecretPlaceholder
	}
	return found[0].name
}

// HideInURL is Hide for a masked URL, path or host name. It keeps the segments, parameters and labels that hold no value.
func (v *Values) HideInURL(masked string) string {
	holds := func(s string) bool { return len(search(v.following(), s)) > 0 }
	if !holds(masked) {
		return masked
	}
	var hide func(text, separators string) string
	hide = func(text, separators string) string {
		if separators == "" || !holds(text) {
			return v.Hide(text)
		}
		pieces := strings.Split(text, separators[:1])
		for i, piece := range pieces {
			pieces[i] = hide(piece, separators[1:])
		}
		return v.Hide(strings.Join(pieces, separators[:1]))
	}
	scheme, rest, absolute := strings.Cut(masked, "://")
	if !absolute || strings.ContainsAny(scheme, "/?") {
		return hide(masked, "/")
	}
	end := strings.IndexAny(rest+"/", "/?#")
	path, query, hasQuery := strings.Cut(rest[end:], "?")
	address := scheme + "://" + hide(rest[:end], ":.")
	if path != "" {
		address += "/" + hide(strings.TrimPrefix(path, "/"), "/")
	}
	if hasQuery {
		address += "?" + hide(query, "&=")
	}
	return address
}
