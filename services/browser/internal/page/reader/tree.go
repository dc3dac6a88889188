package reader

import (
	"context"
	"encoding/json"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/dragonhead/dragon-head/services/browser/internal/page"
)

// wireRead is the answer of the script's read.
type wireRead struct {
	Epoch   int
	Whole   bool
	Tree    json.RawMessage
	Gone    []int
	URL     string
	Title   string
	Partial bool
	Skimmed bool
	Grew    bool // it met new elements
	Hosts   int  // elements that may hide a closed shadow root
	Copied  *Copied
	Dialogs []int
	Refusal *Refusal
	Toasts  []Toast
}

// maxRounds bounds how deeply closed shadow roots may nest.
const maxRounds = 12

var errOutOfStep = errors.New("the reader referred to a node that it never sent")

// readTree brings the replica up to date, and returns the frame without its children.
func (d *document) readTree(ctx context.Context, depth depth, secret func(value, url string)) (*page.Frame, error) {
	r := &d.replica
	if depth == skim && (d.parent != nil || r.last != nil) {
		depth = changes
	}
	for round := 1; ; round++ {
		var w wireRead
		known := r.epoch
		r.epoch = -1 // until this read has been applied
		if err := d.call(ctx, &w, "read", known, depth); err != nil {
			return nil, err
		}
		if w.Copied != nil {
			w.Copied.URL = w.URL
			d.reader.Clipboard.put(*w.Copied)
		}
		d.reader.notePassing(d.token, w)
		// Chromium is probed while the tree is decoded.
		var (
			probing errgroup.Group
			more    bool
		)
		probing.Go(func() (err error) {
			more, err = d.probe(ctx, w.Hosts > 0, w.Grew || w.Whole || depth == confirm)
			return err
		})
		roots, err := r.apply(w, secret)
		if err := probing.Wait(); err != nil {
			return nil, err
		}
		if errors.Is(err, errOutOfStep) && round < maxRounds {
			continue
		} else if err != nil {
			return nil, err
		}
		if !w.Skimmed {
			depth = changes
		}
		if !more || round == maxRounds {
			return &page.Frame{Document: d.token, URL: w.URL, Title: w.Title, Roots: roots, Dialogs: w.Dialogs, Partial: w.Partial || more, Skimmed: w.Skimmed}, nil
		}
	}
}

// apply takes a read into the replica, and returns the document's whole tree.
func (r *replica) apply(w wireRead, secret func(value, url string)) (roots []*page.Node, err error) {
	if err := json.Unmarshal(w.Tree, &roots); err != nil {
		return nil, err
	}
	if w.Whole {
		clear(r.nodes)
	}
	for _, n := range w.Gone {
		delete(r.nodes, n)
		delete(r.frames, n)
	}
	if err := r.merge(roots, func(value string) { secret(value, w.URL) }); err != nil {
		return nil, err
	}
	r.epoch = w.Epoch
	return roots, nil
}

// merge puts the nodes that have not changed back in place, and measures the new ones.
func (r *replica) merge(children []*page.Node, secret func(value string)) error {
	for i, n := range children {
		if n.Same != 0 {
			children[i] = r.nodes[n.Same]
			if children[i] == nil {
				return errOutOfStep
			}
			continue
		}
		if err := r.merge(n.Children, secret); err != nil {
			return err
		}
		if n.Secret && n.Value != nil {
			secret(*n.Value)
		}
		n.Measure()
		if n.N != 0 {
			r.nodes[n.N] = n
		}
	}
	return nil
}
