// Package picture finishes a screenshot: it paints over what must not be seen,
// draws the ids of controls, and keeps the result within what models accept. It does no I/O.
package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"

	"golang.org/x/image/draw"
)

// Limits on a finished picture.
const (
	MaxSide  = 2000      // real pixels
	MaxBytes = 8_000_000 // under 8 MiB, with room for the event that carries it
)

// bleed is how many pixels glyphs and smoothing may reach beyond a box.
const bleed = 2

var paint = image.NewUniform(color.RGBA{0x40, 0x40, 0x40, 0xff})

// Box is x, y, width and height in CSS pixels.
type Box [4]float64

// Empty reports whether the box covers nothing.
func (b Box) Empty() bool { return b[2] <= 0 || b[3] <= 0 }

// Intersect returns the part of b that is in other.
func (b Box) Intersect(other Box) Box {
	x, y := max(b[0], other[0]), max(b[1], other[1])
	return Box{x, y, min(b[0]+b[2], other[0]+other[2]) - x, min(b[1]+b[3], other[1]+other[3]) - y}
}

// Hull returns the least box that holds both.
func (b Box) Hull(other Box) Box {
	x, y := min(b[0], other[0]), min(b[1], other[1])
	return Box{x, y, max(b[0]+b[2], other[0]+other[2]) - x, max(b[1]+b[3], other[1]+other[3]) - y}
}

// Moved returns the box displaced.
func (b Box) Moved(dx, dy float64) Box { return Box{b[0] + dx, b[1] + dy, b[2], b[3]} }

// Mark is a control to outline and number.
type Mark struct {
	ID  int
	Box Box
}

// Shot is a screenshot as Chromium took it. Boxes are measured from its top left corner.
type Shot struct {
	PNG           []byte
	Width, Height float64 // of what it shows, in CSS pixels
	Covers        []Box   // what to paint over
	Marks         []Mark
}

// Finish returns the PNG that may leave, and its pixels to a CSS pixel.
func (s Shot) Finish() (encoded []byte, scale float64, err error) {
	source, err := png.Decode(bytes.NewReader(s.PNG))
	if err != nil {
		return nil, 0, fmt.Errorf("decode the screenshot: %w", err)
	}
	size := source.Bounds().Size()
	for shrink := min(1, MaxSide/float64(max(size.X, size.Y))); ; shrink *= 0.8 {
		side := func(n int) int { return max(1, int(math.Round(float64(n)*shrink))) }
		c := canvas{RGBA: image.NewRGBA(image.Rect(0, 0, side(size.X), side(size.Y)))}
		c.scaleX, c.scaleY = float64(c.Rect.Dx())/s.Width, float64(c.Rect.Dy())/s.Height
		if shrink == 1 {
			draw.Draw(c.RGBA, c.Rect, source, source.Bounds().Min, draw.Src)
		} else {
			draw.BiLinear.Scale(c.RGBA, c.Rect, source, source.Bounds(), draw.Src, nil)
		}
		for _, box := range s.Covers {
			c.fill(c.pixels(box).Inset(-bleed), paint)
		}
		c.drawMarks(s.Marks)
		var out bytes.Buffer
		if err := png.Encode(&out, c.RGBA); err != nil || out.Len() <= MaxBytes {
			return out.Bytes(), c.scaleY, err
		}
	}
}

type canvas struct {
	*image.RGBA
	scaleX, scaleY float64
}

// pixels returns every pixel that a box touches.
func (c canvas) pixels(b Box) image.Rectangle {
	return image.Rect(int(math.Floor(b[0]*c.scaleX)), int(math.Floor(b[1]*c.scaleY)), int(math.Ceil((b[0]+b[2])*c.scaleX)), int(math.Ceil((b[1]+b[3])*c.scaleY)))
}

func (c canvas) fill(r image.Rectangle, with image.Image) {
	draw.Draw(c.RGBA, r, with, image.Point{}, draw.Src)
}
