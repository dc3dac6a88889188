package read

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/guard/gate"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/camera"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/picture"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxSheets bounds a PDF.
const maxSheets = 12

// savedKind is what get_visual makes under a name, or "" if it is given none.
func savedKind(name string) (string, error) {
	if name == "" {
		return "", nil
	} else if err := artifact.CheckName(name); err != nil {
		return "", result.Invalid("save_as is refused: %v.", err)
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".png":
		return artifact.Screenshot, nil
	case ".pdf":
		return artifact.PDF, nil
	}
	return "", result.Invalid("save_as must end in .png, for the screenshot, or in .pdf, for the whole page.")
}

func (v Viewer) save(name, kind string, data []byte) (result.Object, error) {
	// A takeover ends the call's context, and what it has seen since must not be kept.
	if ctx := v.call.Context(); ctx.Err() != nil {
		return nil, gate.Cancelled(ctx)
	}
	scope := v.call.Scope()
	info, err := v.tools.cfg.Artifacts.Put(v.call.Context(), artifact.Info{Name: name, Caller: scope.Caller, Session: scope.Session, Kind: kind}, data)
	switch {
	case errors.Is(err, artifact.ErrExists):
		return nil, result.Fail("artifact_exists", "Nothing was saved: %v. Choose another name.", err)
	case err != nil:
		return nil, result.Fail("artifact_refused", "Nothing was saved: %v.", err)
	}
	return DescribeArtifact(info), nil
}

// DescribeArtifact is an artifact as results give it.
func DescribeArtifact(a artifact.Info) result.Object {
	return result.Object{}.With("name", a.Name).With("uri", artifact.Scheme+a.Name).With("bytes", a.Bytes).With("sha256", result.Clean{Value: a.SHA256})
}

// savePDF binds masked screenshots. Chromium's own printing lays the page out anew, and writes its text as it is.
func (v Viewer) savePDF(r *reader.Reader, args toolspec.VisualArgs) (result.Object, error) {
	if args.Given() {
		return nil, result.Invalid("A PDF is of the whole page. Name no element, or save a .png.")
	}
	var (
		sheets   [][]byte
		document string
		warning  string
	)
	for more := true; more; {
		e, err := camera.Take(v.call.Context(), r, v.call.Masker, camera.Subject{Sheet: len(sheets) + 1})
		if err != nil {
			return nil, err
		} else if document != "" && document != e.Document() {
			return nil, reader.ErrReplaced
		}
		png, _, err := e.PNG(nil)
		if err != nil {
			return nil, err
		}
		sheets, document = append(sheets, png), e.Document()
		if unread := e.Warning(0); unread != "" {
			warning = unread
		}
		more = !e.ReachesEnd()
		if more && len(sheets) == maxSheets {
			more, warning = false, strings.TrimSpace(fmt.Sprintf("Only the first %d sheets were saved. %s", maxSheets, warning))
		}
	}
	pdf, err := picture.PDF(sheets)
	if err != nil {
		return nil, err
	}
	saved, err := v.save(args.SaveAs, artifact.PDF, pdf)
	if err != nil {
		return nil, err
	}
	return result.New(events.StatusOK).With("artifact", saved).With("sheets", len(sheets)).WithText("warning", warning), nil
}

// downloadNews describes the downloads that have ended.
func (v Viewer) downloadNews() (saved []result.Object, denied, notes []string) {
	for _, d := range v.call.Traffic.TakeDownloads() {
		if d.Refusal == "" {
			saved = append(saved, DescribeArtifact(d.Saved))
			continue
		}
		name := fmt.Sprint(v.Short(d.Name).Value)
		denied, notes = append(denied, name), append(notes, fmt.Sprintf("%s was not saved. %s", name, d.Refusal))
	}
	return saved, denied, notes
}
