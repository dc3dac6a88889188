package browser

import (
	"fmt"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// CheckAddons reports whether a worker with these settings could use some packs and plugins.
func CheckAddons(cfg *config.Config, added *addon.Set) error {
	if _, _, err := loadLibrary(cfg, added); err != nil {
		return err
	}
	_, err := added.Compile(plugin.OnState)
	return err
}

// loadLibrary reads all that an agent can call by name: the operator's and the packs' extraction rules and skills.
func loadLibrary(cfg *config.Config, added *addon.Set) (extract.Library, skillSet, error) {
	rules, err := loadRules(cfg, added)
	if err != nil {
		return nil, nil, err
	}
	skills, err := loadSkills(cfg.Skills.Files, rules)
	if err != nil {
		return nil, nil, fmt.Errorf("skills.files: %w", err)
	}
	for _, p := range added.Packs {
		for _, f := range p.Skills {
			if err := skills.addFrom(p.Name, f.Text, rules); err != nil {
				return nil, nil, fmt.Errorf("pack %s: %s: %w", p.Name, f.Name, err)
			}
		}
	}
	return rules, skills, nil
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
