package act

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/leaving"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const maxReferences = 8 // in one value

var (
	// A misspelt reference is refused, rather than sent to a site as a wrong password.
	meantAsReference = regexp.MustCompile(`(?i)\{\{\s*secret\s*\.`)
	reference        = regexp.MustCompile(`(?i)\{\{\s*secret\.([\w-]{1,64})\s*\}\}`)
)

// template is a value with secrets between its literal parts.
type template struct {
	literals []string // with their placeholders replaced; one more than names
	names    []string
	sources  []mask.Source // of those placeholders
}

// template finds the references in what the agent wrote, and so never in what a placeholder stands for.
func (st *step) template() (t template, err error) {
	for _, match := range reference.FindAllStringSubmatch(*st.Value, maxReferences+1) {
		t.names = append(t.names, match[1])
	}
	t.literals = reference.Split(*st.Value, maxReferences+2)
	if len(t.names) > maxReferences || slices.ContainsFunc(t.literals, meantAsReference.MatchString) {
		return t, result.Invalid("Write a secret as {{secret.NAME}}, at most %d times in one value.", maxReferences)
	}
	t.literals, t.sources, err = st.expand(t.literals)
	return t, err
}

// enterSecret is type and fill for a value that refers to the vault.
func (st *step) enterSecret() error {
	t, err := st.template()
	if err != nil {
		return err
	}
	var (
		text             string
		literal, secrets leaving.Entry
	)
	if literal, err = st.call.Traffic.Values().Typed("", strings.Join(t.literals, "\n"), false); err != nil {
		return notEntered(err)
	}
	replace := st.Action == "fill"
	s, err := st.operate(input{
		verb: st.Action, reach: reader.ByClick,
		prepare: func(s subject) (err error) {
			if text, secrets, err = st.render(st.call.Context(), t, s.facts.Origin); err != nil {
				return err
			}
			if s.facts.Editable && s.facts.Tag != "input" && s.facts.Tag != "textarea" {
				return result.Fail("not_editable", "A secret goes only into an input or a text area, not an editor.")
			}
			if room := s.facts.MaxLength; room > 1 && room < len(utf16.Encode([]rune(kept(s, replace)+text))) {
				return result.Fail("invalid_value", "Nothing was typed: the field is too short for the secret.")
			}
			return st.editable(s, text)
		},
		refine: func(s subject, effect *events.Effect) {
			// Rules see a secret, unless a placeholder beside it is leaving its site.
			sources := []mask.Source{{Kind: "secret", Sites: []string{site.Of(s.facts.Origin)}}}
			for _, source := range t.sources {
				if len(source.Sites) > 0 && !slices.Contains(source.Sites, st.siteOf(s)) {
					sources = []mask.Source{source}
				}
			}
			effect.Value = valueFacts(text, sources, st.siteOf(s))
			effect.Value.Secrets = t.names
			st.noteForeign(effect.Value, literal, st.siteOf(s))
		},
		do: func(ctx context.Context, s subject) (err error) {
			// While this waited for a person, a code may have expired or the secret been removed.
			if text, secrets, err = st.render(ctx, t, s.facts.Origin); err != nil {
				return err
			}
			st.call.Traffic.Values().Enter(slices.Concat(literal, secrets), st.siteOf(s))
			name, _, _ := strings.Cut(s.facts.Field, " ")
			st.call.Tabs.NoteSecretField(name)
			st.call.Masker.Confine()
			return s.Element.Sibling(s.facts.N).EnterSecret(ctx, text, replace)
		},
	})
	if err != nil {
		return err
	}
	s.facts.Secret = true
	return st.readBack(s, writing{text: text, replace: replace, before: s.facts.Value})
}

// kept is the text that stays in a field.
func kept(s subject, replace bool) string {
	if replace || s.facts.Value == nil {
		return ""
	}
	return *s.facts.Value
}

// render gives a template's text, if each of its secrets may go to an origin. From then on they are masked.
func (st *step) render(ctx context.Context, t template, origin string) (text string, secrets leaving.Entry, _ error) {
	text = t.literals[0]
	for i, name := range t.names {
		secret, err := st.tools.cfg.Vault.Secret(ctx, name, st.call.Scope().Caller)
		if errors.Is(err, vault.ErrNotFound) {
			return "", nil, st.noSecret(ctx, name)
		}
		var value string
		if err == nil {
			value, err = secret.Text(time.Now())
		}
		if err != nil {
			return "", nil, result.Fail("secret_unavailable", "Nothing was typed: %v. Ask the operator.", err)
		}
		if !slices.Contains(secret.Origins, origin) {
			return "", nil, result.Fail("wrong_origin", "Nothing was typed: %s is only for %s, and the origin of this dialog or frame is %s.",
				secret.Name, strings.Join(secret.Origins, " and "), origin)
		}
		st.call.Masker.Withhold(value)
		entry, err := st.call.Traffic.Values().Secret(secret.Name, value, secret.Origins)
		if err != nil {
			return "", nil, notEntered(err)
		}
		text, secrets = text+value+t.literals[i+1], append(secrets, entry...)
	}
	return text, secrets, nil
}

// noSecret says the same of another caller's secret as of one that does not exist.
func (st *step) noSecret(ctx context.Context, name string) error {
	usable, _ := st.tools.cfg.Vault.SecretsOf(ctx, st.call.Scope().Caller) // those that can be read
	var names []string
	for _, s := range usable {
		names = append(names, s.Name)
	}
	return result.Fail("secret_unavailable", "Nothing was typed: you have no secret %s. You have: %s. The operator adds one with `dragon-head secret set`.",
		name, cmp.Or(strings.Join(names, ", "), "none"))
}

// knows reports whether the agent can read a field's value, or has typed what is masked in it.
func (st *step) knows(f reader.Facts) bool {
	masker, seen := st.call.Masker, st.call.AsSeen(cmp.Or(f.Piece, *f.Value))
	return masker.Typed(*f.Value) || !events.AnyPlaceholder.MatchString(masker.RevealTyped(seen))
}

// keepsSecretWhole refuses a key or a drag that could edit a masked value in the focused field. Masking would not know the pieces.
func (st *step) keepsSecretWhole(ctx context.Context, key string) error {
	masker, edits := st.call.Masker, key == "Backspace" || key == "Delete" || key == "Insert" || utf8.RuneCountInString(key) == 1
	if !masker.Confining() && !edits || st.call.Driver != "" || key == "Tab" || key == "Escape" {
		return nil
	}
	field, err := st.reader.Focused(ctx)
	if err != nil {
		return err
	}
	f, err := field.Facts(ctx, reader.Itself)
	if err != nil || f.Value == nil || key == "Enter" && f.Tag == "input" || *f.Value == "" {
		return err
	}
	switch {
	case masker.Confining() && (f.Secret || f.Piece != "" || masker.Withholds(*f.Value)):
		return result.Fail("not_editable", "Nothing was done: the focused field holds a secret, which cannot be edited. fill replaces it, and Tab leaves it.")
	case edits && f.Tag == "input" && !f.Secret && !st.knows(f):
		return result.Fail("not_editable", "Nothing was done: the focused field holds a masked value, which keys cannot edit. fill replaces it, and Tab leaves it.")
	}
	return nil
}
