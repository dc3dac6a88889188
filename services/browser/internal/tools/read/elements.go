package read

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/wI2L/jsondiff"

	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/view"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	detailBatch = 200
	// A patch with more operations than this, or more than this share of the state's bytes, is not worth applying.
	maxPatchOps   = 64
	maxPatchShare = 0.6
)

type metadata struct {
	URL            any    `json:"url"`
	PageInstanceID string `json:"page_instance_id"`
	StateHash      string `json:"state_hash"`
	LoadProfile    string `json:"load_profile"`
	Timestamp      int64  `json:"timestamp"`
	Speculative    bool   `json:"speculative"`
}

// controlList is one budget of a page's controls, filtered.
type controlList struct {
	lead     result.Object // the cursor and warnings
	metadata metadata
	elements []view.Element
}

func (s controlList) render(format string) result.Object {
	if format != "markdown" {
		return s.lead.With("metadata", result.Clean{Value: s.metadata}).With("interactive_elements", result.Clean{Value: s.elements}).Untrusted()
	}
	m := s.metadata
	lines := []string{fmt.Sprintf(
		"# Semantic State\n- URL: %v\n- Page Instance ID: %s\n- State Hash: %s\n- Load Profile: %s\n- Timestamp: %d\n- Speculative: %t\n\n## Interactive Elements",
		m.URL, m.PageInstanceID, m.StateHash, m.LoadProfile, m.Timestamp, m.Speculative)}
	for _, e := range s.elements {
		lines = append(lines, e.Markdown())
	}
	return s.lead.With("markdown", result.Clean{Value: strings.Join(lines, "\n")}).Untrusted()
}

// elements describes a listing's controls from an index on, until the budget is spent.
func (v Viewer) elements(r *reader.Reader, l *listing, from, tokens int, frozen bool) (controlList, error) {
	v, budget := v.budgeted(tokens)
	state := controlList{elements: []view.Element{}}
	hash := sha256.New()
	var details []reader.Detail
	next := from
	for ; next < len(l.controls); next++ {
		if len(details) == 0 {
			batch := l.controls[next:min(next+detailBatch, len(l.controls))]
			var err error
			details = make([]reader.Detail, len(batch))
			if !frozen {
				if details, err = r.Details(v.call.Context(), batch, true); err != nil {
					return state, err
				}
			}
		}
		e := view.NewElement(v.call.Filter, l.page, l.controls[next], details[0].Box, details[0].Label, details[0].Attributes)
		encoded, err := result.Encode(e)
		if err != nil {
			return state, err
		}
		if l.format == "markdown" {
			budget -= v.cost(e.Markdown())
		} else {
			budget -= v.cost(encoded)
		}
		if budget < 0 && next > from {
			break
		}
		hash.Write(encoded)
		state.elements, details = append(state.elements, e), details[1:]
	}
	if l.page.Partial {
		state.lead = state.lead.With("partial", result.Clean{Value: whyPartial(l.page)})
	}
	if left := len(l.controls) - next; left > 0 {
		state.lead = state.lead.With("next_cursor", v.tools.cursor(l, view.Position{Index: next})).
			With("left", result.Clean{Value: fmt.Sprintf("%d more elements: call get_state with this cursor, or with a query to find one", left)})
	}
	url := v.URL(l.page.URL).Value
	_, _ = fmt.Fprint(hash, url, len(l.controls)) // a hash takes any write
	view.HashText(hash, v.call.Filter, l.page)
	state.metadata = metadata{
		URL: url, PageInstanceID: uuid.NewString(), StateHash: hex.EncodeToString(hash.Sum(nil)), LoadProfile: "interactive", Timestamp: time.Now().Unix(),
		Speculative: v.call.Speculation == reader.Hit,
	}
	return state, nil
}

// controlState is the first budget of the JSON or markdown state, whole or as a patch on what the client holds.
func (v Viewer) controlState(r *reader.Reader, l *listing, args toolspec.StateArgs, frozen bool) (result.Object, error) {
	delta := args.Delivery == "delta"
	if delta {
		l.format = "json"
	}
	state, err := v.elements(r, l, 0, args.Budget, frozen)
	if err != nil {
		return nil, err
	}
	full := state.render(l.format)
	if l.format != "json" {
		return full, nil
	}
	if v.call.Filter.Flagged > 0 {
		full = full.Lead(result.Object{{Key: "security_flags", Value: result.Clean{Value: []string{view.InjectionFlag}}}})
	}
	document, err := result.Encode(full)
	if err != nil {
		return nil, err
	}
	hash := state.metadata.StateHash
	v.tools.mu.Lock()
	base := v.tools.held
	unchanged := delta && !args.ForceRefresh && base.hash == hash
	if !unchanged {
		v.tools.held = heldState{document, hash}
	}
	v.tools.mu.Unlock()
	kind := func(name string) result.Object { return result.Object{}.With("type", result.Clean{Value: name}) }
	switch {
	case !delta:
		return full, nil
	case unchanged:
		return kind("no_change").With("hash", result.Clean{Value: hash}), nil
	}
	if patch := patchBetween(base.document, document); patch != nil && !args.ForceRefresh {
		return kind("delta").With("base_hash", result.Clean{Value: base.hash}).With("next_hash", result.Clean{Value: hash}).
			With("patch", result.Clean{Value: patch}).Untrusted(), nil
	}
	return kind("full").With("hash", result.Clean{Value: hash}).With("state", result.Clean{Value: document}).Untrusted(), nil
}

// heldState is the last JSON state that the client was given.
type heldState struct {
	document json.RawMessage
	hash     string
}

// patchBetween returns an RFC 6902 patch, or nil if the whole document is the better answer.
func patchBetween(base, next json.RawMessage) json.RawMessage {
	if base == nil {
		return nil
	}
	patch, err := jsondiff.CompareJSON(base, next)
	if err != nil || len(patch) > maxPatchOps {
		return nil
	}
	encoded, err := result.Encode(patch)
	// The metadata alone takes some 300 bytes to patch, which a tiny page should not be punished for.
	if err != nil || float64(len(encoded)-400) > maxPatchShare*float64(len(next)) {
		return nil
	}
	return encoded
}
