package skillrun

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/skill"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/driver"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/act"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

const (
	outputBudget = 50_000 // tokens of one extract step
	// leastPause keeps a wait from spinning on a page that never stops changing.
	leastPause = 20 * time.Millisecond
)

// notReady are the codes of the failures that may pass by themselves.
var notReady = []string{"timeout", "not_found", "stale_target", "disabled", "still_loading", "partly_read"}

var errNotYet = result.Fail("timeout", "What the step waits for did not appear in time.")

func (r *run) pause(tab *driver.Tab, limit time.Duration) {
	if r.call.Linger(tab, "", limit) {
		time.Sleep(leastPause)
	}
}

// asSeen masks what a step compares with the page, as the page's text is masked. Otherwise a parameter that is an email address would match nothing.
func (r *run) asSeen(s skill.Step) skill.Step {
	seen := func(text string) string {
		if strings.Contains(r.call.Masker.Peek(text), "[SECRET") {
			return text // a parameter must not confirm a guess at a secret
		}
		return r.call.AsSeen(text)
	}
	s.Target.Name, s.Target.Row, s.Text = seen(s.Target.Name), seen(s.Target.Row), seen(s.Text)
	compared := []**string{&s.Expected.Text, &s.Expected.Contains, &s.Expected.Value}
	if s.Action == skill.Wait {
		compared = append(compared, &s.Value)
	}
	for _, text := range compared {
		if *text != nil {
			*text = new(seen(**text))
		}
	}
	return s
}

// do runs a step whose templates are filled in, once.
func (r *run) do(s skill.Step) error {
	if s.Query != "" {
		s.Target.Ref = s.Query
	}
	s = r.asSeen(s)
	element, err := elementOf(s.Target)
	if err != nil {
		return err
	}
	switch s.Type {
	case skill.Navigate:
		if err = r.beforeLeaving(); err == nil {
			_, err = r.acts.Navigate(r.call, s.URL)
		}
	case skill.Act:
		spec := toolspec.Step{Action: s.Action, Element: element, Value: s.Value, Values: s.Values, Modifiers: s.Modifiers, At: s.At, To: s.To}
		if s.TimeoutMS != nil {
			spec.TimeoutMS = max(1, int(*s.TimeoutMS)) // 0 would be the default
		}
		if err = act.Check(spec); err == nil {
			r.last, err = r.acts.Step(r.call, spec)
		}
	case skill.Locate:
		_, err = r.locate(element)
	case skill.Verify:
		var o result.Object
		if o, err = r.viewer.Verify(toolspec.VerifyArgs{Element: element, Expected: toolspec.Expected(s.Expected)}); err == nil && o.Get("matched") != true {
			err = result.Fail("mismatch", "The page is not as the step expects.").With("expected", o.Get("expected")).With("actual", o.Get("actual"))
		}
	case skill.Wait:
		err = r.awaited(s, element)
	case skill.Extract:
		err = r.store(s)
	case skill.Handoff:
		if s.Assignee != "" {
			s.Reason = "For " + s.Assignee + ": " + s.Reason
		}
		r.call.Takeover.TakeEnded() // or the request would be taken as answered
		err = r.call.RequestTakeover(fmt.Sprintf("%.2000s", s.Reason))
	}
	return err
}

func elementOf(t skill.Target) (e toolspec.Element, err error) {
	kind, rest, _ := strings.Cut(strings.TrimSpace(t.Ref), ":")
	id, notID := strconv.ParseInt(strings.TrimSpace(rest), 10, 64)
	switch {
	case kind == "id" && notID == nil:
		e.ID = &id
	case kind == "stable_key" && rest != "":
		e.Key = strings.TrimSpace(rest)
	case t.Ref != "":
		err = result.Invalid(`A target in a string is id:N or stable_key:KEY. With "schema_version": 2, {"css": ...} takes a selector.`)
	case t.Key != "":
		e.Key = t.Key
	case t != skill.Target{}:
		e.Target = &toolspec.Target{Role: t.Role, Name: t.Name, Row: t.Row, CSS: t.CSS}
	}
	return e, err
}

func (r *run) locate(element toolspec.Element) (read.Target, error) {
	reader, p, _, err := r.viewer.Look(false)
	if err != nil {
		return read.Target{}, err
	}
	return r.viewer.Resolve(reader, p, element)
}

// awaited returns nil if all that a wait step names is there.
func (r *run) awaited(s skill.Step, element toolspec.Element) error {
	reader, p, _, err := r.viewer.Look(false)
	if err != nil {
		return err
	}
	met := strings.Contains(r.call.AsSeen(r.call.Masker.URL(p.URL, "")), s.URL)
	ref, enabled := strings.CutSuffix(s.Condition, ":enabled")
	intent, isIntent := strings.CutPrefix(s.Condition, "intent:")
	switch {
	case isIntent:
		intent = strings.TrimSpace(intent)
		_, n, err := reader.Select(r.call.Context(), fmt.Sprintf(`[data-intent="%[1]s" i],[intent="%[1]s" i]`, skill.EscapeCSS(intent)), r.viewer.SeenAttribute)
		met = err == nil && n > 0 || slices.ContainsFunc(p.Lines, func(l *page.Line) bool { return read.Fold(r.call.AsSeen(l.Plain())) == read.Fold(intent) }) ||
			slices.ContainsFunc(p.Controls, func(c *page.Control) bool { return slices.Contains(r.viewer.SeenAs(c.Name, c.Text), read.Fold(intent)) })
	case s.Condition != "":
		if element, err = elementOf(skill.Target{Ref: ref}); err != nil || !enabled {
			return result.Invalid("A condition is id:N:enabled or intent:TEXT.")
		}
		fallthrough
	case met && (s.Text != "" || element.Given()):
		var text *string
		if s.Text != "" {
			text = &s.Text
		}
		met, err = r.acts.Appeared(r.call, element, text)
	}
	if err == nil && !met {
		return errNotYet
	}
	return err
}

func (r *run) store(s skill.Step) error {
	args := toolspec.ExtractArgs{Paging: toolspec.Paging{Budget: outputBudget}}
	rule := json.RawMessage(s.Rule)
	if rule == nil {
		rule, _ = json.Marshal(map[string]string{"selector": s.Selector}) // strings
	}
	if s.Rule.Kind() == '"' {
		_ = json.Unmarshal(s.Rule, &args.RuleName) // it is a string
	} else {
		args.Inline = &rule
	}
	o, err := r.viewer.Extract(args)
	if err != nil {
		return err
	}
	if cmp.Or(o.Get("left"), o.Get("partial"), o.Get("warning")) != nil {
		return result.Fail("too_large", "The step finds over %d tokens. Narrow its selector.", outputBudget)
	}
	value, ok := o.Get("result").(result.Clean)
	if !ok {
		return errors.New("the extraction has no result")
	}
	r.values.Extracted[s.Key], r.outputs = value.Value, r.outputs.With(s.Key, value)
	return nil
}
