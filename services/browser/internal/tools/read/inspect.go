package read

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/internal/vault"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	// maxInspectBudget keeps a result, with its twin for the log, within one event.
	maxInspectBudget = 50_000
	maxDiagnostic    = 1000 // bytes of one message, header or style
)

// Inspect never waits for the queue, and answers while a request is held: that is when an agent wants to know why.
func (v Viewer) Inspect(args toolspec.InspectArgs) (result.Object, error) {
	if args.Values && args.What != "cookies" && args.What != "storage" {
		return nil, result.Invalid("values goes with cookies and storage.")
	}
	var (
		items []result.Object
		err   error
	)
	switch args.What {
	case "console":
		items, err = v.console()
	case "network":
		items = v.network(args.Headers)
	case "cookies":
		items, err = v.cookies(args.Values)
	case "storage":
		return v.storage(args)
	case "styles":
		return v.styles(args)
	case "artifacts":
		items, err = v.artifacts()
	case "secrets":
		items, err = v.secrets()
	case "clipboard":
		items, err = v.clipboard(min(cmp.Or(args.Budget, outlineBudget), maxInspectBudget))
	case "page_tools":
		items, err = v.listPageTools()
	case "skills":
		items = v.listSkills()
	default:
		err = result.Invalid("There is no %q to inspect.", args.What)
	}
	if err != nil {
		return nil, err
	}
	return v.bounded(args, items, 0), nil
}

// bounded keeps the last items that match the query and fit the budget, and at least one. The query
// is held against what the log would show, so that a guess tells the agent nothing about masked text.
func (v Viewer) bounded(args toolspec.InspectArgs, items []result.Object, omitted int) result.Object {
	budget, query := min(cmp.Or(args.Budget, outlineBudget), maxInspectBudget), strings.ToLower(args.Query)
	kept := []result.Object{}
	for _, item := range slices.Backward(items) {
		item = item.Filter(v.call.Filter.Aside)
		logged, _ := result.Encode(item) // strings, numbers and booleans
		if !strings.Contains(strings.ToLower(v.call.AsSeen(string(logged))), query) {
			continue
		}
		disclosed, _ := item.Disclosed()
		shown, _ := result.Encode(disclosed)
		budget -= view.Tokens(string(shown))
		if budget >= 0 || len(kept) == 0 {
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
func (v Viewer) diagnostic(text string) result.Clean {
	return result.Clean{Value: view.Clip(v.call.Filter.Diagnostic(text), maxDiagnostic)}
}

var usualStyles = strings.Fields(`display visibility opacity position z-index overflow pointer-events cursor
	width height margin padding border color background-color font-family font-size font-weight`)

func (v Viewer) styles(args toolspec.InspectArgs) (result.Object, error) {
	if !args.Given() {
		return nil, result.Invalid("styles needs an element: target_id or target.")
	}
	r, err := v.Tab()
	if err != nil {
		return nil, err
	}
	p, err := r.Read(v.call.Context(), false)
	if err != nil {
		return nil, err
	}
	t, err := v.Resolve(r, p, args.Element)
	if err != nil {
		return nil, err
	}
	names := args.Properties
	if len(names) == 0 {
		names = usualStyles
	}
	values, err := t.Element.Styles(v.call.Context(), names)
	if err != nil {
		return nil, err
	}
	styles := result.Object{}
	for i, name := range names[:min(len(names), len(values))] {
		styles = styles.With(view.Clip(v.call.Filter.Aside(name), MaxShort), result.Clean{Value: view.Clip(v.call.Filter.Named(name, values[i]), maxDiagnostic)})
	}
	return result.Object{}.With("styles", styles).Untrusted(), nil
}

func (v Viewer) artifacts() (items []result.Object, err error) {
	all, err := v.tools.cfg.Artifacts.List(v.call.Context(), v.call.Scope().Caller)
	if err != nil {
		return nil, result.Fail("artifact_refused", "The artifacts cannot be read: %v. Ask the operator.", err)
	}
	for _, a := range all {
		items = append(items, DescribeArtifact(a).With("kind", a.Kind))
	}
	return items, nil
}

func (v Viewer) secrets() (items []result.Object, err error) {
	secrets, err := v.ownSecrets()
	slices.SortFunc(secrets, func(a, b vault.Secret) int { return strings.Compare(a.Name, b.Name) })
	for _, s := range secrets {
		items = append(items, result.Object{}.With("name", s.Name))
	}
	return items, err
}

// listSkills is what an agent needs in order to choose and call one.
func (v Viewer) listSkills() (list []result.Object) {
	all, problems := v.tools.cfg.Skills.Current()
	for _, problem := range problems {
		list = append(list, result.Object{}.With("file", problem.File).With("error", problem.Err.Error()))
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s := all[name]
		o := result.Object{}.With("name", result.Clean{Value: name}).WithText("description", s.Description)
		var params result.Object
		for _, name := range slices.Sorted(maps.Keys(s.Params)) {
			p := s.Params[name]
			params = append(params, result.Member{Key: name, Value: result.Object{}.WithText("description", p.Description).With("required", p.Default == nil)})
		}
		if params != nil {
			o = o.With("params", params)
		}
		list = append(list, o)
	}
	return list
}
