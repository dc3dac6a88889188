package read

import (
	"cmp"
	"math"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/services/browser/internal/page"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/camera"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// GetVisual is the tool get_visual.
func (v Viewer) GetVisual(args toolspec.VisualArgs) (result.Object, error) {
	if args.FullPage && args.Given() {
		return nil, result.Invalid("Give either full_page or an element.")
	}
	kind, err := savedKind(args.SaveAs)
	if err != nil {
		return nil, err
	}
	args.Mode = cmp.Or(args.Mode, "som")
	r, err := v.Tab()
	if err != nil {
		return nil, err
	}
	if kind == artifact.PDF {
		return v.savePDF(r, args)
	}
	subject := camera.Subject{FullPage: args.FullPage, Marks: args.Mode == "som"}
	if args.Given() {
		subject.Element = func(p *page.Page) (page.Ref, error) {
			t, err := v.Resolve(r, p, args.Element)
			return t.Element.Ref(), err
		}
	}
	e, err := camera.Take(v.call.Context(), r, v.call.Masker, subject)
	if err != nil {
		return nil, err
	}
	marks, unmarked := []camera.Mark{}, 0
	if subject.Marks {
		marks, unmarked = e.Marks()
	}
	png, scale, err := e.PNG(marks)
	if err != nil {
		return nil, err
	}
	var o result.Object
	if kind == artifact.Screenshot {
		saved, err := v.save(args.SaveAs, kind, png)
		if err != nil {
			return nil, err
		}
		o = o.With("artifact", saved)
	}
	digest, err := v.call.Attach(png)
	if err != nil {
		return nil, err
	}
	o = o.With("mode", result.Clean{Value: args.Mode}).With("viewport", result.Clean{Value: "full"}).With("image_sha256", result.Clean{Value: digest})
	scale = math.Round(scale*1000) / 1000
	if scale != 1 {
		o = o.With("scale", scale)
	}
	if warning := e.Warning(unmarked); warning != "" {
		o = o.With("warning", result.Clean{Value: warning})
	}
	return o.With("marks", result.Clean{Value: marks}).Untrusted(), nil
}
