// Package addon gathers what an operator has added: the plugins in the config
// file and the installed packs. Everything is verified at every load.
package addon

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/plugin"
)

const maxPlugins = 32

// Set is the packs and plugins in force.
type Set struct {
	Packs   []*pack.Pack // by name
	Plugins []Plugin     // the config file's, then the packs'
	// CacheDir keeps compiled code between processes, unless it is "".
	CacheDir string
}

// Plugin is a plugin, and where it applies.
type Plugin struct {
	*plugin.Plugin
	Domains pack.Domains // nil means everywhere
}

// Module is a Plugin that is ready to run.
type Module struct {
	*plugin.Module
	Domains pack.Domains // nil means everywhere
}

// Trust is the keys that may sign plugins and packs.
func Trust(cfg *config.Config) plugin.Trust {
	trust := plugin.Trust{}
	for _, key := range cfg.PluginTrustKeys {
		trust[key.ID], _ = hex.DecodeString(key.PublicKeyHex) // config has checked it
	}
	return trust
}

// Load fails if any enabled plugin or installed pack does, since that one may be a guard.
func Load(cfg *config.Config) (*Set, error) { return LoadWith(cfg, nil) }

// LoadWith is Load as it would be with one more pack installed, if that is not nil.
func LoadWith(cfg *config.Config, candidate *pack.Pack) (*Set, error) {
	trust, folder := Trust(cfg), pack.Folder(cfg.PacksDir)
	var (
		plugins []*plugin.Plugin
		packs   []*pack.Pack
	)
	for i, entry := range cfg.Plugins {
		if entry.Enabled {
			p, err := plugin.Open(entry.Manifest, entry.Wasm, trust)
			if err != nil {
				return nil, fmt.Errorf("plugins[%d]: %w", i, err)
			}
			plugins = append(plugins, p)
		}
	}
	names, err := folder.Names()
	if err != nil {
		return nil, err
	}
	if candidate != nil && !slices.Contains(names, candidate.Name) {
		names = append(names, candidate.Name)
	}
	slices.Sort(names)
	if len(names) > pack.MaxInstalled {
		return nil, fmt.Errorf("at most %d packs can be installed", pack.MaxInstalled)
	}
	for _, name := range names {
		p, err := folder.Open(name, trust)
		switch {
		case candidate != nil && candidate.Name == name:
			if err == nil && p.KeyID != candidate.KeyID {
				return nil, fmt.Errorf("the installed %s is signed with another key, %q; to replace it, first run `dragon-head pack remove %[1]s`", name, p.KeyID)
			}
			p = candidate
		case errors.Is(err, fs.ErrNotExist): // removed meanwhile
			continue
		case err != nil:
			return nil, fmt.Errorf("%w; install it again, or run `dragon-head pack remove %s`", err, name)
		}
		packs = append(packs, p)
	}
	s, err := New(plugins, packs...)
	s.CacheDir = cfg.WasmCacheDir
	return s, err
}

// New is the set of some plugins and packs that have been verified.
func New(plugins []*plugin.Plugin, packs ...*pack.Pack) (*Set, error) {
	s := &Set{Packs: packs}
	for _, p := range plugins {
		s.Plugins = append(s.Plugins, Plugin{p, nil})
	}
	for _, from := range packs {
		for _, p := range from.Plugins {
			s.Plugins = append(s.Plugins, Plugin{p, from.Domains})
		}
	}
	if len(s.Plugins) > maxPlugins {
		return s, fmt.Errorf("the config file and the packs have more than %d plugins", maxPlugins)
	}
	for i, p := range s.Plugins {
		if slices.ContainsFunc(s.Plugins[:i], func(other Plugin) bool { return other.ID == p.ID }) {
			return s, fmt.Errorf("two plugins are called %s; the log could not tell them apart", p.ID)
		}
	}
	return s, nil
}

// Compile readies the plugins that have an entry point, in order.
func (s *Set) Compile(entry string) ([]Module, error) {
	var modules []Module
	for _, p := range s.Plugins {
		if p.Has(entry) {
			m, err := p.Compile(s.CacheDir)
			if err != nil {
				return nil, err
			}
			modules = append(modules, Module{m, p.Domains})
		}
	}
	return modules, nil
}

// Warnings names what is valid but has no effect.
func (s *Set) Warnings() []string {
	var warnings []string
	for _, p := range s.Plugins {
		if p.Has(plugin.Connector) {
			warnings = append(warnings, "plugin "+p.ID+": its connector is never called")
		}
	}
	return warnings
}
