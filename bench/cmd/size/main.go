// Command size measures how the time and memory of reading a page grow with
// its size. Run it with `make bench-size`, on Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/stats"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
	"github.com/dragonhead/dragon-head/bench/internal/usage"
)

const (
	small, large   = 5_000, 50_000
	elementsPerRow = 10
	runs           = 3
	callLimit      = 45 * time.Second
	// slack is how much dearer an element of the large page may be before growth is not called linear.
	slack = 1.5
)

func main() {
	pages := http.NewServeMux()
	pages.HandleFunc("/", orders)
	pages.HandleFunc("/text/{form}", longText)
	site.Main(pages.ServeHTTP, func(ctx context.Context, setup tool.Setup) error {
		return errors.Join(run(ctx, setup), reportLongText(ctx, setup))
	})
}

// orders serves a table of as many elements as its path says, three in ten of them controls.
func orders(w http.ResponseWriter, r *http.Request) {
	elements, _ := strconv.Atoi(r.URL.Path[1:]) // any other path is an empty table
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, "<!doctype html><title>Orders</title><h1>Orders</h1><table>")
	for i := range elements / elementsPerRow {
		fmt.Fprintf(w, `<tr><td><input type="checkbox"><td><a href="/orders/%d">Order %[1]d</a><td><b>%d</b> boxes of <i>paper</i><td><button>Ship</button>`, i+1, i%40+2)
	}
}

// figures are what measure returns, in order: the cost of one page, beyond that of an empty one.
var figures = []struct {
	name   string
	judged bool // elapsed time is not, since it depends on what else is running
}{
	{"`navigate`, ms", false},
	{"Whole outline afresh, ms", false},
	{"CPU time of both, all processes, ms", true},
	{"Added peak memory of the server, MiB", true},
	{"Added memory with Chromium, MiB", true},
}

func run(ctx context.Context, setup tool.Setup) error {
	samples := map[int][][]float64{small: make([][]float64, len(figures)), large: make([][]float64, len(figures))}
	for range runs {
		for _, elements := range []int{small, large} {
			values, err := measure(ctx, setup, elements)
			if err != nil {
				return fmt.Errorf("%d elements: %w", elements, err)
			}
			for i, value := range values {
				samples[elements][i] = append(samples[elements][i], value)
			}
		}
	}
	var missed []error
	fmt.Printf("| Median of %d | %d elements | %d elements | Growth |\n|---|--:|--:|--:|\n", runs, small, large)
	for i, c := range figures {
		a, b := stats.Median(samples[small][i]), stats.Median(samples[large][i])
		fmt.Printf("| %s | %.0f | %.0f | %.1f× |\n", c.name, a, b, b/a)
		if c.judged && b > a*slack*large/small {
			missed = append(missed, fmt.Errorf("grows faster than the page: %s", c.name))
		}
	}
	return errors.Join(missed...)
}

func measure(ctx context.Context, setup tool.Setup, elements int) (_ []float64, err error) {
	t, err := tool.DragonHead(ctx, setup)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if _, err := t.Open(ctx, setup.Origin+"/0"); err != nil {
		return nil, err
	}
	before, err := usage.Of(t.PIDs())
	if err != nil {
		return nil, err
	}
	opened, err := t.Open(ctx, fmt.Sprintf("%s/%d", setup.Origin, elements))
	if err != nil {
		return nil, err
	}
	read, err := t.Read(ctx)
	if err != nil {
		return nil, err
	}
	if rows := strings.Count(strings.Join(read.Texts, ""), "button Ship]"); rows != elements/elementsPerRow {
		return nil, fmt.Errorf("the outline has %d rows, want %d", rows, elements/elementsPerRow)
	}
	if max(opened.Elapsed, read.Elapsed) > callLimit {
		return nil, fmt.Errorf("reading took over %s", callLimit)
	}
	after, err := usage.Of(t.PIDs())
	return []float64{
		stats.MS(opened.Elapsed), stats.MS(read.Elapsed), stats.MS(after.CPU - before.CPU),
		float64(after.ServerPeak-before.ServerPeak) / 1024, float64(after.Total-before.Total) / 1024,
	}, err
}
