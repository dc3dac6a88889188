package policy

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/policy/internal/condition"
	"github.com/dragonhead/dragon-head/services/policy/internal/rules"
)

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	testkit.Must(t, err)
	return data
}

func TestTheCookbookAndTheDefaultsPassTheirCases(t *testing.T) {
	files, _ := filepath.Glob("../../examples/policy/*.cases.json")
	if len(files) < 5 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range files {
		outcomes, err := Test(file, &config.Config{})
		testkit.Must(t, err)
		for _, o := range outcomes {
			if !o.Passed {
				t.Errorf("%s: %s: %s", file, o.Name, strings.Join(o.Why, "\n"))
			}
		}
	}
}

func TestEveryPublishedRuleFileLoadsCleanlyAndFitsTheSchema(t *testing.T) {
	var schema jsonschema.Schema
	testkit.Must(t, json.Unmarshal(read(t, "../../docs/policy.schema.json"), &schema))
	resolved, err := schema.Resolve(nil)
	testkit.Must(t, err)
	if keys := slices.Sorted(maps.Keys(schema.Items.Properties)); !slices.Equal(keys, slices.Sorted(slices.Values(rules.Keys))) {
		t.Errorf("the schema has the keys %v", keys)
	}
	doc := read(t, "../../docs/policy.md")
	for _, name := range slices.Concat(condition.Names(), rules.Keys) {
		if !strings.Contains(string(doc), "`"+name+"`") {
			t.Errorf("docs/policy.md does not describe %s", name)
		}
	}
	texts := [][]byte{read(t, "internal/rules/defaults.json")}
	for _, block := range regexp.MustCompile("(?s)```json\n(\\[.*?)```").FindAllSubmatch(doc, -1) {
		texts = append(texts, block[1])
	}
	for _, name := range []string{"read-only", "one-site", "spending-limit", "two-person", "downloads"} {
		texts = append(texts, read(t, "../../examples/policy/"+name+".json"))
	}
	for _, text := range texts {
		r, err := parse(config.Policy{File: "example"}, text)
		testkit.Must(t, err)
		var value any
		testkit.Must(t, json.Unmarshal(text, &value))
		if err := resolved.Validate(value); err != nil || len(r.Warnings()) > 0 {
			t.Errorf("%.60s: %v, %v", text, err, r.Warnings())
		}
	}
}

func TestARuleWithoutAVerbCoversEveryVerb(t *testing.T) {
	r, err := parse(config.Policy{File: "f"}, []byte(`[{"id":"all","action":"block","domain":"shop.test"}]`))
	testkit.Must(t, err)
	for _, verb := range toolspec.Verbs {
		e := events.Effect{Kinds: []events.EffectKind{events.EffectAction}, Verb: verb, Page: events.Page{URL: "https://shop.test/"}}
		if d := r.Decide(e); d.Action != events.Block {
			t.Errorf("%s got %+v", verb, d)
		}
	}
}
