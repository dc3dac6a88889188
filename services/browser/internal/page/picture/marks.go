package picture

import (
	"image"
	"image/color"
	"slices"
	"strconv"

	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
	"golang.org/x/image/math/fixed"
)

// The measures of a label, in pixels. They do not shrink with the picture.
const (
	digitWidth  = 8
	labelHeight = 15
	baseline    = 12
	padding     = 2
)

// inks are dark enough for white digits. Neighbours differ, which shows whose label is whose.
var inks = []color.RGBA{{0xc6, 0x28, 0x28, 0xff}, {0x15, 0x65, 0xc0, 0xff}, {0x1b, 0x70, 0x20, 0xff}, {0x6a, 0x1b, 0x9a, 0xff}, {0xa8, 0x4a, 0x00, 0xff}}

func (c canvas) drawMarks(marks []Mark) {
	ink := func(i int) image.Image { return image.NewUniform(inks[i%len(inks)]) }
	for i, m := range marks {
		r := c.pixels(m.Box).Inset(-1).Intersect(c.Rect)
		c.fill(image.Rect(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+2), ink(i))
		c.fill(image.Rect(r.Min.X, r.Max.Y-2, r.Max.X, r.Max.Y), ink(i))
		c.fill(image.Rect(r.Min.X, r.Min.Y, r.Min.X+2, r.Max.Y), ink(i))
		c.fill(image.Rect(r.Max.X-2, r.Min.Y, r.Max.X, r.Max.Y), ink(i))
	}
	// Labels come second, so that no outline crosses one.
	var taken []image.Rectangle
	for i, m := range marks {
		id := strconv.Itoa(m.ID)
		label := c.place(image.Pt(len(id)*digitWidth+2*padding, labelHeight), c.pixels(m.Box), taken)
		taken = append(taken, label)
		c.fill(label, ink(i))
		pen := font.Drawer{Dst: c.RGBA, Src: image.White, Face: inconsolata.Bold8x16, Dot: fixed.P(label.Min.X+padding, label.Min.Y+baseline)}
		pen.DrawString(id)
	}
}

// place finds room for a label at its box: in the picture and, if it can be, clear of other labels.
func (c canvas) place(size image.Point, box image.Rectangle, taken []image.Rectangle) image.Rectangle {
	left, right, above := box.Min.X-1, box.Max.X-size.X, box.Min.Y-size.Y
	for _, corner := range []image.Point{
		{left, above}, {left - size.X, box.Min.Y}, {left, box.Max.Y}, {box.Max.X, box.Min.Y}, {right, above}, {right, box.Max.Y}, box.Min,
		{right - size.X, above}, {left + size.X, box.Max.Y},
	} {
		if label := (image.Rectangle{corner, corner.Add(size)}); label.In(c.Rect) && !slices.ContainsFunc(taken, label.Overlaps) {
			return label
		}
	}
	corner := image.Pt(max(0, min(box.Min.X, c.Rect.Dx()-size.X)), max(0, min(box.Min.Y, c.Rect.Dy()-size.Y)))
	return image.Rectangle{corner, corner.Add(size)}
}
