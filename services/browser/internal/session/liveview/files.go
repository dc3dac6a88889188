package liveview

import (
	"errors"
	"fmt"
	"sync"

	"github.com/dragonhead/dragon-head/pkg/events/live"
	"github.com/dragonhead/dragon-head/services/browser/internal/page/reader"
)

const maxFileName = 1024 // bytes, and also of a media type

var (
	errTooLarge   = fmt.Errorf("one upload takes at most %d files of %d MiB together", live.MaxFiles, live.MaxFileBytes>>20)
	errIncomplete = errors.New("the files did not arrive whole: choose them again")
)

// upload is the parts of a driver's files that have arrived. They are kept only in memory, and no longer than the takeover.
type upload struct {
	mu    sync.Mutex
	id    string
	parts map[int][]byte
}

func (u *upload) add(p live.Part) error {
	if p.Index < 0 || p.Index >= live.MaxFileBytes/live.PartBytes || len(p.Data) > live.PartBytes {
		return errTooLarge
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.parts == nil || u.id != p.ID {
		u.id, u.parts = p.ID, map[int][]byte{}
	}
	u.parts[p.Index] = p.Data
	return nil
}

// drop forgets the parts, and returns them if they are those of an upload.
func (u *upload) drop(id string) (parts map[int][]byte) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.id == id {
		parts = u.parts
	}
	u.id, u.parts = "", nil
	return parts
}

// take joins the parts of an upload into its files, and forgets them.
func (u *upload) take(id string, described []live.File) ([]reader.File, error) {
	parts := u.drop(id)
	if len(described) > live.MaxFiles {
		return nil, errTooLarge
	}
	var data []byte
	for i := range len(parts) {
		if len(data) != i*live.PartBytes || parts[i] == nil {
			return nil, errIncomplete
		}
		data = append(data, parts[i]...)
	}
	files := make([]reader.File, len(described))
	for i, f := range described {
		if f.Size < 0 || f.Size > len(data) {
			return nil, errIncomplete
		}
		if f.Name == "" || max(len(f.Name), len(f.Type)) > maxFileName {
			return nil, fmt.Errorf("a file needs a name of at most %d bytes", maxFileName)
		}
		files[i], data = reader.File{Name: f.Name, Type: f.Type, Data: append([]byte{}, data[:f.Size]...)}, data[f.Size:]
	}
	if len(data) > 0 || len(files) == 0 {
		return nil, errIncomplete
	}
	return files, nil
}
