package policy

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/dragonhead/dragon-head/internal/addon"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/pack"
	"github.com/dragonhead/dragon-head/internal/plugin"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/beforeact"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

// Guards are the packs' rules and the before_act plugins. They have their say
// after the operator's rules, and can only make a decision stricter.
type Guards []guard

// A guard has either rules or a hook.
type guard struct {
	events.Guard
	domains pack.Domains // nil means everywhere
	rules   *rules.Set
	hook    *plugin.Hook
}

// LoadGuards checks the packs' rules and compiles the plugins.
func LoadGuards(added *addon.Set) (Guards, error) {
	var guards Guards
	for _, p := range added.Packs {
		if p.Rules == nil {
			continue
		}
		set, err := rules.Parse("pack "+p.Name+": rules.json", p.Rules)
		if err != nil {
			return nil, err
		}
		guards = append(guards, guard{Guard: events.Guard{Name: "pack:" + p.Name, Version: p.Version, Digest: p.Digest}, domains: p.Domains, rules: set})
	}
	modules, err := added.Compile(plugin.BeforeAct)
	for _, m := range modules {
		guards = append(guards, guard{Guard: events.Guard{Name: "plugin:" + m.ID, Version: m.Version, Digest: m.Digest()}, domains: m.Domains, hook: m.Hook(plugin.BeforeAct)})
	}
	return guards, err
}

// LoadGuarded is Load with the configured packs and plugins behind the rules.
func LoadGuarded(cfg *config.Config, file string) (*Rules, error) {
	loaded, err := Load(config.Policy{File: file, Defaults: cfg.Policy.Defaults})
	if err != nil {
		return nil, err
	}
	added, err := addon.Load(cfg)
	if err != nil {
		return nil, err
	}
	guards, err := LoadGuards(added)
	return loaded.With(guards), err
}

// With returns the rules with guards behind them.
func (r *Rules) With(guards Guards) *Rules {
	guarded := *r
	guarded.guards, guarded.digest = guards, r.set.Digest()
	for _, g := range guards {
		guarded.digest = fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", guarded.digest, g.Digest, g.domains)))
	}
	return &guarded
}

// applies reports whether an effect happens on the guard's site or goes to it.
func (g guard) applies(e events.Effect) bool {
	page, _ := site.Split(e.Page.URL)
	frame, _ := site.Split(e.Page.FrameURL)
	return g.domains == nil || slices.ContainsFunc([]string{page, frame}, g.domains.Covers) || e.Request != nil && g.domains.Covers(site.NormalHost(e.Request.Host))
}

// judge asks the session's limits, the rules, and then each guard in turn until the effect is blocked. If why is not nil, each adds lines to it.
func (r *Rules) judge(e events.Effect, why *[]string) events.Decision {
	if d, decided := judgeLimits(e); decided {
		d.RuleSet = r.Digest()
		return d
	}
	d := r.set.Decide(e)
	changes := d.Class == events.Change || d.Class == events.Grave
	if e.Is(events.EffectFetch) && changes {
		e.Kinds = []events.EffectKind{events.EffectRequest}
	}
	for _, g := range r.guards {
		if d.Action == events.Block || d.Action == events.Mock || e.Is(events.EffectFetch) {
			break
		}
		var lines []string
		switch {
		case !g.applies(e):
			lines = []string{"the effect is outside its pack's domains"}
		case g.rules != nil:
			d = rules.Tighten(d, g.rules.Decide(e), g.Name+"/", e)
			if why != nil {
				lines = g.rules.Explain(e)
			}
		default:
			verdict, asked := beforeact.Ask(g.hook, e)
			lines = []string{"it is not asked about such an effect"}
			if asked {
				d.Plugins = append(d.Plugins, verdict)
				d = rules.Tighten(d, rules.Ruling(verdict.Action, g.Name, verdict.Reason), "", e)
				lines = []string{string(verdict.Action) + " " + verdict.Reason}
			}
		}
		for i := 0; why != nil && i < len(lines); i++ {
			*why = append(*why, g.Name+": "+lines[i])
		}
	}
	d.RuleSet = r.Digest()
	return askConsent(askNobody(d, e.Session), e)
}
