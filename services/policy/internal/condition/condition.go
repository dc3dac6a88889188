// Package condition compiles a rule's CEL condition, and evaluates it on the facts of an effect.
package condition

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	maxLength = 8 << 10
	// maxCost is in CEL's units, of about one comparison. It is ample for a loop or two over the most fields that a request has.
	maxCost = 2_000_000
)

var environment = sync.OnceValues(func() (*cel.Env, error) {
	options := []cel.EnvOption{
		cel.CrossTypeNumericComparisons(true), cel.ParserExpressionSizeLimit(maxLength), cel.ExtendedValidations(), ext.Strings(),
		// Without has(), which would always be true here.
		cel.ClearMacros(), cel.Macros(cel.AllMacro, cel.ExistsMacro, cel.ExistsOneMacro, cel.MapMacro, cel.FilterMacro),
	}
	for name, fact := range facts {
		options = append(options, cel.Variable(name, fact.kind))
	}
	return cel.NewEnv(options...)
})

// Condition is a compiled condition. It is safe for concurrent use.
type Condition struct {
	program cel.Program
	uses    []string
}

// Compile parses and type-checks a condition.
func Compile(source string) (*Condition, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, explain(issues.Errors()[0], source)
	}
	if checked.OutputType() != cel.BoolType {
		return nil, fmt.Errorf("it gives %s, not true or false", checked.OutputType())
	}
	c := &Condition{}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	grows := false
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.ComprehensionKind:
			grows = true
		case ast.CallKind:
			grows = grows || slices.Contains([]string{"replace", "join", "format"}, e.AsCall().FunctionName())
			err = cmp.Or(err, checkVerbs(e.AsCall()))
		case ast.IdentKind:
			if _, isFact := facts[e.AsIdent()]; isFact && !slices.Contains(c.uses, e.AsIdent()) {
				c.uses = append(c.uses, e.AsIdent())
			}
		}
	}))
	if err != nil {
		return nil, err
	}
	// Counting is slow, and any other condition is bounded by its length and the facts' own limits.
	if grows {
		options = append(options, cel.CostLimit(maxCost))
	}
	c.program, err = env.Program(checked, options...)
	return c, err
}

// checkVerbs refuses a comparison of verb with a word that is none, which would silently never hold.
func checkVerbs(call ast.CallExpr) error {
	args := call.Args()
	if !slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, call.FunctionName()) ||
		!slices.ContainsFunc(args, func(e ast.Expr) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == "verb" }) {
		return nil
	}
	if args[1].Kind() == ast.ListKind {
		args = args[1].AsList().Elements()
	}
	verbs := append([]string{"navigate", "request", "connect", events.VerbDownload}, toolspec.Verbs...)
	for _, e := range args {
		if word, ok := e.AsLiteral().(types.String); ok && !slices.Contains(verbs, string(word)) {
			return fmt.Errorf("there is no verb %q; the verbs are %s", word, strings.Join(verbs, ", "))
		}
	}
	return nil
}

func explain(issue *cel.Error, source string) error {
	message, _, _ := strings.Cut(issue.Message, " (in container")
	if strings.Contains(source, "has(") && strings.Contains(message, "'has'") {
		message = "has() is not offered, since a missing fact is empty; use 'name' in request.fields"
	} else if strings.HasPrefix(message, "undeclared reference") {
		message += "; the facts are " + strings.Join(Names(), ", ")
	}
	if issue.Location.Column() < 0 {
		return errors.New(message)
	}
	return fmt.Errorf("at character %d: %s", issue.Location.Column()+1, message)
}

// Uses lists the facts that the condition reads.
func (c *Condition) Uses() []string { return c.uses }

// Holds evaluates the condition.
func (c *Condition) Holds(f *Facts) (bool, error) {
	value, _, err := c.program.Eval(f)
	return value == types.True, err
}
