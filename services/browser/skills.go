package browser

import (
	"errors"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/skills"
)

// CountSkills loads every skill that a worker with these settings would have. The error names each bad file in the skills folder.
func CountSkills(cfg *config.Config) (int, error) {
	added, err := addon.Load(cfg)
	if err != nil {
		return 0, err
	}
	library, err := loadLibrary(cfg, added)
	if err != nil {
		return 0, err
	}
	all, problems := library.Current()
	for _, problem := range problems {
		err = errors.Join(err, fmt.Errorf("in %s: %w", library.Folder, problem))
	}
	return len(all), err
}

// CheckSkills loads skill files together, as a worker with these settings would, and returns them by name.
func CheckSkills(cfg *config.Config, paths ...string) (map[string]*skill.Skill, error) {
	added, err := addon.Load(cfg)
	if err != nil {
		return nil, err
	}
	rules, err := loadRules(cfg, added)
	if err != nil {
		return nil, err
	}
	return skills.Load(paths, rules)
}
