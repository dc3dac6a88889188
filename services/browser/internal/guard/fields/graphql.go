package fields

import (
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	gql "github.com/vektah/gqlparser/v2/parser"

	"github.com/dragonhead/dragon-head/pkg/events"
)

const maxGraphQLTokens = 20_000

// graphQL records each operation of a document: its type, its name, its root fields, and the values written into it.
// It reports whether text is a document.
func (p *parser) graphQL(text string) bool {
	if !strings.Contains(text, "{") {
		return false
	}
	doc, err := gql.ParseQueryWithTokenLimit(&ast.Source{Input: text}, maxGraphQLTokens)
	if err != nil || len(doc.Operations) == 0 {
		if strings.Contains(text, "mutation") {
			p.skip("a GraphQL document that does not parse")
		}
		return false
	}
	for _, op := range doc.Operations {
		p.plain("graphql.operation", string(op.Operation))
		if op.Name != "" {
			p.plain("graphql.name", op.Name)
		}
		for _, variable := range op.VariableDefinitions {
			p.graphQLValue("variables."+variable.Variable, variable.DefaultValue, 0)
		}
		p.selections(doc, op.SelectionSet, true, map[string]bool{})
	}
	return true
}

func (p *parser) plain(name, value string) {
	if !p.full() {
		p.fields = append(p.fields, events.Field{Name: name, Value: strings.ToValidUTF8(value, "\ufffd")})
	}
}

func (p *parser) selections(doc *ast.QueryDocument, set ast.SelectionSet, root bool, spread map[string]bool) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if root {
				p.plain("graphql.field", s.Name)
			}
			for _, arg := range s.Arguments {
				p.graphQLValue("graphql.args."+arg.Name, arg.Value, 0)
			}
			p.selections(doc, s.SelectionSet, false, spread)
		case *ast.InlineFragment:
			p.selections(doc, s.SelectionSet, root, spread)
		case *ast.FragmentSpread:
			if fragment := doc.Fragments.ForName(s.Name); fragment != nil && !spread[s.Name] {
				spread[s.Name] = true
				p.selections(doc, fragment.SelectionSet, root, spread)
			}
		}
	}
}

func (p *parser) graphQLValue(name string, v *ast.Value, depth int) {
	switch {
	case v == nil:
	case depth >= maxDepth:
		p.skip("a GraphQL value that nests too deeply")
	// The argument's name says what a variable is for, whatever the variable is called.
	case v.Kind == ast.Variable:
		p.aliases = append(p.aliases, [2]string{name, "variables." + v.Raw})
	case v.Kind == ast.ObjectValue || v.Kind == ast.ListValue:
		for i, child := range v.Children {
			inner := name + "." + child.Name
			if v.Kind == ast.ListValue && child.Value.Kind == ast.ObjectValue {
				inner = name + "." + strconv.Itoa(i)
			}
			p.graphQLValue(strings.TrimSuffix(inner, "."), child.Value, depth+1)
		}
	default:
		p.plain(name, v.Raw)
	}
}

// resolveVariables repeats each plain variable under the name of the argument that it is passed as, where that differs.
func (p *parser) resolveVariables() {
	last := func(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }
	given := p.fields
	for _, alias := range p.aliases[:min(len(p.aliases), MaxFields)] {
		for _, f := range given {
			if (f.Name == alias[1] || strings.HasSuffix(f.Name, "."+alias[1])) && last(alias[0]) != last(alias[1]) {
				p.plain(alias[0], f.Value)
			}
		}
	}
}
