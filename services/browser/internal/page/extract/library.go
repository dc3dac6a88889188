package extract

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/textfile"
)

const maxFileBytes = 1 << 20

// Library is the rules that have names.
type Library map[string]Rule

// Load returns the built-in rules and those of some files. A file is one rule,
// named as the file is without its extension, or an object of name to rule.
func Load(paths []string) (Library, error) {
	library := Library{
		"page_title":       {Selector: "title"},
		"meta_description": {Selector: "meta[name=description]", Attribute: "content"},
		"all_links":        {Selector: "a[href]", Fields: []Field{{Name: "text"}, {Name: "href", Attribute: "href"}}},
		"headings":         {Selector: "h1,h2,h3,h4,h5,h6", Fields: []Field{{Name: "level", Attribute: "tagName"}, {Name: "text"}}},
	}
	for _, path := range paths {
		data, err := textfile.Read(path, maxFileBytes)
		if err != nil {
			return nil, err
		}
		if err := library.addFile(stem(path), data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return library, nil
}

// AddFrom adds the rules of a pack's file. Their names start with the pack's and a slash, so that none replaces another's.
func (l Library) AddFrom(pack, path string, data []byte) error {
	own := Library{}
	if err := own.addFile(stem(path), data); err != nil {
		return err
	}
	for name, rule := range own {
		if _, taken := l[pack+"/"+name]; taken {
			return fmt.Errorf("rule %.60q: expected a name that no other rule has", name)
		}
		l[pack+"/"+name] = rule
	}
	return nil
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func (l Library) addFile(name string, data []byte) error {
	members, err := object(data)
	if err != nil {
		return err
	}
	// In an object of name to rule, every value is an object.
	if len(members) == 0 || len(members) == 1 && members[0].key == "items" || slices.ContainsFunc(members, isRuleText) {
		return l.add(name, data)
	}
	for _, m := range members {
		if err := l.add(m.key, m.value); err != nil {
			return err
		}
	}
	return nil
}

func isRuleText(m member) bool { return m.value[0] == '"' }

func (l Library) add(name string, data []byte) error {
	if _, taken := l[name]; taken || name == "" || name == Inline {
		return fmt.Errorf("rule %.60q: expected a name that no other rule has, built-in or from a file", name)
	}
	rule, err := Parse(data)
	if err != nil {
		return fmt.Errorf("rule %.60q: %w", name, err)
	}
	l[name] = rule
	return nil
}

// Inline is what a result calls a rule that came with the call.
const Inline = "inline"
