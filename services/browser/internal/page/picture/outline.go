package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"

	"golang.org/x/image/draw"
)

// Outline rings a box, given in fractions of a JPEG's sides, and dims the rest. An empty box changes nothing.
func Outline(shot []byte, target Box) ([]byte, error) {
	if target.Empty() {
		return shot, nil
	}
	source, err := jpeg.Decode(bytes.NewReader(shot))
	if err != nil {
		return nil, fmt.Errorf("decode the screenshot: %w", err)
	}
	size := source.Bounds()
	c := canvas{RGBA: image.NewRGBA(size), scaleX: float64(size.Dx()), scaleY: float64(size.Dy())}
	hole := c.pixels(target).Inset(-4)
	draw.Draw(c.RGBA, size, source, size.Min, draw.Src)
	draw.Draw(c.RGBA, size, image.NewUniform(color.NRGBA{A: 0x24}), image.Point{}, draw.Over)
	c.fill(hole.Inset(-7), image.White)
	c.fill(hole.Inset(-5), image.NewUniform(color.RGBA{0xe1, 0x1d, 0x48, 0xff}))
	draw.Draw(c.RGBA, hole, source, hole.Min, draw.Src)
	var out bytes.Buffer
	err = jpeg.Encode(&out, c.RGBA, &jpeg.Options{Quality: 85})
	return out.Bytes(), err
}
