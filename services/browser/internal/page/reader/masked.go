package reader

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/site"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/extract"
)

// maxMaskRounds bounds how often a call is repeated because the page has shown it something new to mask.
const maxMaskRounds = 6

var errRestless = errors.New("the page's masked values keep changing; try again")

// Seen returns the forms in which the agent knows an attribute's value, or nil if it may see it as it is.
type Seen func(attribute string, value *extract.Value) []string

// wireMasks is what the script is to use in place of the page's own text; see js/masked.js.
type wireMasks struct {
	Spots      [][3]any            `json:"spots"`  // an element's number, a text of it, and its cover
	Serial     int                 `json:"serial"` // of the last round's pieces
	Pieces     map[int]string      `json:"pieces"` // their covers, by index
	Whole      map[int]string      `json:"whole"`  // the masked text of those that hold whole values
	Attributes map[string][]string `json:"attributes"`
}

// wireMasked is a call's result, and the text that it was made from.
type wireMasked struct {
	Result     json.RawMessage
	Serial     int
	Pieces     []mask.Piece
	Fields     []extract.Value // the document's passwords and unseen fields, whose values may recur in any text
	Glued      []int           // the pieces that went into it with nothing between them, where a whole value could lose its shape
	Open       []int           // the pieces that went into the result uncovered
	Attributes []string        // by their keys in wireMasks
}

// parseAttribute reads an attribute's key: its name, what is known of its field if anything, and its value.
func parseAttribute(key string) (name string, value *extract.Value, err error) {
	name, rest, _ := strings.Cut(key, " ")
	field, text, _ := strings.Cut(rest, " ")
	value = &extract.Value{Text: text}
	if field, err = url.PathUnescape(field); err == nil && field != "" {
		err = json.Unmarshal([]byte(field), value)
	}
	return name, value, err
}

// callMasked runs a call that reads the document itself, not the tree. The script says which texts and attributes it used. If the
// masker objects to any, the result is dropped and the call runs again on what stands for them. So a result depends only on the masked page.
func (d *document) callMasked(ctx context.Context, seen Seen, result any, name string, args ...any) error {
	masker, where := d.reader.masker, site.Of(d.frame.URL)
	masks := wireMasks{Spots: d.spots(), Attributes: map[string][]string{}}
	for range maxMaskRounds {
		var w wireMasked
		if err := d.call(ctx, &w, "masked", append([]any{masks, name}, args...)...); err != nil {
			return err
		}
		learnFields(masker, w.Fields, where)
		cuts := masker.Tokens(w.Pieces, where)
		cuts = mask.Ordered(append(masker.Split(w.Pieces, where), cuts...))
		masks.Serial, masks.Pieces = w.Serial, mask.Replace(w.Pieces, cuts, page.Marked)
		again := slices.ContainsFunc(w.Open, func(i int) bool { return masks.Pieces[i] != "" })
		masks.Whole = map[int]string{}
		for _, i := range w.Glued {
			text := strings.Join(strings.Fields(cmp.Or(masks.Pieces[i], w.Pieces[i].Text)), " ")
			if masked := masker.Text(text, where); masked != text {
				masks.Whole[i], again = masked, true
			}
		}
		for _, key := range w.Attributes {
			attribute, value, err := parseAttribute(key)
			if err != nil {
				return err
			}
			if forms := seen(attribute, value); forms != nil {
				masks.Attributes[key], again = forms, true
			}
		}
		if !again {
			return json.Unmarshal(w.Result, result)
		}
	}
	return errRestless
}

// spots is what the tree has covered, as the script takes it.
func (d *document) spots() (spots [][3]any) {
	d.reader.mu.Lock()
	defer d.reader.mu.Unlock()
	for spot, cover := range d.reader.coverer.Spots(d.token) {
		spots = append(spots, [3]any{spot.N, spot.Text, cover.Alone})
	}
	return spots
}

// Covers reports whether an element's text is a piece of a masked value.
func (r *Reader) Covers(ref page.Ref) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for spot := range r.coverer.Spots(ref.Document) {
		if spot.N == ref.N {
			return true
		}
	}
	return false
}

func learnFields(masker *mask.Masker, fields []extract.Value, where string) {
	for _, field := range fields {
		if field.Secret {
			masker.Secret(field.Text, where)
			continue
		}
		for _, name := range field.Names {
			masker.Field(name, field.Text, where) // remembers a token
		}
	}
}
