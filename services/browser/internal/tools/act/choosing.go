package act

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/tools/read"
)

const (
	// optionsLimit is how long a list has to show its options.
	optionsLimit = 2 * time.Second
	maxChoices   = 30
)

// choose is select: of a native list, or of an ARIA one by clicking as a person would.
func (st *step) choose() error {
	wanted, sources, err := st.values()
	if err != nil {
		return err
	}
	t, err := st.find()
	if err != nil {
		return err
	}
	s, err := st.examine(st.call.Context(), st.page, t, reader.ByClick)
	if err != nil {
		return err
	}
	refine := func(s subject, effect *events.Effect) {
		effect.Value = valueFacts(strings.Join(wanted, ""), sources, st.siteOf(s))
		if len(sources) == 0 {
			effect.Value.Kind = "option"
		}
	}
	if s.facts.Tag == "select" {
		return st.chooseNative(wanted, refine)
	}
	for i, label := range wanted {
		var typed writing
		s, err = st.chooseByClicking(s, label, refine, &typed)
		if f, failed := errors.AsType[*result.Failure](err); failed && f.Status == events.StatusFailed {
			left := *f
			left.Message += st.leaveList(s, typed)
			if i > 0 {
				left.Message += fmt.Sprintf(" The %d before it stay selected.", i)
			}
			return &left
		} else if err != nil {
			return err
		}
	}
	return nil
}

// leaveList undoes a select that has failed, so that the next key or click cannot commit what it typed or highlighted. It says what remains.
func (st *step) leaveList(list subject, typed writing) (remains string) {
	if st.since.IsZero() {
		return ""
	}
	now, found := st.reread(list)
	if found && now.Value != nil && typed.before != nil && *now.Value != *typed.before {
		remains = " Its name was typed into the field. " + st.undo(list, typed, now)
	}
	open := func() bool {
		t, err := st.again(list)()
		return err == nil && t.Control != nil && t.Control.Has("expanded")
	}
	// Escape could close a dialog around the list as well.
	if found && list.facts.Editable && (typed.before != nil || open()) {
		_, _ = st.operate(input{ // what remains is read below
			verb: "select", reach: reader.Itself, find: st.again(list),
			do: func(ctx context.Context, s subject) error { return s.Element.Blur(ctx) },
		})
	}
	if open() {
		remains += " The list is still open."
	}
	return remains
}

func (st *step) chooseNative(wanted []string, refine func(subject, *events.Effect)) error {
	var chosen string
	s, err := st.operate(input{
		verb: "select", reach: reader.ByClick, text: strings.Join(wanted, ", "), refine: refine,
		prepare: func(s subject) error {
			found, err := s.Element.Sibling(s.facts.N).FindOptions(st.call.Context(), wanted)
			if err != nil {
				return err
			}
			if len(wanted) > 1 && !found.Multiple {
				return result.Invalid("This list takes one option.")
			}
			if i := slices.Index(found.Found, false); i >= 0 {
				labels := make([]string, len(found.Options))
				for j, option := range found.Options {
					labels[j] = option.Label
				}
				return st.noSuchOption(wanted[i], labels)
			}
			return st.clickable(s)
		},
		do: func(ctx context.Context, s subject) (err error) {
			chosen, err = s.Element.Sibling(s.facts.N).Choose(ctx, wanted)
			return err
		},
	})
	if err != nil || chosen == "" || st.keeps(s, func(now reader.Facts) bool { return now.Value != nil && *now.Value == chosen }) {
		return err
	}
	return result.Fail("value_mismatch", "The option was selected, but the page has changed the selection since.")
}

// noSuchOption lists the choices, those that resemble the wanted one first.
func (st *step) noSuchOption(wanted string, labels []string) error {
	resembles := func(label string) int {
		if strings.Contains(st.viewer.SeenAs(label)[0], read.Fold(wanted)) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(labels, func(a, b string) int { return resembles(a) - resembles(b) })
	choices := []any{}
	for _, label := range labels[:min(len(labels), maxChoices)] {
		choices = append(choices, st.viewer.Short(label))
	}
	f := result.Fail("no_such_option", "Nothing was selected: no one enabled option is called %q.", st.viewer.Short(wanted).Value).With("choices", choices)
	if more := len(labels) - len(choices); more > 0 {
		return f.With("more_choices", more)
	}
	return f
}

// chooseByClicking opens a list, clicks an option, and checks that the widget took it. Each click passes the gate by itself.
func (st *step) chooseByClicking(list subject, label string, refine func(subject, *events.Effect), typed *writing) (subject, error) {
	widget := st.again(list)
	click := func(ctx context.Context, s subject) error { return s.Element.Click(ctx) }
	var err error
	if _, err = widget(); err != nil {
		return list, err
	}
	// Options that show already are another list's, unless this one is open or is a plain list box.
	foreign := map[int]bool{}
	if control := st.page.ByRef(list.Element.Ref()); list.facts.Role != "listbox" && (control == nil || !control.Has("expanded")) {
		for _, c := range st.page.Controls {
			foreign[c.ID] = true
		}
		opened, err := st.operate(input{verb: "click", reach: reader.ByClick, find: widget, prepare: st.clickable, do: click})
		if err != nil {
			return list, err
		}
		list = opened
	}
	option, labels, err := st.awaitOption(list, label, foreign, list.facts.Editable)
	if err == nil && option == nil && list.facts.Editable {
		// A searchable list may hold the option only once its name is typed.
		offered := labels
		_, err = st.operate(input{verb: "fill", reach: reader.ByClick, text: label, writes: true, find: widget, refine: refine, do: func(ctx context.Context, s subject) error {
			*typed = writing{text: label, replace: true}
			return st.write(ctx, s, typed)
		}})
		if err == nil {
			option, labels, err = st.awaitOption(list, label, foreign, false)
			if len(labels) == 0 {
				labels = offered
			}
		}
	}
	if err != nil {
		return list, err
	}
	if option == nil {
		return list, st.noSuchOption(label, labels)
	}
	if !option.Has("selected") || list.facts.Role != "listbox" {
		_, err = st.operate(input{verb: "click", reach: reader.ByClick, prepare: st.clickable, do: click, find: func() (t read.Target, err error) {
			if st.page, err = st.reader.Read(st.call.Context(), false); err != nil {
				return t, err
			}
			return st.viewer.Resolve(st.reader, st.page, toolspec.Element{ID: new(int64(option.ID))})
		}})
	}
	if err != nil {
		return list, err
	}
	return list, st.committed(list, option)
}

// awaitOption waits for an option with a label. With hasty it gives up as soon as there are any options.
func (st *step) awaitOption(list subject, label string, foreign map[int]bool, hasty bool) (option *page.Control, labels []string, err error) {
	deadline := time.Now().Add(optionsLimit)
	for {
		if st.page, err = st.reader.Read(st.call.Context(), false); err != nil {
			return nil, nil, err
		}
		labels = nil
		var matches []*page.Control
		for _, c := range st.page.Controls {
			if foreign[c.ID] || c.Ref.Document != list.Element.Ref().Document || c.Role != "option" && c.Role != "treeitem" && !strings.HasPrefix(c.Role, "menuitem") {
				continue
			}
			labels = append(labels, c.Name)
			if !c.Has("disabled") && (read.Fold(c.Name) == read.Fold(label) || read.Fold(c.Text) == read.Fold(label)) {
				matches = append(matches, c)
			}
		}
		if len(matches) == 1 {
			return matches[0], labels, nil
		}
		wait := time.Until(deadline)
		if len(labels) > 0 || hasty {
			wait = min(wait, 2*lingerLimit)
		}
		if len(matches) > 1 || len(labels) > 0 && hasty || wait <= 0 || !st.call.Linger(st.reader.Tab, list.Element.Ref().Document, wait) {
			return nil, labels, nil
		}
	}
}

// committed checks that the widget shows the option as its value. A highlight in a list that is still open does not count.
func (st *step) committed(list subject, option *page.Control) error {
	for lingered := false; ; lingered = true {
		p, err := st.reader.Read(st.call.Context(), false)
		if err != nil || p.Document != st.page.Document {
			return nil //nolint:nilerr // choosing has led to a dialog or another page, which the result shows
		}
		if shows(p, list, option) {
			return nil
		}
		if lingered || !st.call.Linger(st.reader.Tab, list.Element.Ref().Document, 2*lingerLimit) {
			return result.Fail("value_mismatch", "%s was clicked, but the list does not show it as its value.", view.Control(st.call.Filter, option, view.Options{}))
		}
		_ = st.reader.Quiet(st.call.Context(), list.Element.Ref().Document) // the next read meets any error
	}
}

func shows(p *page.Page, list subject, option *page.Control) bool {
	if list.facts.Role == "listbox" {
		now := p.ByID(option.ID)
		return now != nil && (now.Has("selected") || now.Checked == "true")
	}
	widget := p.ByRef(list.Element.Ref())
	if widget == nil && list.Control != nil {
		widget = p.ByID(list.Control.ID)
	}
	if widget == nil {
		return p.ByID(option.ID) == nil
	}
	// The value is in the widget, or in a chip or a label beside it.
	texts := []string{widget.Name, widget.Text}
	if widget.Value != nil && (p.ByID(option.ID) == nil || !list.facts.Editable) {
		texts = append(texts, *widget.Value)
	}
	const reach = 12
	for _, l := range p.Lines[max(0, widget.Line-reach):min(len(p.Lines), widget.Line+2)] {
		for _, part := range l.Parts {
			texts = append(texts, part.Text)
			if part.Control != nil && part.Control.Role == "button" {
				texts = append(texts, part.Control.Name)
			}
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		text = read.Fold(text)
		return text != "" && (read.ContainsWords(text, read.Fold(option.Name)) || len(text) > 1 && strings.HasPrefix(read.Fold(option.Name), text+" "))
	})
}
