package main

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/dragonhead/dragon-head/bench/internal/oracle"
)

// layers are what an outline has besides the page's text, in the order in which reportFloor takes them away.
var layers = []struct {
	name    string
	pattern *regexp.Regexp
	with    string
}{
	{"indentation", regexp.MustCompile(`(?m)^[ \t]+|([ \t])[ \t]+`), "$1"},
	{"line breaks, headings' and cells' marks", regexp.MustCompile(`(?:^|\n)#+ |\n| \| `), " "},
	{"states, hints and images' descriptions", regexp.MustCompile(` \((?:hint:|disabled|expanded|collapsed|selected|pressed|readonly|required|invalid)[^)]*\)| ?\(image: [^)]*\)`), ""},
	{"roles", regexp.MustCompile(`(\[\d+) (?:` + oracle.Roles + `)\b`), "$1"},
	{"ids and brackets", regexp.MustCompile(`\]? ?\[\d+ ?|\] ?`), " "},
}

// reportFloor prints where the outline's tokens go, and the least that any complete outline could cost.
func reportFloor(rows []row) error {
	fmt.Println("\n| Against Playwright MCP | Geometric mean |\n|---|--:|")
	line := func(name string, text func(*row) string) error {
		var logSum float64
		for i := range rows {
			n, err := o200k.Count(text(&rows[i]))
			if err != nil {
				return err
			}
			logSum += math.Log(float64(n) / float64(rows[i].peer.pageTokens))
		}
		fmt.Printf("| %s | %.3f |\n", name, math.Exp(logSum/float64(len(rows))))
		return nil
	}
	err := line("The outline, without the result's other members", func(r *row) string { return asJSON(r.outline) })
	for _, layer := range layers {
		if err == nil {
			err = line("and without "+layer.name, func(r *row) string {
				r.outline = layer.pattern.ReplaceAllString(r.outline, layer.with)
				return asJSON(r.outline)
			})
		}
	}
	if err == nil {
		err = line("The visible words and a bare id for each control", func(r *row) string { return bareWords(r.sight) + bareIDs(r.sight) })
	}
	if err == nil {
		err = line("The visible words alone, with no punctuation", func(r *row) string { return bareWords(r.sight) })
	}
	return err
}

func asJSON(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return b.String()
}

// ideographGap is the space after a Chinese or Japanese character, which the oracle counts as a word.
var ideographGap = regexp.MustCompile(`([\p{Han}\p{Hiragana}\p{Katakana}]) `)

func bareWords(s oracle.Sight) string {
	return ideographGap.ReplaceAllString(strings.Join(s.Words, " "), "$1")
}

func bareIDs(s oracle.Sight) string {
	var ids strings.Builder
	for i := range s.Controls {
		fmt.Fprint(&ids, " ", i+1)
	}
	return ids.String()
}
