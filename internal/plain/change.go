package plain

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dragonhead/dragon-head/internal/reach"
	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// Change is what an effect does, for the reviewer before it and the auditor after it.
type Change struct {
	Does  string   // such as: Pay $900.00 on bank.example with "Transfer"
	Lines []string // one for each changed field, such as: Role: "Member" → "Admin"
}

// ChangeOf describes an effect as it was decided. The result is as masked as the effect is.
func ChangeOf(d events.Decision, e events.Effect) Change {
	c := Change{Does: Does(d, e)}
	for _, f := range ChangedFields(e) {
		c.Lines = append(c.Lines, ChangeLine(f))
	}
	if e.MoreChanged > 0 {
		c.Lines = append(c.Lines, fmt.Sprintf("and %d more fields", e.MoreChanged))
	}
	return c
}

// ChangedFields is what the agent changed. An older log has only the names of the fields, and what was chosen or sent.
func ChangedFields(e events.Effect) []events.ChangedField {
	if e.Changed != nil || e.Request == nil {
		return e.Changed
	}
	var all []events.ChangedField
	for _, edit := range e.Request.Edits {
		f := events.ChangedField{Label: cmp.Or(edit.Label, edit.Name), New: edit.Choice, OldUnknown: true, Secret: edit.Type == "password"}
		i := slices.IndexFunc(e.Request.Fields, func(sent events.Field) bool { return sent.Name == edit.Name })
		if i >= 0 && !f.Secret {
			f.New = cmp.Or(f.New, e.Request.Fields[i].Value)
		}
		if f.New != "" || f.Secret || edit.Emptied {
			all = append(all, f)
		}
	}
	return all
}

// ChangeLine gives one field's old and new value. Of long values it gives the part where they differ.
func ChangeLine(f events.ChangedField) string { return changeLine(f, 4*maxShort) }

var oneLine = strings.NewReplacer("\r\n", " ↵ ", "\n", " ↵ ", "\t", " ⇥ ")

func changeLine(f events.ChangedField, limit int) string {
	label := termtext.Line(strings.TrimRight(f.Label, ": "), maxName)
	if f.Secret {
		return label + ": a secret, which is not shown"
	}
	was, now, _ := Excerpts(f.Old, f.New, limit)
	was, now = cmp.Or(exact(oneLine.Replace(was)), "(empty)"), cmp.Or(exact(oneLine.Replace(now)), "(empty)")
	switch {
	case f.OldUnknown:
		return label + ": set to " + now
	case was == now:
		return label + ": changed in a part that is not shown here"
	}
	return label + ": " + was + " → " + now
}

const ellipsis = "…"

// Excerpts cuts two texts to limit bytes each, from a little before the place where they start to differ. An ellipsis stands for what is left out.
func Excerpts(a, b string, limit int) (partOfA, partOfB string, cut bool) {
	if len(a) <= limit && len(b) <= limit {
		return a, b, false
	}
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	start := max(0, same-limit/5)
	if space := strings.IndexFunc(a[start:same], unicode.IsSpace); start > 0 && space >= 0 {
		start += space
	}
	for start > 0 && start < len(a) && !utf8.RuneStart(a[start]) {
		start--
	}
	part := func(s string) string {
		s = s[start:]
		if start > 0 {
			s = ellipsis + s
		}
		if len(s) > limit {
			s = strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
		}
		return s
	}
	return part(a), part(b), true
}

// Does says what an effect does, as a sentence with no full stop.
func Does(d events.Decision, e events.Effect) string {
	on := ""
	if Host(e) != "" {
		on = " on " + Host(e)
	}
	deed := graveDeed(d, e)
	switch {
	case e.Is(events.EffectWidening), e.Verb == events.VerbDownload, e.Is(events.EffectConnection):
		return capital(Action(e))
	case e.Leaving != nil:
		return "Send " + Leaving(e.Leaving) + by(e)
	case reach.OnlyConsent(d, e) == events.ConsentPrivate:
		return "Open the private address " + termtext.Line(shape.Of(e).Origin, maxURL)
	case e.Request == nil && e.Verb != "click":
		return capital(Action(e)) + on
	case slices.ContainsFunc(d.Signs, func(s events.Sign) bool { return s.Text == BesideMoney }) && d.Amount != nil:
		return capital(Action(e)) + on + ", for " + Money(d.Amount)
	case deed != "":
		return deed + on + by(e)
	}
	changed := ChangedFields(e)
	switch n := len(changed) + e.MoreChanged; {
	case e.Request == nil:
		return capital(Action(e)) + on
	case e.MoreChanged > 0 && n <= 2: // their names are not known
		return "Save changes" + on + by(e)
	case n == 1:
		return "Change " + name(changed[0].Label) + on + by(e)
	case n == 2:
		return "Change " + name(changed[0].Label) + " and " + name(changed[1].Label) + on + by(e)
	case n > 2:
		return fmt.Sprintf("Change %d fields%s%s", n, on, by(e))
	case e.Request.Method == http.MethodGet && e.Is(events.EffectNavigation):
		return "Open " + termtext.Line(e.Request.URL, maxURL) + by(e)
	case e.Request.Method == events.MethodMessage:
		return "Send a WebSocket message to " + Host(e) + by(e)
	}
	return "Send " + termtext.Line(e.Request.Method+" "+e.Request.Path, maxURL) + " to " + Host(e) + by(e)
}

// graveDeed names the gravest thing that a decision's signs say, or gives "".
func graveDeed(d events.Decision, e events.Effect) string {
	// An earlier press or an emptied field is reason to ask, but too little to call a save a deletion.
	deletes := slices.ContainsFunc(d.Signs, func(s events.Sign) bool {
		return s.Name == events.SignDeletes && !s.OfEdits && !strings.HasSuffix(s.Text, PressedBefore)
	})
	switch {
	case d.Has(events.SignPays) && d.Amount != nil:
		return "Pay " + Money(d.Amount) + recipient(e)
	case d.Has(events.SignPays):
		return "Make a payment" + recipient(e)
	case deletes && pressed(e).Row != "":
		return "Delete " + name(pressed(e).Row)
	case deletes:
		return "Delete something"
	case d.Has(events.SignAccess):
		return "Change who has access"
	case d.Has(events.SignRuns):
		return "Run code"
	case d.Has(events.SignInstalls):
		return "Install or deploy something"
	case d.Has(events.SignMessages):
		return "Send a message" + recipient(e)
	}
	return ""
}

// BesideMoney is the text of the weakest sign of a payment, which is too little to call an action one.
const BesideMoney = "it stands beside an amount of money"

// PressedBefore ends the text of the sign of a save that follows a press on a deleting button.
const PressedBefore = " was pressed before it"

var recipientName = regexp.MustCompile(`(?i)^((pay|send|transfer) to|to|payee|recipient|beneficiary)([ _.]?(name|email|address|account))?$`)

// recipient says to whom something goes, if exactly one field does. What is sent counts before what was entered.
func recipient(e events.Effect) string {
	var found []string
	for _, f := range Fields(e) {
		if f.Value != "" && recipientName.MatchString(f.Name) {
			found = append(found, f.Value)
		}
	}
	for _, c := range e.Changed {
		if e.Request == nil && found == nil && c.New != "" && recipientName.MatchString(c.Label) {
			found = append(found, c.New)
		}
	}
	if len(found) != 1 || IsLong(found[0]) {
		return ""
	}
	return " to " + exact(found[0])
}

// pressed is the control that an effect operates, or whose click sent it.
func pressed(e events.Effect) *events.Target {
	if e.Trigger != nil && e.Trigger.Target != nil && (e.Trigger.Verb == "click" || e.Trigger.Target.Tag == events.TagPageTool) {
		return e.Trigger.Target
	}
	return cmp.Or(e.Target, &events.Target{})
}

func by(e events.Effect) string {
	if pressed(e).Name == "" {
		return ""
	}
	return " with " + name(pressed(e).Name)
}

func name(s string) string { return Quoted(termtext.Line(strings.TrimRight(s, ": "), maxName)) }

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// Why ends the sentence "Held because".
func Why(d events.Decision) string {
	why := termtext.Line(strings.TrimRight(cmp.Or(d.Reason, "it matches the rule "+d.Rule), ". "), maxFact)
	if Signs(d.Signs) != "" {
		why += " (" + Signs(d.Signs) + ")"
	}
	return why
}
