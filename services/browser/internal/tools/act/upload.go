package act

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"os"
	"path/filepath"
	"strings"

	"github.com/dragonhead/dragon-head/internal/artifact"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

// maxUploadBytes bounds the files of one upload together.
const maxUploadBytes = 50 << 20

var errUploadTooLarge = result.Fail("upload_refused", "One upload takes at most %d MiB.", maxUploadBytes>>20)

// upload gives files to a file input, or to the chooser that a click on the target opens.
// They are read before the proposal, so what is approved is what is sent.
func (st *step) upload() error {
	names, _, err := st.values()
	if err != nil {
		return err
	}
	files, left := make([]reader.File, len(names)), maxUploadBytes
	for i, name := range names {
		if files[i], err = st.uploadFile(name, left); err != nil {
			return err
		}
		left -= len(files[i].Data)
	}
	_, err = st.operate(input{
		verb: "upload", reach: reader.ByClick,
		prepare: func(s subject) error {
			if s.facts.Type == "file" && !s.facts.Disabled {
				return nil
			}
			return st.clickable(s)
		},
		refine: func(s subject, effect *events.Effect) {
			effect.Value = &events.Value{Kind: "file", Length: maxUploadBytes - left}
			for _, file := range files {
				effect.Value.Files = append(effect.Value.Files, st.call.Masker.Text(file.Name, st.siteOf(s)))
			}
		},
		do: func(ctx context.Context, s subject) error {
			if s.facts.Type == "file" {
				return s.Element.Sibling(s.facts.N).SetFiles(ctx, files)
			}
			return st.uploadByChooser(ctx, s, files)
		},
	})
	if errors.Is(err, reader.ErrOneFile) {
		return result.Invalid("Nothing was uploaded: %v.", err)
	}
	return err
}

func (st *step) uploadByChooser(ctx context.Context, s subject, files []reader.File) error {
	tab := st.reader.Tab
	tab.TakeChooser()
	if err := s.Element.Click(ctx); err != nil {
		return err
	}
	chooser := tab.AwaitChooser(ctx, optionsLimit)
	if chooser == nil {
		return result.Fail("no_file_chooser", "The target was clicked, but it opened no file chooser. Name the file input, by CSS if it is hidden.")
	}
	err := s.Element.AnswerChooser(ctx, chooser, files)
	if errors.Is(err, reader.ErrGone) {
		return result.Fail("no_file_chooser", "The target was clicked, but the chooser that it opened belongs to another frame or has gone.")
	}
	return err
}

// readUpload reads a file inside one of the upload folders. Neither ".." nor a symbolic link leads out of one.
func (cfg Config) readUpload(name string, limit int) (reader.File, error) {
	if len(cfg.UploadDirs) == 0 {
		return reader.File{}, result.Fail("upload_refused", "You have no artifact %q, and uploads of other files are off. The operator turns them on by naming folders in [files] upload_dirs.", name)
	}
	for _, dir := range cfg.UploadDirs {
		inside := name
		if filepath.IsAbs(name) {
			inside, _ = filepath.Rel(dir, name) // "" if there is no way, which opens nothing
		}
		data, err := readInside(dir, inside, limit)
		if err != nil {
			continue
		}
		if len(data) > limit {
			return reader.File{}, errUploadTooLarge
		}
		kind, _, _ := mime.ParseMediaType(mime.TypeByExtension(filepath.Ext(name))) // unknown is ""
		return reader.File{Name: filepath.Base(name), Type: kind, Data: data}, nil
	}
	return reader.File{}, result.Fail("upload_refused", "%q is neither an artifact of yours nor a readable file inside the operator's upload folders.", name)
}

func readInside(dir, name string, limit int) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	// Opening a pipe would block.
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrInvalid
	}
	f, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, int64(limit)+1))
}

// uploadFile finds a name in the operator's folders, and then among the caller's artifacts. So a site cannot
// have its download stand in for one of the operator's files. An artifact's URI names the artifact alone.
func (st *step) uploadFile(name string, limit int) (file reader.File, err error) {
	bare, byURI := strings.CutPrefix(name, artifact.Scheme)
	if byURI {
		err = result.Fail("upload_refused", "You have no artifact %q. inspect lists those that you have.", bare)
	} else if file, err = st.tools.cfg.readUpload(name, limit); err == nil || errors.Is(err, errUploadTooLarge) {
		return file, err
	}
	_, data, unread := st.tools.cfg.Artifacts.Get(st.call.Context(), st.call.Scope().Caller, bare)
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
