package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Given is a setting that the file or the environment has set.
type Given struct {
	Name    string // its key, or its variable if FromEnv
	Value   string
	FromEnv bool
	Secret  bool // not to be shown, nor copied unasked
}

var (
	// secretName matches the variables that hold a credential. The URL of a webhook is one.
	secretName = regexp.MustCompile(`(TOKENS?|SECRET|PASSWORD|AUTHORIZATION|HEADERS|VAULT_KEY|(TEAMS|WEBHOOK|SINK|CHECKPOINT)_URL)$`)
	// addressName matches those that may hold one, before an @ or in a query.
	addressName = regexp.MustCompile(`(URL|PROXY|ENDPOINT)$`)
	// pathName matches those that hold paths.
	pathName = regexp.MustCompile(`_(FILE|DIR|HOME|KEYS|PATH|CERT|CERTIFICATES?|TLS_KEY|CLIENT_KEY|AUDIT_LOG)$`)
)

// Variable describes an environment variable that is set.
func Variable(name, value string) Given {
	secret := secretName.MatchString(name) || addressName.MatchString(name) && strings.ContainsAny(value, "@?")
	return Given{Name: name, Value: value, FromEnv: true, Secret: secret}
}

// Anchored returns a variable's value with any relative paths taken from dir, for a process that starts elsewhere.
func (g Given) Anchored(dir string) string {
	if !pathName.MatchString(g.Name) || strings.HasSuffix(g.Name, "_PATH") && !strings.ContainsAny(g.Value, `/\`) {
		return g.Value
	}
	paths := []string{g.Value}
	if strings.HasSuffix(g.Name, "CERTIFICATES") {
		paths = strings.Split(g.Value, ",")
	}
	for i, path := range paths {
		paths[i] = value{dir: dir}.resolve(strings.TrimSpace(path))
	}
	return strings.Join(paths, ",")
}

// noteGiven records a setting in place of any value of the file's that it overrides.
func (c *Config) noteGiven(s setting, raw any, fromEnv bool) {
	g := Variable(s.env, fmt.Sprint(raw))
	if !fromEnv {
		encoded, _ := json.Marshal(raw) // what does not encode is shown as nothing
		g.Name, g.Value, g.FromEnv = s.key, string(encoded), false
		if table, isTable := raw.(map[string]any); isTable { // a pattern to mask may itself be private
			g.Value = strings.Join(slices.Sorted(maps.Keys(table)), ", ")
		}
	}
	c.Given = append(slices.DeleteFunc(c.Given, func(earlier Given) bool { return earlier.Name == s.key }), g)
}
