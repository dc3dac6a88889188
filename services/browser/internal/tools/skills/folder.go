package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/textfile"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// maxFiles bounds the skills in the folder.
const maxFiles = 1000

// Library is the skills that were loaded at start-up, and those that are in a folder now.
type Library struct {
	Fixed  Set
	Folder string // "" for none
	Rules  extract.Library
}

// A Problem is why a file of the folder, or the folder itself, gives no skill.
type Problem struct {
	File string // its name, without the path
	Err  error
}

func (p Problem) Error() string { return p.File + ": " + p.Err.Error() }

// Current reads the folder, and returns every skill that can be run. A file with a problem hides no other.
func (l Library) Current() (Set, []Problem) {
	files, problems := l.files()
	found, fileOf := map[string]*skill.Skill{}, map[string][]string{}
	for _, file := range files {
		s, err := l.read(file)
		if err != nil {
			problems = append(problems, Problem{file, err})
			continue
		}
		found[s.Name], fileOf[s.Name] = s, append(fileOf[s.Name], file)
	}
	all := Set{}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		switch files := fileOf[name]; {
		case len(files) > 1: // one is likely an old copy, and nothing says which
			problems = append(problems, Problem{files[0], fmt.Errorf("name: %.70q is also in %s; remove or rename one", name, strings.Join(files[1:], ", "))})
		case l.Fixed[name] != nil:
			problems = append(problems, Problem{files[0], fmt.Errorf("name: %.70q is taken by a skill that was loaded at start-up, from skills.files or a pack", name)})
		default:
			all[name] = found[name]
		}
	}
	maps.Copy(all, l.Fixed)
	return all, problems
}

// Follows reports whether a file is one that Current reads.
func (l Library) Follows(path string) bool {
	return filepath.Dir(path) == l.Folder && isSkillName(filepath.Base(path))
}

// isSkillName passes over the hidden files that editors leave.
func isSkillName(name string) bool {
	return strings.EqualFold(filepath.Ext(name), ".json") && !strings.HasPrefix(name, ".")
}

func (l Library) files() (names []string, problems []Problem) {
	entries, err := os.ReadDir(l.Folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []Problem{{filepath.Base(l.Folder), errors.Unwrap(err)}}
	}
	for _, entry := range entries {
		if isSkillName(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	if len(names) > maxFiles {
		return names[:maxFiles], []Problem{{names[maxFiles], fmt.Errorf("the folder has over %d skills, so this and the later ones are not read", maxFiles)}}
	}
	return names, nil
}

// read leaves the path out of its errors, since agents see them.
func (l Library) read(file string) (*skill.Skill, error) {
	text, err := textfile.Read(filepath.Join(l.Folder, file), skill.MaxFileBytes)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	s, err := skill.Parse(text)
	if err != nil {
		return nil, err
	}
	return s, checkRules(s, l.Rules)
}
