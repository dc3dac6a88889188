package manual

import (
	"go/constant"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// sources returns the text of the product's Go files, by the name of their folder.
func sources(t *testing.T) map[string]string {
	root, byFolder := os.DirFS(Root()), map[string]string{}
	for _, top := range []string{"cmd", "internal", "pkg", "services"} {
		err := fs.WalkDir(root, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := fs.ReadFile(root, path)
			byFolder[filepath.Base(filepath.Dir(path))] += string(text)
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return byFolder
}

var failureCode = regexp.MustCompile(`(?:\b(?:Fail|failure|Refusal)\(|\bCode: |&Error\{|\bcode, what :?= )"([a-z_]+)"|CloseReason = "([a-z_]+)" +// it never opened`)

func TestDocsListTheFailureCodes(t *testing.T) {
	var codes []string
	for _, text := range sources(t) {
		for _, m := range failureCode.FindAllStringSubmatch(text, -1) {
			codes = append(codes, "`"+m[1]+m[2]+"`")
		}
	}
	slices.Sort(codes)
	Section(t, "docs/tools.md", "codes", []string{strings.Join(slices.Compact(codes), ", ")})
}

// A limit in the manual names its constant in a comment, and may have a unit: 7<!--vault.maxItemBytes--> MiB.
var (
	limit     = regexp.MustCompile(`[\d,]+(<!--([\w-]+)\.(\w+)-->( [a-zA-Z]+)?)`)
	units     = map[string]float64{" KiB": 1 << 10, " MiB": 1 << 20, " MB": 1e6, " s": 1e9, " minutes": 60e9, " hours": 3600e9, " days": 24 * 3600e9}
	durations = strings.NewReplacer("time.Second", "1e9", "time.Minute", "60e9", "time.Hour", "3600e9")
	thousands = regexp.MustCompile(`(\d)(\d{3})\b`)
)

func TestDocsGiveTheRealLimits(t *testing.T) {
	source := sources(t)
	Check(t, "docs/limits.md", func(old string) string {
		return limit.ReplaceAllStringFunc(old, func(text string) string {
			m := limit.FindStringSubmatch(text)
			declared := regexp.MustCompile(`(?m)^(?:const |\t)`+m[3]+` += ([^/\n]+)`).FindAllStringSubmatch(source[m[2]], -1)
			if len(declared) != 1 {
				t.Fatalf("docs/limits.md names %s.%s, which is declared %d times", m[2], m[3], len(declared))
			}
			result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, durations.Replace(declared[0][1]))
			if err != nil {
				t.Fatalf("%s.%s: %v", m[2], m[3], err)
			}
			value, _ := constant.Float64Val(result.Value)
			number := strconv.FormatFloat(value/max(units[m[4]], 1), 'f', -1, 64)
			for thousands.MatchString(number) {
				number = thousands.ReplaceAllString(number, "$1,$2")
			}
			return number + m[1]
		})
	})
}
