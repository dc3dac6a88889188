package reader

import (
	"context"
	"slices"

	cdppage "github.com/chromedp/cdproto/page"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
)

// maxStretches bounds the masked runs of text that are located in one document. One with more is covered whole.
const maxStretches = 100_000

// Judge says what must not be seen in a picture.
type Judge interface {
	// Spans returns the byte ranges of text that are to be covered, in order.
	Spans(text string) [][2]int
	// Split returns the parts of the values that are spread over several pieces.
	Split(pieces []mask.Piece, site string) []mask.Cut
	// SecretName reports whether a field's name makes its value secret.
	SecretName(name string) bool
}

// View is the part of its page that a tab shows. Boxes are measured from the page's top left corner.
type View struct {
	Viewport, Page picture.Box
	Ratio          float64 // real pixels to a CSS pixel
}

// Scene is where things are at one moment. Boxes are measured from the viewport's top left corner.
type Scene struct {
	View
	Document string
	Covers   []picture.Box // what a picture must not show
	Unread   []picture.Box // the frames among them that are covered because they could not be read
	Elements map[page.Ref]Located
}

// Located is the part of an element that no scrolling region or frame cuts off.
type Located struct {
	Box     picture.Box
	Covered bool // by another element
}

// wireSurvey is the answer of the script's survey.
type wireSurvey struct {
	Serial  int
	Partial bool
	Pieces  []picture.Piece
	Boxed   []struct { // text that can only be covered with its whole element
		Text   string
		Names  []string
		Secret bool
		Piece  bool // the tree has it as part of a masked value
	}
	Frames []struct {
		N      int
		Warped bool
	}
}

// wireLocation is the answer of the script's locate.
type wireLocation struct {
	Covers   []picture.Box
	Elements []Located
}

// surveyor builds one scene.
type surveyor struct {
	Scene
	judge    Judge
	wanted   map[string][]int // element numbers, by document
	children map[page.Ref]*document
}

// Survey locates some elements, and in every frame the text that judge wants covered. Read must have run.
func (r *Reader) Survey(ctx context.Context, judge Judge, elements []page.Ref) (Scene, error) {
	documents := r.shownDocuments()
	if len(documents) == 0 {
		return Scene{}, ErrReplaced
	}
	top := documents[0]
	s := surveyor{Scene: Scene{Document: top.token, Elements: map[page.Ref]Located{}}, judge: judge, wanted: map[string][]int{}, children: map[page.Ref]*document{}}
	for _, ref := range elements {
		s.wanted[ref.Document] = append(s.wanted[ref.Document], ref.N)
	}
	for _, d := range documents[1:] {
		s.children[d.owner().Ref()] = d
	}
	if err := top.call(ctx, &s.View, "view"); err != nil {
		return Scene{}, err
	}
	err := s.document(ctx, top, Located{Box: s.Page.Moved(-s.Viewport[0], -s.Viewport[1])})
	return s.Scene, err
}

// document adds what a document draws within its frame.
func (s *surveyor) document(ctx context.Context, d *document, frame Located) error {
	var survey wireSurvey
	if err := d.call(ctx, &survey, "survey", d.spots()); err != nil {
		return err
	}
	stretches := append(picture.Sensitive(survey.Pieces, s.judge.Spans), picture.Spread(survey.Pieces, s.split)...)
	if survey.Partial || len(stretches) > maxStretches {
		s.coverWhole(frame.Box)
		return nil
	}
	boxed := []int{}
	for i, b := range survey.Boxed {
		if b.Secret || b.Piece || slices.ContainsFunc(b.Names, s.judge.SecretName) || len(s.judge.Spans(b.Text)) > 0 {
			boxed = append(boxed, i)
		}
	}
	numbers := []int{}
	for _, f := range survey.Frames {
		numbers = append(numbers, f.N)
	}
	numbers = append(numbers, s.wanted[d.token]...)
	var found wireLocation
	if err := d.call(ctx, &found, "locate", survey.Serial, stretches, boxed, numbers); err != nil {
		return err
	}
	at, err := d.placement(ctx)
	if err != nil {
		return err
	}
	for _, box := range found.Covers {
		box = frame.Box.Intersect(at.apply(box))
		if !box.Empty() {
			s.Covers = append(s.Covers, box)
		}
	}
	for i, el := range found.Elements {
		el = Located{frame.Box.Intersect(at.apply(el.Box)), el.Covered || frame.Covered}
		ref := page.Ref{Document: d.token, N: numbers[i]}
		switch {
		case el.Box.Empty():
		case i >= len(survey.Frames):
			s.Elements[ref] = el
		case survey.Frames[i].Warped || !s.child(ctx, s.children[ref], el):
			s.coverWhole(el.Box)
		}
	}
	return nil
}

func (s *surveyor) split(pieces []mask.Piece) []mask.Cut { return s.judge.Split(pieces, "") }

// child surveys a child frame, and reports whether it could.
func (s *surveyor) child(ctx context.Context, d *document, frame Located) bool {
	ctx, cancel := context.WithTimeout(ctx, childLimit)
	defer cancel()
	return d != nil && s.document(ctx, d, frame) == nil
}

func (s *surveyor) coverWhole(box picture.Box) {
	s.Covers, s.Unread = append(s.Covers, box), append(s.Unread, box)
}

// ScrollingRegions returns the elements and frames that show only part of what they hold. Read must have run.
func (r *Reader) ScrollingRegions(ctx context.Context) (regions []page.Ref, err error) {
	for _, d := range r.shownDocuments() {
		var numbers []int
		if err := d.call(ctx, &numbers, "scrollingRegions"); err != nil && d.parent == nil {
			return nil, err
		}
		for _, n := range numbers {
			regions = append(regions, page.Ref{Document: d.token, N: n})
		}
	}
	return regions, nil
}

// Screenshot returns a PNG of an area of the page, in which nothing is covered yet.
func (r *Reader) Screenshot(ctx context.Context, view View, area picture.Box) ([]byte, error) {
	params := cdppage.CaptureScreenshotParams{Format: "png", OptimizeForSpeed: new(true)}
	if area != view.Viewport {
		params.Clip = clip(area, min(1, picture.MaxSide/(max(area[2], area[3])*view.Ratio)))
		params.CaptureBeyondViewport = new(area.Intersect(view.Viewport) != area)
	}
	var png []byte
	err := r.Tab.Run(ctx, func(ctx context.Context) (err error) {
		png, err = r.Tab.Screenshot(ctx, params)
		return err
	})
	return png, err
}

func clip(area picture.Box, scale float64) *cdppage.Viewport {
	return &cdppage.Viewport{X: area[0], Y: area[1], Width: area[2], Height: area[3], Scale: scale}
}
