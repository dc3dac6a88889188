// Command tokens measures how complete and how cheap Dragon Head's outline is,
// beside Playwright MCP's snapshot. Run it with `make bench-tokens`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/dragonhead/dragon-head/bench/internal/oracle"
	"github.com/dragonhead/dragon-head/bench/internal/site"
	"github.com/dragonhead/dragon-head/bench/internal/tool"
)

var (
	pages = flag.String("pages", "bench/pages", "a folder of .html files")
	keep  = flag.String("keep", "", "a folder in which to keep each result, and the words that it lacks")
)

func main() {
	flag.Parse()
	site.Main(site.Folder(*pages), run)
}

func run(ctx context.Context, setup tool.Setup) error {
	names, err := fs.Glob(os.DirFS(*pages), "*.html")
	if err != nil || len(names) == 0 {
		return fmt.Errorf("no .html files in %s", *pages)
	}
	urls := make([]string, len(names))
	for i, name := range names {
		urls[i] = setup.Origin + "/" + url.PathEscape(name)
	}
	sights, err := oracle.Survey(ctx, setup, urls)
	if err != nil {
		return err
	}
	rows := make([]row, len(names))
	for i, name := range names {
		r := row{name: strings.TrimSuffix(name, ".html"), sight: sights[i]}
		if r.ours, err = measure(ctx, tool.DragonHead, setup, urls[i]); err != nil {
			return fmt.Errorf("%s in Dragon Head: %w", name, err)
		}
		if r.peer, err = measure(ctx, tool.Playwright, setup, urls[i]); err != nil {
			return fmt.Errorf("%s in Playwright MCP: %w", name, err)
		}
		if r.outline, err = tool.Outline(r.ours.page); err != nil {
			return err
		}
		r.lostWords, r.lostControls = r.sight.MissingWords(r.outline), r.sight.MissingControls(r.outline)
		rows[i] = r
		if *keep != "" {
			if err := save(*keep, r); err != nil {
				return err
			}
		}
	}
	return errors.Join(report(rows), reportFloor(rows))
}

// reading is what one tool said about one page.
type reading struct {
	page                    tool.Result
	pageTokens, clickTokens int
}

// measure starts a tool for one page, so that no figure depends on the pages before it.
func measure(ctx context.Context, start tool.Starter, setup tool.Setup, url string) (r reading, err error) {
	t, err := start(ctx, setup)
	if err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, t.Close()) }()
	if _, err = t.Open(ctx, url); err != nil {
		return r, err
	}
	if r.page, err = t.Read(ctx); err != nil {
		return r, err
	}
	if r.pageTokens, err = count(r.page); err != nil {
		return r, err
	}
	visit, _, err := site.Open(ctx, t, url)
	if err != nil {
		return r, err
	}
	click, err := visit.Click(ctx)
	if err != nil {
		return r, err
	}
	r.clickTokens, err = count(click)
	return r, err
}

var o200k = codec.NewO200kBase()

func count(r tool.Result) (int, error) {
	total := 0
	for _, text := range r.Texts {
		n, err := o200k.Count(text)
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

func save(dir string, r row) error {
	write := func(suffix, text string) error {
		return os.WriteFile(filepath.Join(dir, r.name+suffix), []byte(text+"\n"), 0o600)
	}
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		write(".outline.txt", r.outline),
		write(".playwright.txt", strings.Join(r.peer.page.Texts, "\n")),
		write(".missing.txt", strings.Join(r.lostWords, " ")),
	)
}
