package config

import (
	"strings"
	"testing"
)

func TestACallersListsMayNameGroupsAndSubjects(t *testing.T) {
	people := People{Reviewers: []string{"group:finance", "subject:7", "*@audit.test"}, Drivers: []string{"group:support", "night@desk.test"}}
	if err := people.check(); err != nil {
		t.Error(err)
	}
	access := Access{"billing": people}
	for _, tc := range []struct {
		name, aliases   string
		reviews, drives bool
	}{
		{"day@desk.test", "subject:1 group:finance", true, false},
		{"day@desk.test", "subject:7 group:support", true, true},
		{"night@desk.test", "subject:2 group:finance", true, true},
		{"night@desk.test", "subject:2 group:support", false, false},
		{"finance", "", false, false},
		{"subject:a@audit.test", "subject:a@audit.test group:b@audit.test", false, false},
	} {
		aliases := strings.Fields(tc.aliases)
		if (access.CheckReviewer("billing", tc.name, aliases...) == nil) != tc.reviews || (access.CheckDriver("billing", tc.name, aliases...) == nil) != tc.drives {
			t.Errorf("want %+v", tc)
		}
	}
	if err := access.CheckGroups([]string{"group:finance"}); err == nil || !strings.Contains(err.Error(), "group:support") {
		t.Errorf("a group that the console never reads gave %v", err)
	}
	if err := access.CheckGroups([]string{"group:finance", "group:support"}); err != nil {
		t.Error(err)
	}
}
