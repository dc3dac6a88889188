package tools

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/internal/toolspec"
	"github.com/dragonhead/dragon-head/pkg/events"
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
		return "", invalid("save_as is refused: %v.", err)
	}
	switch strings.ToLower(path.Ext(name)) {
	case ".png":
		return artifact.Screenshot, nil
	case ".pdf":
		return artifact.PDF, nil
	}
	return "", invalid("save_as must end in .png, for the screenshot, or in .pdf, for the whole page.")
}

func (c call) save(name, kind string, data []byte) (result.Object, error) {
	info, err := c.SaveArtifact(name, kind, data)
	switch {
	case errors.Is(err, artifact.ErrExists):
		return nil, result.Fail("artifact_exists", "Nothing was saved: %v. Choose another name.", err)
	case err != nil:
		return nil, result.Fail("artifact_refused", "Nothing was saved: %v.", err)
	}
	return describeArtifact(info), nil
}

func describeArtifact(a artifact.Info) result.Object {
	return result.Object{}.With("name", a.Name).With("uri", artifact.Scheme+a.Name).With("bytes", a.Bytes).With("sha256", result.Clean{Value: a.SHA256})
}

// savePDF binds masked screenshots. Chromium's own printing lays the page out anew, and writes its text as it is.
func (c call) savePDF(r *reader.Reader, args toolspec.VisualArgs) (result.Object, error) {
	if args.Given() {
		return nil, invalid("A PDF is of the whole page. Name no element, or save a .png.")
	}
	var (
		sheets   [][]byte
		document string
		warning  string
	)
	for more := true; more; {
		e, err := c.steadyExposure(r, toolspec.VisualArgs{Mode: "clean"}, len(sheets)+1)
		if err != nil {
			return nil, err
		} else if document != "" && document != e.before.Document {
			return nil, reader.ErrReplaced
		}
		png, _, err := e.shot().Finish()
		if err != nil {
			return nil, err
		}
		sheets, document = append(sheets, png), e.before.Document
		if unread := e.warning(0); unread != "" {
			warning = unread
		}
		if more = e.area[1]+e.area[3] < e.before.Page[1]+e.before.Page[3]-1; more && len(sheets) == maxSheets {
			more, warning = false, strings.TrimSpace(fmt.Sprintf("Only the first %d sheets were saved. %s", maxSheets, warning))
		}
	}
	pdf, err := picture.PDF(sheets)
	if err != nil {
		return nil, err
	}
	saved, err := c.save(args.SaveAs, artifact.PDF, pdf)
	if err != nil {
		return nil, err
	}
	return result.New(events.StatusOK).With("artifact", saved).With("sheets", len(sheets)).WithText("warning", warning), nil
}

// sheetOf is the part of a page that a sheet shows, counting from 1. It is empty if the page has shrunk.
func sheetOf(page picture.Box, sheet int) picture.Box {
	height := math.Floor(min(page[2], maxArea/2) * picture.SheetRatio)
	return picture.Box{page[0], page[1] + height*float64(sheet-1), page[2], height}.Intersect(page)
}

// downloadNews words the downloads that have ended.
func (c call) downloadNews() (saved []result.Object, denied, notes []string) {
	for _, d := range c.TakeDownloads() {
		if d.Refusal == "" {
			saved = append(saved, describeArtifact(d.Saved))
			continue
		}
		name := fmt.Sprint(c.short(d.Name).Value)
		denied, notes = append(denied, name), append(notes, fmt.Sprintf("%s was not saved. %s", name, d.Refusal))
	}
	return saved, denied, notes
}

// uploadFile finds a name in the operator's folders, and then among the caller's artifacts. So a site cannot
// have its download stand in for one of the operator's files. An artifact's URI names the artifact alone.
func (c call) uploadFile(name string, limit int) (file reader.File, err error) {
	bare, byURI := strings.CutPrefix(name, artifact.Scheme)
	if byURI {
		err = result.Fail("upload_refused", "You have no artifact %q. inspect lists those that you have.", bare)
	} else if file, err = c.set.cfg.readUpload(name, limit); err == nil || errors.Is(err, errUploadTooLarge) {
		return file, err
	}
	_, data, unread := c.Artifacts().Get(c.Context(), c.set.cfg.Caller, bare)
	switch {
	case errors.Is(unread, artifact.ErrNotFound), errors.Is(unread, artifact.ErrName):
		return file, err
	case unread != nil:
		return file, result.Fail("upload_refused", "The artifact cannot be read: %v.", unread)
	case len(data) > limit:
		return file, errUploadTooLarge
	}
	return reader.File{Name: bare, Type: artifact.MediaType(bare), Data: data}, nil
}
