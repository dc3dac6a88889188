package tools

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

const (
	// maxInspectBudget keeps a result, with its twin for the log, within one event.
	maxInspectBudget = 50_000
	maxDiagnostic    = 1000 // bytes of one message, header or style
)

// inspect never waits for the queue, and answers while a request is held: that is when an agent wants to know why.
func (c call) inspect(args toolspec.InspectArgs) (result.Object, error) {
	if c.Driven() {
		return session.Running(), nil
	}
	if args.Values && args.What != "cookies" && args.What != "storage" {
		return nil, invalid("values goes with cookies and storage.")
	}
	var (
		items []result.Object
		err   error
	)
	switch args.What {
	case "console":
		items, err = c.console()
	case "network":
		items = c.network(args.Headers)
	case "cookies":
		items, err = c.cookies(args.Values)
	case "storage":
		return c.storage(args)
	case "styles":
		return c.styles(args)
	case "artifacts":
		items, err = c.artifacts()
	case "secrets":
		items, err = c.secrets()
	case "skills":
		items = c.listSkills()
	default:
		err = invalid("There is no %q to inspect.", args.What)
	}
	if err != nil {
		return nil, err
	}
	return c.bounded(args, items, 0), nil
}

// bounded keeps the last items that match the query and fit the budget, and at least one. The query
// is held against what the log would show, so that a guess tells the agent nothing about masked text.
func (c call) bounded(args toolspec.InspectArgs, items []result.Object, omitted int) result.Object {
	budget, query := min(cmp.Or(args.Budget, outlineBudget), maxInspectBudget), strings.ToLower(args.Query)
	kept := []result.Object{}
	for _, item := range slices.Backward(items) {
		item = item.Filter(c.Filter.Aside)
		logged, _ := result.Encode(item) // strings, numbers and booleans
		if !strings.Contains(strings.ToLower(c.AsSeen(string(logged))), query) {
			continue
		}
		disclosed, _ := item.Disclosed()
		shown, _ := result.Encode(disclosed)
		if budget -= view.Tokens(string(shown)); budget >= 0 || len(kept) == 0 {
			kept = append(kept, item)
		} else {
			omitted++
		}
	}
	slices.Reverse(kept)
	var o result.Object
	if omitted > 0 {
		o = o.With("omitted", omitted).With("next", result.Clean{Value: "Narrow it with query, or raise budget."})
	}
	return o.With(args.What, kept).Untrusted()
}

// diagnostic filters text before it cuts it.
func (c call) diagnostic(text string) result.Clean {
	return result.Clean{Value: view.Clip(c.Filter.Diagnostic(text), maxDiagnostic)}
}

var usualStyles = strings.Fields(`display visibility opacity position z-index overflow pointer-events cursor
	width height margin padding border color background-color font-family font-size font-weight`)

func (c call) styles(args toolspec.InspectArgs) (result.Object, error) {
	if !args.Given() {
		return nil, invalid("styles needs an element: target_id or target.")
	}
	r, err := c.tab()
	if err != nil {
		return nil, err
	}
	p, err := r.Read(c.Context(), false)
	if err != nil {
		return nil, err
	}
	t, err := c.resolve(r, p, args.Element)
	if err != nil {
		return nil, err
	}
	names := args.Properties
	if len(names) == 0 {
		names = usualStyles
	}
	values, err := t.element.Styles(c.Context(), names)
	if err != nil {
		return nil, err
	}
	styles := result.Object{}
	for i, name := range names[:min(len(names), len(values))] {
		styles = styles.With(view.Clip(c.Filter.Aside(name), maxShort), result.Clean{Value: view.Clip(c.Filter.Named(name, values[i]), maxDiagnostic)})
	}
	return result.Object{}.With("styles", styles).Untrusted(), nil
}

func (c call) artifacts() (items []result.Object, err error) {
	all, err := c.Artifacts().List(c.Context(), c.set.cfg.Caller)
	if err != nil {
		return nil, result.Fail("artifact_refused", "The artifacts cannot be read: %v. Ask the operator.", err)
	}
	for _, a := range all {
		items = append(items, describeArtifact(a).With("kind", a.Kind))
	}
	return items, nil
}

func (c call) secrets() (items []result.Object, err error) {
	secrets, err := c.ownSecrets()
	slices.SortFunc(secrets, func(a, b vault.Secret) int { return strings.Compare(a.Name, b.Name) })
	for _, s := range secrets {
		items = append(items, result.Object{}.With("name", s.Name))
	}
	return items, err
}
