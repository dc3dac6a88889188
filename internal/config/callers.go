package config

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/limits"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// setCallers reads the callers' ceilings and reviewers. An unknown key is an error, since ignoring it would leave a limit off.
func (c *Config) setCallers(v value) error {
	errTables := errors.New("expected a table for each caller, headed [callers.NAME]")
	callers, ok := v.raw.(map[string]any)
	if !ok {
		return errTables
	}
	c.Ceilings = make(map[string]events.Limits, len(callers))
	c.Access = Access{}
	for _, name := range slices.Sorted(maps.Keys(callers)) {
		table, ok := callers[name].(map[string]any)
		if !ok {
			return within("."+name, errTables)
		}
		if name == "" || strings.Contains(name, "*") {
			return within("."+name, errors.New("expected one caller's name, with no wildcard"))
		}
		var ceiling events.Limits
		var people People
		for _, key := range slices.Sorted(maps.Keys(table)) {
			if err := setCaller(&ceiling, &people, key, value{raw: table[key]}); err != nil {
				return within("."+name+"."+key, err)
			}
		}
		if err := people.check(); err != nil {
			return within("."+name+".drivers", err)
		}
		c.Ceilings[name], c.Access[name] = ceiling, people
	}
	return nil
}

func setCaller(ceiling *events.Limits, people *People, key string, v value) error {
	switch key {
	case "mode":
		return oneOf(&ceiling.Mode, events.ModeRead, events.ModeWrite)(v)
	case "reviewers":
		return v.names(&people.Reviewers)
	case "drivers":
		return v.names(&people.Drivers)
	case "sites":
		typed, err := v.list()
		if err == nil {
			ceiling.Sites, err = limits.ParseSites(typed)
		}
		return err
	}
	return errors.New("expected the key mode, sites, reviewers or drivers; put a caller's name in quotes if it has a dot")
}
