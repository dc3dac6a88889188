package picture

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"image"
	"image/draw"
	"image/png"
)

// sheetWidth is that of A4, in points.
const sheetWidth = 595.0

// SheetRatio is a sheet's height over its width.
const SheetRatio = 842 / sheetWidth

// PDF binds finished pictures, one to a sheet. It holds their pixels and nothing
// else, so there is no text under what was painted over, and no link or title.
func PDF(pictures [][]byte) ([]byte, error) {
	out := bytes.NewBufferString("%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
	var offsets []int
	object := func(format string, args ...any) {
		offsets = append(offsets, out.Len())
		fmt.Fprintf(out, "%d 0 obj\n%s\nendobj\n", len(offsets), fmt.Sprintf(format, args...))
	}
	// After the catalogue and the list of sheets, each sheet is three objects: itself, its drawing and its picture.
	first := func(sheet int) int { return 3 + 3*sheet }
	var sheets []byte
	for i := range pictures {
		sheets = fmt.Appendf(sheets, "%d 0 R ", first(i))
	}
	object("<< /Type /Catalog /Pages 2 0 R >>")
	object("<< /Type /Pages /Count %d /Kids [ %s] >>", len(pictures), sheets)
	for i, encoded := range pictures {
		size, pixels, err := deflated(encoded)
		if err != nil {
			return nil, err
		}
		height := sheetWidth * float64(size.Y) / float64(size.X)
		paper := max(height, sheetWidth*SheetRatio)
		drawing := fmt.Sprintf("%.2f 0 0 %.2f 0 %.2f cm /Picture Do", sheetWidth, height, paper-height)
		object("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 %.2f %.2f] /Contents %d 0 R /Resources << /XObject << /Picture %d 0 R >> >> >>", sheetWidth, paper, first(i)+1, first(i)+2)
		object("<< /Length %d >>\nstream\n%s\nendstream", len(drawing), drawing)
		object("<< /Type /XObject /Subtype /Image /Width %d /Height %d /ColorSpace /DeviceRGB /BitsPerComponent 8 /Filter /FlateDecode /Length %d >>\nstream\n%s\nendstream",
			size.X, size.Y, len(pixels), pixels)
	}
	table := out.Len()
	fmt.Fprintf(out, "xref\n0 %d\n0000000000 65535 f \n", len(offsets)+1)
	for _, offset := range offsets {
		fmt.Fprintf(out, "%010d 00000 n \n", offset)
	}
	fmt.Fprintf(out, "trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", len(offsets)+1, table)
	return out.Bytes(), nil
}

// deflated returns a PNG's pixels as compressed RGB.
func deflated(encoded []byte) (size image.Point, pixels []byte, err error) {
	source, err := png.Decode(bytes.NewReader(encoded))
	if err != nil {
		return size, nil, fmt.Errorf("decode a sheet: %w", err)
	}
	rgba := image.NewRGBA(source.Bounds())
	draw.Draw(rgba, rgba.Rect, source, rgba.Rect.Min, draw.Src)
	rgb := make([]byte, 0, len(rgba.Pix)/4*3)
	for i := 0; i < len(rgba.Pix); i += 4 {
		rgb = append(rgb, rgba.Pix[i:i+3]...)
	}
	var out bytes.Buffer
	w := zlib.NewWriter(&out)
	_, _ = w.Write(rgb) // Close has any error
	err = w.Close()
	return rgba.Rect.Size(), out.Bytes(), err
}
