//go:build apps

package jobs

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// withPlaywrightTools fills neighbouring fields in one call, submits with the call that types, and searches the page where that is enough.
// An action's result names a file with the snapshot, so the page is read once, at the end of the turn.
func withPlaywrightTools(a *agent, t turn) {
	a.t.Helper()
	if t.url != "" {
		a.call("browser_navigate", obj{"url": t.url})
	}
	var fields []obj
	for _, s := range t.steps {
		ref := refOf(a, s)
		if s.role == "field" && !s.enter {
			fields = append(fields, obj{"name": s.name, "type": "textbox", "target": ref, "value": s.value})
			continue
		}
		fields = fillForm(a, fields)
		if s.enter {
			a.call("browser_type", obj{"target": ref, "text": s.value, "submit": true})
		} else {
			a.call("browser_click", obj{"target": ref})
		}
	}
	fillForm(a, fields)
	look := func() string {
		if t.guessed {
			return a.call("browser_find", obj{"text": t.shows, "maxResults": maxMatches})
		}
		return a.call("browser_snapshot", obj{})
	}
	a.known = look()
	if strings.HasPrefix(strings.TrimPrefix(a.known, "### Result\n"), "No matches") || !strings.Contains(a.known, t.shows) {
		a.call("browser_wait_for", obj{"text": t.shows})
		a.known = look()
	}
}

// maxMatches is how many places a search of the page gives.
const maxMatches = 5

// fillForm fills any fields that are waiting, and returns none.
func fillForm(a *agent, fields []obj) []obj {
	if fields != nil {
		a.call("browser_fill_form", obj{"fields": fields})
	}
	return nil
}

// withPlaywrightCode takes a whole turn in one call, by sending a program. That returns the snapshot, or only its matching lines where they are enough.
func withPlaywrightCode(a *agent, t turn) {
	a.t.Helper()
	var code strings.Builder
	if t.url != "" {
		fmt.Fprintf(&code, "await page.goto(%q);", t.url)
	}
	for _, s := range t.steps {
		selector := refOf(a, s)
		if !strings.Contains(selector, "=") {
			selector = "aria-ref=" + selector
		}
		control := fmt.Sprintf("await page.locator(%q)", selector)
		if s.role != "field" {
			fmt.Fprintf(&code, "%s.click();", control)
			continue
		}
		fmt.Fprintf(&code, "%s.fill(%q);", control, s.value)
		if s.enter {
			code.WriteString("await page.keyboard.press('Enter');")
		}
	}
	fmt.Fprintf(&code, "await page.getByText(%q).filter({visible: true}).first().waitFor(); await page.waitForLoadState();", t.shows)
	code.WriteString("return (await page.ariaSnapshot({mode: 'ai'}))")
	if t.guessed {
		fmt.Fprintf(&code, ".split('\\n').filter(line => line.includes(%q)).slice(0, %d).join('\\n')", t.shows, maxMatches)
	}
	text := a.call("browser_run_code_unsafe", obj{"code": "async page => {" + code.String() + "}"})
	must(a.t, json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, "### Result\n"))).Decode(&a.known))
}

// refOf returns a control's reference, or a selector for a disabled one, which has none.
func refOf(a *agent, s step) string {
	a.t.Helper()
	role := s.role
	if role == "field" {
		role = "(?:textbox|searchbox|combobox)"
	}
	pattern := ` "(?:` + s.name + `)(?: \*)?".*?\[ref=(\w+)\]`
	if s.holds != "" {
		pattern = `.*?\[ref=(\w+)\].*: ` + s.holds
	}
	match := regexp.MustCompile(role + pattern).FindStringSubmatch(a.known)
	if match == nil && strings.Contains(a.known, fmt.Sprintf("%s %q [disabled]", role, s.name)) {
		return fmt.Sprintf("role=%s[name=%q]", role, s.name)
	}
	if match == nil {
		a.t.Fatalf("no result has shown the %s %s:\n%s", s.role, s.name, a.known)
	}
	return match[1]
}
