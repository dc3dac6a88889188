package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/dragonhead/dragon-head/bench/internal/oracle"
)

// The targets. All but the ratio, which is a mean, hold for each page.
const (
	maxRatio       = 0.20
	minWordShare   = 0.98
	maxClickTokens = 60
)

// row is everything measured on one page.
type row struct {
	name         string
	ours, peer   reading
	outline      string
	sight        oracle.Sight
	lostWords    []string
	lostControls []oracle.Control
}

// report prints a Markdown table, and returns the targets that were missed.
func report(rows []row) error {
	var missed []error
	var logSum float64
	fmt.Println("| Page | Outline | Playwright MCP | Ratio | Visible words | Present | Controls | Click | Playwright's click |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|--:|--:|")
	for _, r := range rows {
		ratio := float64(r.ours.pageTokens) / float64(r.peer.pageTokens)
		logSum += math.Log(ratio)
		words, controls := len(r.sight.Words), len(r.sight.Controls)
		share := 1 - float64(len(r.lostWords))/float64(max(words, 1))
		fmt.Printf("| %s | %d | %d | %.3f | %d | %.1f%% | %d/%d | %d | %d |\n", r.name, r.ours.pageTokens, r.peer.pageTokens, ratio,
			words, 100*share, controls-len(r.lostControls), controls, r.ours.clickTokens, r.peer.clickTokens)
		if share < minWordShare {
			missed = append(missed, fmt.Errorf("%s: %d visible words are missing", r.name, len(r.lostWords)))
		}
		for _, c := range r.lostControls {
			missed = append(missed, fmt.Errorf("%s: a control is missing: %.80q", r.name, c))
		}
		if r.ours.clickTokens > maxClickTokens {
			missed = append(missed, fmt.Errorf("%s: the click costs over %d tokens", r.name, maxClickTokens))
		}
	}
	mean := math.Exp(logSum / float64(len(rows)))
	fmt.Printf("| Geometric mean | | | **%.3f** | | | | | |\n", mean)
	if mean > maxRatio {
		missed = append(missed, fmt.Errorf("the mean ratio is over %.2f", maxRatio))
	}
	return errors.Join(missed...)
}
