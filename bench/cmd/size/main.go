// Command size measures how the time and memory of reading a page grow with
// its size. Run it with `make bench-size`, on Linux.
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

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
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "size:", err)
		os.Exit(1)
	}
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

// sample is the cost of one page, beyond that of an empty one. Memory is in MiB.
type sample struct{ openMS, readMS, cpuMS, server, total float64 }

var columns = []struct {
	name   string
	of     func(sample) float64
	judged bool // elapsed time is not, since it depends on what else is running
}{
	{"`navigate`, ms", func(s sample) float64 { return s.openMS }, false},
	{"Whole outline afresh, ms", func(s sample) float64 { return s.readMS }, false},
	{"CPU time of both, all processes, ms", func(s sample) float64 { return s.cpuMS }, true},
	{"Added peak memory of the server, MiB", func(s sample) float64 { return s.server }, true},
	{"Added memory with Chromium, MiB", func(s sample) float64 { return s.total }, true},
}

func run(ctx context.Context) error {
	site := httptest.NewServer(http.HandlerFunc(orders))
	defer site.Close()
	setup, err := tool.NewSetup(site.URL)
	if err != nil {
		return err
	}
	samples := map[int][]sample{}
	for range runs {
		for _, elements := range []int{small, large} {
			s, err := measure(ctx, setup, elements)
			if err != nil {
				return fmt.Errorf("%d elements: %w", elements, err)
			}
			samples[elements] = append(samples[elements], s)
		}
	}
	var missed []error
	fmt.Printf("| Median of %d | %d elements | %d elements | Growth |\n|---|--:|--:|--:|\n", runs, small, large)
	for _, c := range columns {
		a, b := median(samples[small], c.of), median(samples[large], c.of)
		fmt.Printf("| %s | %.0f | %.0f | %.1f× |\n", c.name, a, b, b/a)
		if c.judged && b > a*slack*large/small {
			missed = append(missed, fmt.Errorf("grows faster than the page: %s", c.name))
		}
	}
	return errors.Join(missed...)
}

func measure(ctx context.Context, setup tool.Setup, elements int) (s sample, err error) {
	t, err := tool.DragonHead(ctx, setup)
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if _, err := t.Open(ctx, setup.Origin+"/0"); err != nil {
		return s, err
	}
	before, err := usage.Of(t.PIDs())
	if err != nil {
		return s, err
	}
	opened, err := t.Open(ctx, fmt.Sprintf("%s/%d", setup.Origin, elements))
	if err != nil {
		return s, err
	}
	read, err := t.Read(ctx)
	if err != nil {
		return s, err
	}
	if rows := strings.Count(strings.Join(read.Texts, ""), "button Ship]"); rows != elements/elementsPerRow {
		return s, fmt.Errorf("the outline has %d rows, want %d", rows, elements/elementsPerRow)
	}
	if max(opened.Elapsed, read.Elapsed) > callLimit {
		return s, fmt.Errorf("reading took over %s", callLimit)
	}
	after, err := usage.Of(t.PIDs())
	ms := func(d time.Duration) float64 { return float64(d.Milliseconds()) }
	return sample{
		ms(opened.Elapsed), ms(read.Elapsed), ms(after.CPU - before.CPU),
		float64(after.ServerPeak-before.ServerPeak) / 1024, float64(after.Total-before.Total) / 1024,
	}, err
}

func median(samples []sample, of func(sample) float64) float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return stats.Median(values)
}
