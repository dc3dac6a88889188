package browser

import (
	"encoding/json"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// skillSet is the skills that agents can run, by name.
type skillSet map[string]*skill.Skill

func loadSkills(paths []string, rules extract.Library) (skillSet, error) {
	set := skillSet{}
	for _, path := range paths {
		s, err := skill.Read(path)
		if err != nil {
			return nil, err
		}
		if err := set.add(s, rules); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return set, nil
}

// addFrom adds a pack's skill as PACK/NAME. The rules that it names are its own pack's.
func (set skillSet) addFrom(pack string, text []byte, rules extract.Library) error {
	s, err := skill.Parse(text)
	if err != nil {
		return err
	}
	s.Name = pack + "/" + s.Name
	for i, step := range s.Steps {
		var name string
		if json.Unmarshal(step.Rule, &name) != nil {
			continue
		}
		if _, known := rules[pack+"/"+name]; !known {
			return fmt.Errorf("step %d: rule: no rule in the pack's extract folder has that name", i+1)
		}
		if s.Steps[i].Rule, err = json.Marshal(pack + "/" + name); err != nil {
			return err
		}
	}
	return set.add(s, rules)
}

// add checks what only this service can: the name, and the extraction rules.
func (set skillSet) add(s *skill.Skill, rules extract.Library) error {
	if set[s.Name] != nil {
		return fmt.Errorf("name: another skill is called %.70q", s.Name)
	}
	for i, step := range s.Steps {
		var name string
		if step.Rule == nil {
			continue
		} else if json.Unmarshal(step.Rule, &name) != nil {
			if _, err := extract.Parse(step.Rule); err != nil {
				return fmt.Errorf("step %d: rule: %w", i+1, err)
			}
		} else if _, known := rules[name]; !known {
			return fmt.Errorf("step %d: rule: no extraction rule has that name; see extract.files", i+1)
		}
	}
	set[s.Name] = s
	return nil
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
	return loadSkills(paths, rules)
}
