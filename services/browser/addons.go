package browser

import (
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/skills"
)

// CheckAddons reports whether a worker with these settings could use some packs and plugins.
func CheckAddons(cfg *config.Config, added *addon.Set) error {
	if _, err := loadLibrary(cfg, added); err != nil {
		return err
	}
	_, err := added.Compile(plugin.OnState)
	return err
}

// loadLibrary reads all that an agent can call by name: the operator's and the packs' extraction rules and skills.
func loadLibrary(cfg *config.Config, added *addon.Set) (library skills.Library, err error) {
	library.Folder = cfg.Skills.Folder
	if library.Rules, err = loadRules(cfg, added); err != nil {
		return library, err
	}
	// A listed file must be good at start-up. If it is in the folder, it may change afterwards like the others there.
	if _, err = skills.Load(cfg.Skills.Files, library.Rules); err == nil {
		library.Fixed, err = skills.Load(slices.DeleteFunc(slices.Clone(cfg.Skills.Files), library.Follows), library.Rules)
	}
	if err != nil {
		return library, fmt.Errorf("skills.files: %w", err)
	}
	for _, p := range added.Packs {
		for _, f := range p.Skills {
			if err := library.Fixed.AddFrom(p.Name, f.Text, library.Rules); err != nil {
				return library, fmt.Errorf("pack %s: %s: %w", p.Name, f.Name, err)
			}
		}
	}
	return library, nil
}

func loadRules(cfg *config.Config, added *addon.Set) (extract.Library, error) {
	rules, err := extract.Load(cfg.Extract.Files)
	if err != nil {
		return nil, fmt.Errorf("extract.files: %w", err)
	}
	for _, p := range added.Packs {
		for _, f := range p.Extract {
			if err := rules.AddFrom(p.Name, f.Name, f.Text); err != nil {
				return nil, fmt.Errorf("pack %s: %s: %w", p.Name, f.Name, err)
			}
		}
	}
	return rules, nil
}
