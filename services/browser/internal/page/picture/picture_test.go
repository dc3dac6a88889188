package picture

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func finish(t *testing.T, img image.Image, s Shot) (image.Image, int) {
	t.Helper()
	var raw bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&raw, img); err != nil {
		t.Fatal(err)
	}
	s.PNG = raw.Bytes()
	encoded, _, err := s.Finish()
	if err == nil {
		img, err = png.Decode(bytes.NewReader(encoded))
	}
	if err != nil {
		t.Fatal(err)
	}
	return img, len(encoded)
}

func TestADenseScreenIsShrunkAndStillCovered(t *testing.T) {
	source := canvas{image.NewRGBA(image.Rect(0, 0, 2560, 400)), 2, 2}
	secret := Box{1000.3, 50.7, 120, 18}
	source.fill(source.Rect, image.Black)
	source.fill(source.pixels(secret), image.NewUniform(color.RGBA{R: 255, A: 255}))
	img, _ := finish(t, source.RGBA, Shot{Width: 1280, Height: 200, Covers: []Box{secret}})
	if img.Bounds().Dx() != MaxSide {
		t.Fatalf("the picture is %v", img.Bounds())
	}
	for i := range MaxSide * img.Bounds().Dy() {
		if r, g, _, _ := img.At(i%MaxSide, i/MaxSide).RGBA(); r != g {
			t.Fatalf("red shows at %d,%d", i%MaxSide, i/MaxSide)
		}
	}
}

func TestNoiseIsShrunkUntilItFits(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1500, 1500))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	if img, size := finish(t, noise, Shot{Width: 1500, Height: 1500}); size > MaxBytes || img.Bounds().Dx() == 1500 {
		t.Errorf("%v in %d bytes", img.Bounds(), size)
	}
}

func TestLabelsStayInThePictureAndApart(t *testing.T) {
	c := canvas{RGBA: image.NewRGBA(image.Rect(0, 0, 200, 100))}
	for _, box := range []image.Rectangle{image.Rect(0, 0, 40, 20), image.Rect(190, 90, 200, 100), image.Rect(80, 40, 90, 50)} {
		first := c.place(image.Pt(28, labelHeight), box, nil)
		second := c.place(first.Size(), box, []image.Rectangle{first})
		if !first.In(c.Rect) || !second.In(c.Rect) || first.Overlaps(second) {
			t.Errorf("%v has labels at %v and %v", box, first, second)
		}
	}
}

func TestExactlyTheSensitiveTextIsFoundHoweverItIsSplit(t *testing.T) {
	sensitive := regexp.MustCompile(`X𝕏 X`)
	find := func(s string) (spans [][2]int) {
		for _, m := range sensitive.FindAllStringIndex(s, -1) {
			spans = append(spans, [2]int(m))
		}
		return spans
	}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{"X𝕏 X", "é", "😀", " a"})).Draw(t, "words"), "")
		pieces := []Piece{{Text: "-"}}
		for _, r := range text {
			if rapid.Bool().Draw(t, "split") {
				if r == ' ' && rapid.Bool().Draw(t, "a space on both sides") {
					pieces[len(pieces)-1].Text += " "
				}
				pieces = append(pieces, Piece{})
			}
			pieces[len(pieces)-1].Text += string(r)
		}
		var covered strings.Builder
		for _, s := range Sensitive(pieces, find) {
			covered.WriteString(string(utf16.Decode(utf16.Encode([]rune(pieces[s[0]].Text))[s[1]:s[2]])))
		}
		if want := strings.Repeat("X𝕏 X", strings.Count(text, "X𝕏 X")); covered.String() != want {
			t.Fatalf("%q is covered in %+v", covered.String(), pieces)
		}
	})
}
