package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dragonhead/dragon-head/internal/testkit/manual"
)

func TestDocsListTheSettings(t *testing.T) {
	settings := new(Config).settings()
	sortKey := func(s setting) string { return cmp.Or(s.env, strings.ToUpper(s.key)) }
	slices.SortFunc(settings, func(a, b setting) int { return cmp.Compare(sortKey(a), sortKey(b)) })
	rows := []string{"| Key and variable | Meaning |", "|---|---|"}
	for _, s := range settings {
		names := slices.DeleteFunc([]string{s.key, s.env}, func(name string) bool { return name == "" })
		rows = append(rows, "| `"+strings.Join(names, "`<br>`")+"` | "+s.meaning+" |")
	}
	manual.Section(t, "docs/configuration.md", "settings", rows)
}

func TestDocsGiveTheRealDefaults(t *testing.T) {
	stated := regexp.MustCompile(`([\d.:]+) by default`)
	env := map[string]string{}
	for name, meaning := range EnvVars {
		if m := stated.FindStringSubmatch(meaning); m != nil {
			env[name] = m[1]
		}
	}
	loadWith := func(env map[string]string) *Config {
		c, _, err := load(t, "", env)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	numbers := func(c *Config) []any {
		return []any{c.HTTP, c.Serve, c.Browser, c.Console, c.HITLBridge, c.Audit}
	}
	set := loadWith(env)
	equal(t, numbers(set), numbers(loadWith(nil)))
	equal(t, set.Files.MaxDownloadBytes, int64(MaxDownloadBytes))
}
