package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/bench/internal/usage"
)

const (
	textBytes = 20 << 20
	sentence  = "Pallet %d left the warehouse in the morning, and reached the harbour before noon.\n"
)

// textForms are the ways in which a site may serve a long text.
var textForms = []struct{ name, mediaType, start, everyTenLines string }{
	{"a text file", "text/plain", "", ""},
	{"one `<pre>`", "text/html", "<!doctype html><pre>", ""},
	{"paragraphs", "text/html", "<!doctype html>", "<p>"},
}

// longText serves the text in the form that its path numbers.
func longText(w http.ResponseWriter, r *http.Request) {
	i, err := strconv.Atoi(r.PathValue("form"))
	if err != nil || i < 0 || i >= len(textForms) {
		http.NotFound(w, r)
		return
	}
	form, out := textForms[i], bufio.NewWriter(w)
	w.Header().Set("Content-Type", form.mediaType+"; charset=utf-8")
	fmt.Fprint(out, form.start)
	for line := range textBytes / len(sentence) {
		if line%10 == 0 {
			fmt.Fprint(out, form.everyTenLines)
		}
		fmt.Fprintf(out, sentence, line+1)
	}
	_ = out.Flush() // a browser that has gone fails the measurement
}

func reportLongText(ctx context.Context, setup tool.Setup) error {
	fmt.Printf("\n| 20 MiB of text, median of %d | `navigate`, ms | Memory of all processes, MB |\n|---|--:|--:|\n", runs)
	for i, form := range textForms {
		var times, memory []float64
		for range runs {
			ms, mb, err := openLongText(ctx, setup, fmt.Sprintf("%s/text/%d", setup.Origin, i))
			if err != nil {
				return fmt.Errorf("%s: %w", form.name, err)
			}
			times, memory = append(times, ms), append(memory, mb)
		}
		fmt.Printf("| As %s | %.0f | %.0f |\n", form.name, stats.Median(times), stats.Median(memory))
	}
	return nil
}

func openLongText(ctx context.Context, setup tool.Setup, url string) (ms, mb float64, err error) {
	t, err := tool.DragonHead(ctx, setup)
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if _, err := t.Open(ctx, setup.Origin+"/0"); err != nil {
		return 0, 0, err
	}
	opened, err := t.Open(ctx, url)
	if err != nil {
		return 0, 0, err
	}
	if !opened.Shows("Pallet 1 left") || !opened.Shows("next_cursor") {
		return 0, 0, errors.New("the result lacks the text's start, or a cursor")
	}
	used, err := usage.Of(t.PIDs())
	return stats.MS(opened.Elapsed), stats.MB(used.Total), err
}
