package read

import (
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// bytesPerToken turns a budget into a length, with room to spare.
const bytesPerToken = 3

// Clipboard returns what a page of the session last copied, and its text masked. What "Copy token" copies is a token, even if no page shows it.
func (v Viewer) Clipboard() (copied reader.Copied, masked string, err error) {
	copied = v.call.Tabs.Clipboard.Get()
	if copied.TooLarge {
		return copied, "", result.Fail("too_large", "What the page last copied is over 1 MiB, and was not kept.")
	}
	return copied, v.call.Masker.Field(copied.Label, copied.Text, site.Of(copied.URL)), nil
}

func (v Viewer) clipboard(budget int) ([]result.Object, error) {
	_, _, _, _ = v.Look(false) // a read collects what the page has copied; without one, the clipboard is as it was
	copied, masked, err := v.Clipboard()
	if err != nil || copied.Text == "" {
		return nil, err
	}
	return []result.Object{result.Object{}.With("text", view.Clip(masked, budget*bytesPerToken)).With("from", v.URL(copied.URL))}, nil
}
