package tools

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
	"github.com/dragonhead/dragon-head/services/browser/internal/session"
)

const (
	maxMarks = 150
	// maxArea is the longest side of what a picture shows, in CSS pixels. At that, text is already a blur.
	maxArea = 25_000
	// exposures is how often a picture is taken in the hope that the page holds still.
	exposures = 2
)

type mark struct {
	ID        int         `json:"id"`
	StableKey string      `json:"stable_key"`
	Box       picture.Box `json:"bbox"`
}

// exposure is a screenshot, and where things were just before and just after it.
type exposure struct {
	png           []byte
	area          picture.Box // of the page
	cut           bool        // more was asked for than maxArea
	page          *page.Page
	before, after reader.Scene
}

// censor objects to whatever the masker would mask, also when the agent may read personal data: pictures are kept in the log.
type censor struct{ *mask.Masker }

func (censor) SecretName(name string) bool { return secretName(name) }

// Picture implements session.Tools.
func (s *Set) Picture(c *session.Call) (result.Object, error) {
	return call{c, s}.getVisual(toolspec.VisualArgs{Mode: "clean"})
}

func (c call) getVisual(args toolspec.VisualArgs) (result.Object, error) {
	if args.FullPage && args.Given() {
		return nil, invalid("Give either full_page or an element.")
	}
	kind, err := savedKind(args.SaveAs)
	if err != nil {
		return nil, err
	}
	args.Mode = cmp.Or(args.Mode, "som")
	r, err := c.tab()
	if err != nil {
		return nil, err
	}
	if kind == artifact.PDF {
		return c.savePDF(r, args)
	}
	e, err := c.steadyExposure(r, args, 0)
	if err != nil {
		return nil, err
	}
	shot := e.shot()
	marks, unmarked := []mark{}, 0
	if args.Mode == "som" {
		marks, unmarked = e.marks()
	}
	for _, m := range marks {
		shot.Marks = append(shot.Marks, picture.Mark{ID: m.ID, Box: m.Box})
	}
	png, scale, err := shot.Finish()
	if err != nil {
		return nil, err
	}
	var o result.Object
	if kind == artifact.Screenshot {
		saved, err := c.save(args.SaveAs, kind, png)
		if err != nil {
			return nil, err
		}
		o = o.With("artifact", saved)
	}
	digest, err := c.Attach(png)
	if err != nil {
		return nil, err
	}
	o = o.With("mode", result.Clean{Value: args.Mode}).With("viewport", result.Clean{Value: "full"}).With("image_sha256", result.Clean{Value: digest})
	if scale = math.Round(scale*1000) / 1000; scale != 1 {
		o = o.With("scale", scale)
	}
	if warning := e.warning(unmarked); warning != "" {
		o = o.With("warning", result.Clean{Value: warning})
	}
	return o.With("marks", result.Clean{Value: marks}).Untrusted(), nil
}

// steadyExposure pictures what args ask for or, counting from 1, a sheet of the page.
func (c call) steadyExposure(r *reader.Reader, args toolspec.VisualArgs, sheet int) (e exposure, err error) {
	for range exposures {
		if e, err = c.expose(r, args, sheet); err != nil {
			return e, err
		}
		if e.still() {
			break
		}
	}
	if e.before.Document != e.after.Document {
		return e, reader.ErrReplaced
	}
	return e, nil
}

func (e exposure) shot() picture.Shot {
	return picture.Shot{PNG: e.png, Width: e.area[2], Height: e.area[3], Covers: e.covers()}
}

func (c call) expose(r *reader.Reader, args toolspec.VisualArgs, sheet int) (e exposure, err error) {
	if e.page, err = r.Read(c.Context(), true); err != nil {
		return e, err
	}
	var wanted []page.Ref
	if args.Given() {
		t, err := c.resolve(r, e.page, args.Element)
		if err != nil {
			return e, err
		}
		wanted = append(wanted, t.element.Ref())
	}
	if args.Mode == "som" {
		for _, control := range e.page.Controls {
			wanted = append(wanted, control.Ref)
		}
	}
	if e.before, err = r.Survey(c.Context(), censor{c.Masker()}, wanted); err != nil {
		return e, err
	}
	switch e.area = e.before.Viewport; {
	case sheet > 0:
		if e.area = sheetOf(e.before.Page, sheet); e.area.Empty() {
			return e, result.Fail("stale_target", "The page shrank while it was being saved. Try again.")
		}
	case args.FullPage:
		e.area = e.before.Page
	case args.Given():
		el, shows := e.before.Elements[wanted[0]]
		if !shows {
			return e, result.Fail("not_visible", "The element is hidden, or scrolled out of its region. Bring it into view with act scroll.")
		}
		e.area = around(el.Box.Moved(e.area[0], e.area[1])).Intersect(e.before.Page)
	}
	e.cut = max(e.area[2], e.area[3]) > maxArea
	e.area[2], e.area[3] = min(e.area[2], maxArea), min(e.area[3], maxArea)
	if e.png, err = r.Screenshot(c.Context(), e.before.View, e.area); err != nil {
		return e, err
	}
	if _, err = r.Read(c.Context(), false); err != nil {
		return e, err
	}
	e.after, err = r.Survey(c.Context(), censor{c.Masker()}, nil)
	return e, err
}

// around returns whole pixels that hold a box, with room for its mark.
func around(b picture.Box) picture.Box {
	const margin = 16
	x, y := math.Floor(b[0])-margin, math.Floor(b[1])-margin
	return picture.Box{x, y, math.Ceil(b[0]+b[2]) + margin - x, math.Ceil(b[1]+b[3]) + margin - y}
}

// inPicture measures a box of a scene from the picture's corner. A picture of the viewport follows the scrolling.
func (e exposure) inPicture(s reader.Scene, b picture.Box) picture.Box {
	if e.area == e.before.Viewport {
		return b
	}
	return b.Moved(s.Viewport[0]-e.area[0], s.Viewport[1]-e.area[1])
}

func (e exposure) frame() picture.Box { return picture.Box{0, 0, e.area[2], e.area[3]} }

func (e exposure) still() bool {
	return e.before.Document == e.after.Document && e.before.Viewport == e.after.Viewport && slices.Equal(e.before.Covers, e.after.Covers)
}

// covers is where each masked thing was before and after and, if it moved, all the way between.
func (e exposure) covers() []picture.Box {
	var covers []picture.Box
	for _, box := range e.before.Covers {
		covers = append(covers, e.inPicture(e.before, box))
	}
	for i, box := range e.after.Covers {
		if box = e.inPicture(e.after, box); len(e.before.Covers) == len(e.after.Covers) {
			covers[i] = covers[i].Hull(box)
		} else {
			covers = append(covers, box)
		}
	}
	return covers
}

// marks lists the first controls that show in the picture, and counts the rest.
func (e exposure) marks() (marks []mark, more int) {
	marks = []mark{}
	for _, control := range e.page.Controls {
		el, shows := e.before.Elements[control.Ref]
		box := e.inPicture(e.before, el.Box).Intersect(e.frame())
		switch {
		case !shows || el.Covered || box[2] < 2 || box[3] < 2:
		case len(marks) == maxMarks:
			more++
		default:
			for i, v := range box {
				box[i] = math.Round(v)
			}
			marks = append(marks, mark{control.ID, control.Key(), box})
		}
	}
	return marks, more
}

func (e exposure) warning(unmarked int) string {
	var notes []string
	if e.cut {
		notes = append(notes, fmt.Sprintf("Only the first %d pixels are shown.", maxArea))
	}
	if slices.ContainsFunc(e.before.Unread, func(b picture.Box) bool { return !e.inPicture(e.before, b).Intersect(e.frame()).Empty() }) {
		notes = append(notes, "A frame that could not be checked for personal data is painted over.")
	}
	if unmarked > 0 {
		notes = append(notes, fmt.Sprintf("%d more controls are not marked; picture a smaller part.", unmarked))
	}
	return strings.Join(notes, " ")
}
