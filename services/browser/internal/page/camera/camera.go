// Package camera takes screenshots of a tab with everything painted over that the masker would mask.
package camera

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dragonhead/dragon-head/internal/mask"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

const (
	maxMarks = 150
	// maxArea is the longest side of what a picture shows, in CSS pixels. At that, text is already a blur.
	maxArea = 25_000
	// attempts is how often a picture is taken in the hope that the page holds still.
	attempts = 2
)

// Subject is what to picture. Its zero value is the viewport.
type Subject struct {
	FullPage bool
	Sheet    int                                // one sheet of the page, counting from 1
	Element  func(*page.Page) (page.Ref, error) // finds the element to picture
	Marks    bool                               // the controls will be marked
}

// Mark is a control that shows in a picture.
type Mark struct {
	ID        int         `json:"id"`
	StableKey string      `json:"stable_key"`
	Box       picture.Box `json:"bbox"`
}

// Exposure is a screenshot, and where things were just before and just after it.
type Exposure struct {
	png           []byte
	area          picture.Box // of the page
	cut           bool        // more was asked for than maxArea
	scrolling     []page.Ref  // the regions at which a picture of the whole page is cut
	model         *page.Page
	before, after reader.Scene
}

// judge covers whatever the masker would mask, also when the agent may read personal data: pictures are kept in the log.
type judge struct{ *mask.Masker }

func (judge) SecretName(name string) bool { return mask.SecretName(name) }

// Take pictures a subject.
func Take(ctx context.Context, r *reader.Reader, masker *mask.Masker, s Subject) (e Exposure, err error) {
	for range attempts {
		if e, err = expose(ctx, r, judge{masker}, s); err != nil {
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

func expose(ctx context.Context, r *reader.Reader, j judge, s Subject) (e Exposure, err error) {
	if e.model, err = r.Read(ctx, true); err != nil {
		return e, err
	}
	var wanted []page.Ref
	if s.Element != nil {
		ref, err := s.Element(e.model)
		if err != nil {
			return e, err
		}
		wanted = append(wanted, ref)
	}
	if s.Marks {
		for _, control := range e.model.Controls {
			wanted = append(wanted, control.Ref)
		}
	}
	if e.before, err = r.Survey(ctx, j, wanted); err != nil {
		return e, err
	}
	if s.FullPage || s.Sheet > 0 {
		if e.scrolling, err = r.ScrollingRegions(ctx); err != nil {
			return e, err
		}
	}
	e.area = e.before.Viewport
	switch {
	case s.Sheet > 0:
		e.area = sheetOf(e.before.Page, s.Sheet)
		if e.area.Empty() {
			return e, result.Fail("stale_target", "The page shrank while it was being saved. Try again.")
		}
	case s.FullPage:
		e.area = e.before.Page
	case s.Element != nil:
		el, shows := e.before.Elements[wanted[0]]
		if !shows {
			return e, result.Fail("not_visible", "The element is hidden, or scrolled out of its region. Bring it into view with act scroll.")
		}
		e.area = around(el.Box.Moved(e.area[0], e.area[1])).Intersect(e.before.Page)
	}
	e.cut = max(e.area[2], e.area[3]) > maxArea
	e.area[2], e.area[3] = min(e.area[2], maxArea), min(e.area[3], maxArea)
	if e.png, err = r.Screenshot(ctx, e.before.View, e.area); err != nil {
		return e, err
	}
	if _, err = r.Read(ctx, false); err != nil {
		return e, err
	}
	e.after, err = r.Survey(ctx, j, nil)
	return e, err
}

// PNG returns the masked picture with marks drawn on it, and the scale from CSS pixels to its own.
func (e Exposure) PNG(marks []Mark) (png []byte, scale float64, err error) {
	shot := picture.Shot{PNG: e.png, Width: e.area[2], Height: e.area[3], Covers: e.covers()}
	for _, m := range marks {
		shot.Marks = append(shot.Marks, picture.Mark{ID: m.ID, Box: m.Box})
	}
	return shot.Finish()
}

// Document is the id of the document that was pictured.
func (e Exposure) Document() string { return e.before.Document }

// ReachesEnd reports whether the picture shows the bottom of the page.
func (e Exposure) ReachesEnd() bool {
	return e.area[1]+e.area[3] >= e.before.Page[1]+e.before.Page[3]-1
}

// sheetOf is the part of a page that a sheet shows, counting from 1. It is empty if the page has shrunk.
func sheetOf(page picture.Box, sheet int) picture.Box {
	height := math.Floor(min(page[2], maxArea/2) * picture.SheetRatio)
	return picture.Box{page[0], page[1] + height*float64(sheet-1), page[2], height}.Intersect(page)
}

// around returns whole pixels that hold a box, with room for its mark.
func around(b picture.Box) picture.Box {
	const margin = 16
	x, y := math.Floor(b[0])-margin, math.Floor(b[1])-margin
	return picture.Box{x, y, math.Ceil(b[0]+b[2]) + margin - x, math.Ceil(b[1]+b[3]) + margin - y}
}

// inPicture measures a box of a scene from the picture's corner. A picture of the viewport follows the scrolling.
func (e Exposure) inPicture(s reader.Scene, b picture.Box) picture.Box {
	if e.area == e.before.Viewport {
		return b
	}
	return b.Moved(s.Viewport[0]-e.area[0], s.Viewport[1]-e.area[1])
}

func (e Exposure) frame() picture.Box { return picture.Box{0, 0, e.area[2], e.area[3]} }

func (e Exposure) still() bool {
	return e.before.Document == e.after.Document && e.before.Viewport == e.after.Viewport && slices.Equal(e.before.Covers, e.after.Covers)
}

// covers is where each masked thing was before and after and, if it moved, all the way between.
func (e Exposure) covers() []picture.Box {
	var covers []picture.Box
	for _, box := range e.before.Covers {
		covers = append(covers, e.inPicture(e.before, box))
	}
	for i, box := range e.after.Covers {
		box = e.inPicture(e.after, box)
		if len(e.before.Covers) == len(e.after.Covers) {
			covers[i] = covers[i].Hull(box)
		} else {
			covers = append(covers, box)
		}
	}
	return covers
}

// Marks lists the first controls that show in the picture, and counts the rest.
func (e Exposure) Marks() (marks []Mark, more int) {
	marks = []Mark{}
	for _, control := range e.model.Controls {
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
			marks = append(marks, Mark{control.ID, control.Key(), box})
		}
	}
	return marks, more
}

// Warning says what the picture leaves out, or is "". unmarked is what Marks counted.
func (e Exposure) Warning(unmarked int) string {
	var notes []string
	if e.cut {
		notes = append(notes, fmt.Sprintf("Only the first %d pixels are shown.", maxArea))
	}
	if len(e.scrolling) > 0 {
		notes = append(notes, e.describeScrolling())
	}
	if slices.ContainsFunc(e.before.Unread, func(b picture.Box) bool { return !e.inPicture(e.before, b).Intersect(e.frame()).Empty() }) {
		notes = append(notes, "A frame that could not be checked for personal data is painted over.")
	}
	if unmarked > 0 {
		notes = append(notes, fmt.Sprintf("%d more controls are not marked; picture a smaller part.", unmarked))
	}
	return strings.Join(notes, " ")
}

func (e Exposure) describeScrolling() string {
	const maxNamed = 5
	var ids []string
	for _, ref := range e.scrolling {
		if control := e.model.ByRef(ref); control != nil && len(ids) < maxNamed {
			ids = append(ids, strconv.Itoa(control.ID))
		}
	}
	which := ""
	if ids != nil {
		which = " (id " + strings.Join(ids, ", ") + ")"
	}
	return "The picture is cut where a region or frame scrolls on its own" + which + ": only the part in view is shown. Use act scroll there, and take another."
}
