// Package skills finds the skills that agents can run: in the files of the configuration, in packs, and in the skills folder.
package skills

import (
	"encoding/json"
	"fmt"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// Set is the skills that agents can run, by name.
type Set map[string]*skill.Skill

// Load reads skill files, and fails at the first that is bad.
func Load(paths []string, rules extract.Library) (Set, error) {
	set := Set{}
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

// AddFrom adds a pack's skill as PACK/NAME. The rules that it names are its own pack's.
func (set Set) AddFrom(pack string, text []byte, rules extract.Library) error {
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

func (set Set) add(s *skill.Skill, rules extract.Library) error {
	if set[s.Name] != nil {
		return fmt.Errorf("name: another skill is called %.70q", s.Name)
	}
	set[s.Name] = s
	return checkRules(s, rules)
}

// checkRules checks what only this service can: a skill's extraction rules.
func checkRules(s *skill.Skill, rules extract.Library) error {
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
	return nil
}
