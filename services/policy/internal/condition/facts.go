package condition

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/shopspring/decimal"

	"github.com/dragonhead/dragon-head/internal/shape"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/classify"
	"github.com/dragonhead/dragon-head/services/policy/internal/money"
)

// Facts is an effect as conditions see it. Each fact is worked out when it is first used, and one that does not apply is empty.
type Facts struct {
	effect  events.Effect
	target  events.Target
	request events.Request
	value   events.Value
	known   map[string]ref.Val
	// Write is the effect's class, if it is a write.
	Write classify.Result
	// Amount is the money at stake, or nil.
	Amount func() *money.Amount
}

// NewFacts wraps an effect. The result is not safe for concurrent use.
func NewFacts(e events.Effect) *Facts {
	write := classify.Of(e)
	return &Facts{
		Write:  write,
		effect: e, target: *cmp.Or(Target(e), &events.Target{}), request: *cmp.Or(e.Request, &events.Request{}), value: *cmp.Or(e.Value, &events.Value{}),
		known: map[string]ref.Val{}, Amount: sync.OnceValue(func() *money.Amount { return cmp.Or(write.Amount, money.Of(e)) }),
	}
}

// Target is an action's element, or for traffic that of the action which caused it, or nil.
func Target(e events.Effect) *events.Target {
	if e.Target == nil && e.Trigger != nil {
		return e.Trigger.Target
	}
	return e.Target
}

type fact struct {
	kind *cel.Type
	get  func(*Facts) ref.Val
}

func text(get func(*Facts) string) fact {
	return fact{cel.StringType, func(f *Facts) ref.Val { return types.String(get(f)) }}
}

func count(get func(*Facts) int) fact {
	return fact{cel.IntType, func(f *Facts) ref.Val { return types.Int(get(f)) }}
}

func flag(get func(*Facts) bool) fact {
	return fact{cel.BoolType, func(f *Facts) ref.Val { return types.Bool(get(f)) }}
}

func number(get func(*Facts) decimal.Decimal) fact {
	return fact{cel.DoubleType, func(f *Facts) ref.Val { return types.Double(get(f).InexactFloat64()) }}
}

func list(get func(*Facts) []string) fact {
	return fact{cel.ListType(cel.StringType), func(f *Facts) ref.Val { return types.NewStringList(types.DefaultTypeAdapter, get(f)) }}
}

// place is the URL of the frame that the effect is in.
func (f *Facts) place() string { return cmp.Or(f.effect.Page.FrameURL, f.effect.Page.URL) }

func (f *Facts) amount() money.Amount { return *cmp.Or(f.Amount(), &money.Amount{}) }

func (f *Facts) signs() []string {
	names := make([]string, len(f.Write.Signs))
	for i, sign := range f.Write.Signs {
		names[i] = string(sign.Name)
	}
	return names
}

func (f *Facts) shape() string {
	if f.Write.Class == "" {
		return ""
	}
	return shape.Of(f.effect).String()
}

var facts = map[string]fact{
	"verb": text(func(f *Facts) string { return f.effect.Verb }),

	"page.url":        text(func(f *Facts) string { return f.effect.Page.URL }),
	"page.host":       text(func(f *Facts) string { host, _ := site.Split(f.effect.Page.URL); return host }),
	"page.path":       text(func(f *Facts) string { _, path := site.Split(f.effect.Page.URL); return path }),
	"page.site":       text(func(f *Facts) string { return site.Of(f.effect.Page.URL) }),
	"page.frame_site": text(func(f *Facts) string { return site.Of(f.place()) }),
	"page.title":      text(func(f *Facts) string { return f.effect.Page.Title }),
	"page.text":       text(func(f *Facts) string { return f.effect.Page.Text }),

	"target.tag":     text(func(f *Facts) string { return f.target.Tag }),
	"target.role":    text(func(f *Facts) string { return f.target.Role }),
	"target.name":    text(func(f *Facts) string { return f.target.Name }),
	"target.text":    text(func(f *Facts) string { return f.target.Text }),
	"target.context": text(func(f *Facts) string { return cmp.Or(f.target.Context, f.target.Nearby) }),

	"request.method":       text(func(f *Facts) string { return f.request.Method }),
	"request.url":          text(func(f *Facts) string { return f.request.URL }),
	"request.host":         text(func(f *Facts) string { return f.request.Host }),
	"request.port":         count(func(f *Facts) int { return f.request.Port }),
	"request.site":         text(func(f *Facts) string { return site.OfHost(f.request.Host) }),
	"request.path":         text(func(f *Facts) string { return f.request.Path }),
	"request.intent":       text(func(f *Facts) string { return money.Intent(&f.request) }),
	"request.top_level":    flag(func(f *Facts) bool { return f.request.TopLevel }),
	"request.unread":       text(func(f *Facts) string { return f.request.Unread }),
	"request.origin":       text(func(f *Facts) string { return site.Origin(f.request.URL) }),
	"request.cause":        text(func(f *Facts) string { return string(f.request.Cause) }),
	"request.consent":      text(func(f *Facts) string { return string(f.request.Consent) }),
	"request.content_type": text(func(f *Facts) string { return f.request.ContentType }),
	"request.class":        text(func(f *Facts) string { return string(f.Write.Class) }),
	"request.signs":        list((*Facts).signs),
	"request.shape":        text((*Facts).shape),
	"request.changed":      list(func(f *Facts) []string { return shape.Changed(&f.request) }),
	"request.fields":       {cel.MapType(cel.StringType, cel.StringType), func(f *Facts) ref.Val { return newFields(f.request.Fields) }},

	"amount":     number(func(f *Facts) decimal.Decimal { return f.amount().Value }),
	"has_amount": flag(func(f *Facts) bool { return f.Amount() != nil }),
	"currency":   text(func(f *Facts) string { return f.amount().Currency }),

	"value.kind":  text(func(f *Facts) string { return f.value.Kind }),
	"value.files": list(func(f *Facts) []string { return f.value.Files }),
	"value.sites": list(func(f *Facts) []string { return f.value.Sites }),

	"session.caller":        text(func(f *Facts) string { return f.effect.Session.Caller }),
	"session.task":          text(func(f *Facts) string { return f.effect.Session.Task }),
	"session.flags":         list(func(f *Facts) []string { return f.effect.Session.Flags }),
	"session.flagged_sites": list(func(f *Facts) []string { return f.effect.Session.FlaggedSites }),
	"session.actions":       count(func(f *Facts) int { return f.effect.Session.Actions }),
	"session.navigations":   count(func(f *Facts) int { return f.effect.Session.Navigations }),
	"session.requests":      count(func(f *Facts) int { return f.effect.Session.Requests }),
	"session.spent": number(func(f *Facts) (sum decimal.Decimal) {
		for _, spent := range f.effect.Session.Spent {
			amount, _ := decimal.NewFromString(spent) // the browser service wrote it
			sum = sum.Add(amount)
		}
		return sum
	}),
}

// Names lists the facts, sorted.
func Names() []string { return slices.Sorted(maps.Keys(facts)) }

// ResolveName implements cel.Activation.
func (f *Facts) ResolveName(name string) (any, bool) {
	value, known := f.known[name]
	if !known {
		fact, exists := facts[name]
		if !exists {
			return nil, false
		}
		value = fact.get(f)
		f.known[name] = value
	}
	return value, true
}

// Parent implements cel.Activation.
func (f *Facts) Parent() cel.Activation { return nil }

// fields is a map in which a name that is absent reads as "".
type fields struct{ traits.Mapper }

// newFields joins the values of a repeated name with commas.
func newFields(list []events.Field) fields {
	joined := make(map[string]string, len(list))
	for _, f := range list {
		if earlier, repeated := joined[f.Name]; repeated {
			f.Value = earlier + "," + f.Value
		}
		joined[f.Name] = f.Value
	}
	return fields{types.NewStringStringMap(types.DefaultTypeAdapter, joined)}
}

func (m fields) Find(key ref.Val) (ref.Val, bool) { return m.Get(key), true }

func (m fields) Get(key ref.Val) ref.Val {
	if value, found := m.Mapper.Find(key); found {
		return value
	}
	return types.String("")
}
