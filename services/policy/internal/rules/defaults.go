package rules

import (
	"cmp"
	"crypto/sha256"
	_ "embed" // for the default rules
	"fmt"
	"slices"
	"sync"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/words"
)

// DefaultsFile is the default rules, as a rule file.
//
//go:embed defaults.json
var DefaultsFile []byte

// changeRule is the default rule that config.DefaultsGrave leaves out.
const changeRule = "hold-change"

var defaults = sync.OnceValue(func() *Set {
	set, err := Parse("defaults", DefaultsFile)
	if err != nil {
		panic(err)
	}
	return set
})

// WithDefaults returns the rules with the default ones behind them.
func (s *Set) WithDefaults(level config.Defaults) *Set {
	if level == config.DefaultsOff {
		return s
	}
	layered := &Set{rules: s.rules, mocks: s.mocks, defaults: defaults().rules}
	if level == config.DefaultsGrave {
		layered.defaults = slices.DeleteFunc(slices.Clone(layered.defaults), func(r *rule) bool { return r.id == changeRule })
	}
	all := fmt.Appendf(nil, "%q %q %q %q", s.digest, cmp.Or(level, config.DefaultsChanges), defaults().digest, words.Digest())
	layered.digest = fmt.Sprintf("sha256:%x", sha256.Sum256(all))
	return layered
}
