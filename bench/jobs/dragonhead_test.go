//go:build apps

package jobs

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

// reply is the part of Dragon Head's results that the script reads.
type reply struct {
	Status, Page, Changes string
	Approval              string `json:"approval_id"`
	Result                *reply
}

// withDragonHead takes a turn in one call, and one more for each approval.
func withDragonHead(a *agent, t turn) {
	a.t.Helper()
	var steps []obj
	for _, s := range t.steps {
		id := idOf(a, s)
		if s.role != "field" {
			steps = append(steps, obj{"action": "click", "target_id": id})
			continue
		}
		steps = append(steps, obj{"action": "fill", "target_id": id, "value": s.value})
		if s.enter {
			steps = append(steps, obj{"action": "press", "value": "Enter"})
		}
	}
	if t.url != "" {
		callDragonHead(a, "navigate", obj{"url": t.url})
	} else {
		callDragonHead(a, "act", obj{"steps": steps})
	}
	if !strings.Contains(a.known, t.shows) {
		callDragonHead(a, "act", obj{"action": "wait", "value": t.shows})
	}
}

// callDragonHead makes a call, has what it holds approved, and learns from the result.
func callDragonHead(a *agent, name string, args obj) {
	a.t.Helper()
	var r reply
	text := a.call(name, args)
	must(a.t, json.Unmarshal([]byte(text), &r))
	if r.Result != nil {
		r = *r.Result
	}
	switch {
	case r.Status == "requires_human_approval":
		took, err := a.tool.(*tool.Ours).Approve(a.t.Context(), r.Approval)
		must(a.t, err)
		a.approvals, a.time = a.approvals+1, a.time+took
		callDragonHead(a, "ask_human", obj{"reason": "The job needs it."})
	case r.Status != "ok":
		a.t.Fatalf("%s gave %s", name, text)
	case r.Page != "":
		a.known = asOnTheLastPage.ReplaceAllStringFunc(r.Page, func(marker string) string {
			ids := asOnTheLastPage.FindStringSubmatch(marker)
			return regexp.MustCompile(`\[` + ids[1] + ` (?s:.*?)\[` + ids[2] + ` [^\]]*\]`).FindString(a.known)
		})
	default:
		a.known = r.Changes + "\n" + a.known
	}
}

var asOnTheLastPage = regexp.MustCompile(`--- as on the last page: \[(\d+) .* … \[(\d+) .* ---`)

func idOf(a *agent, s step) json.Number {
	a.t.Helper()
	role := map[string]string{"button": "button ", "field": "(?:textbox|searchbox|combobox|password) "}[s.role]
	name := s.name
	if s.holds != "" {
		name = "=" + s.holds
	}
	match := regexp.MustCompile(`\[(\d+) ` + role + `(?:` + name + `)(?:\]| [(=])`).FindStringSubmatch(a.known)
	if match == nil {
		a.t.Fatalf("no result has shown the %s %s:\n%s", s.role, s.name, a.known)
	}
	return json.Number(match[1])
}
