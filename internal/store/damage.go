package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/store/blocks"
	"github.com/dragonhead/dragon-head/pkg/events"
)

const (
	// keptDir holds the originals of the files that have been mended, in a folder for each occasion.
	keptDir = "damaged"
	// copiesDir has a folder for each stream's blocks.Copier.
	copiesDir = "copies-v1"

	maxNamedRanges = 20
)

// Damage says why a server must not use a store. It is an error.
type Damage struct {
	events.LogDamaged
	Files []string // of the log
	Keys  error    // what is wrong with the services' keys

	restorable bool // the copies have all that the log's files have lost
}

func (d *Damage) Error() string {
	if d.Files == nil {
		return fmt.Sprintf("the store's keys are damaged, so it can only be read: %v", d.Keys)
	}
	if d.restorable {
		return fmt.Sprintf("the log is damaged in %s, but no event is lost: the store's next server restores the file from its copy, and so does `dragon-head audit repair`", d.Files[0])
	}
	var lost []string
	for _, r := range d.Lost[:min(len(d.Lost), maxNamedRanges)] {
		lost = append(lost, r.String())
	}
	what := "no event is lost"
	if lost != nil {
		what = "it has lost events " + strings.Join(lost, ", ")
	}
	if len(lost) < len(d.Lost) {
		what += fmt.Sprintf(" (of %d ranges in all)", len(d.Lost))
	}
	if d.OpenEnded {
		what += " and any later ones"
	}
	return fmt.Sprintf("the log is damaged in %s: %s; `dragon-head audit repair` puts that on the record and makes it usable again", d.Files[0], what)
}

// survey is the state of the files in a NATS server's data folder.
type survey struct {
	dir     string
	streams []blocks.Findings // the log's first
	used    bool              // until a server has made the log, keys may be missing because they are being made
	keys    error             // what is wrong with the services' keys
}

func streamDir(dir, name string) string {
	return filepath.Join(dir, "jetstream", "$G", "streams", name)
}

func stream(dir, name string) blocks.Stream {
	s := blocks.Stream{Dir: streamDir(dir, name), Copies: filepath.Join(dir, copiesDir, name)}
	if name == bus.LogStream {
		s.LostSubject = bus.LostSubject
	}
	return s
}

// checkMode says how a store's files are checked.
type checkMode struct{ live, quick bool } // as in blocks.Stream

func inspect(dir string, mode checkMode) (survey, error) {
	_, err := os.Stat(streamDir(dir, bus.LogStream))
	v := survey{dir: dir, used: err == nil, keys: bus.CheckKeys(filepath.Join(dir, keysDir))}
	for _, name := range bus.Streams() {
		s := stream(dir, name)
		s.Live, s.Quick = mode.live, mode.quick
		found, err := s.Check()
		if err != nil {
			return v, err
		}
		v.streams = append(v.streams, found)
	}
	return v, nil
}

// damage returns nil if the log and the keys are intact.
func (v survey) damage() *Damage {
	log := v.streams[0]
	d := &Damage{LogDamaged: events.LogDamaged{Lost: log.Lost, OpenEnded: log.OpenEnded}, Files: log.Damaged(), restorable: log.Restorable()}
	if v.used {
		d.Keys = v.keys
	}
	if d.Files == nil && d.Keys == nil {
		return nil
	}
	d.Log = bus.ReadKeyring(filepath.Join(v.dir, keysDir)).Origin()
	return d
}

// mend mends every stream, and returns the files that it has rewritten.
func (v survey) mend(log *slog.Logger) (files []string, err error) {
	keep := filepath.Join(v.dir, keptDir, time.Now().UTC().Format("20060102T150405.000Z"))
	for _, found := range v.streams {
		if err := found.Mend(keep); err != nil {
			return nil, fmt.Errorf("mend %s: %w", found.Dir, err)
		}
		for _, file := range found.Damaged() {
			log.Warn("mended a damaged file, with all that was intact in it", "file", file, "original", keep)
			files = append(files, file)
		}
	}
	return files, nil
}

// Check reads all of the store's files, and returns its *Damage if it has any.
func (r Ref) Check() error {
	v, err := inspect(r.Dir, checkMode{live: r.Running()})
	if err != nil {
		return err
	}
	if d := v.damage(); d != nil {
		return d
	}
	return nil
}

// Repair mends a store that no server has, and opens it. Store.Mended says what it had lost.
func (r Ref) Repair(ctx context.Context, log *slog.Logger) (*Store, error) {
	s, err := open(ctx, r.Dir, Config{Log: log, Sync: true}, true)
	if errors.Is(err, errLocked) {
		err = fmt.Errorf("%w: stop its server first", err)
	}
	return s, err
}

// MendServerData mends the data folder of an external NATS server, which must be stopped. It returns the files that it has rewritten.
func MendServerData(dir string, log *slog.Logger) ([]string, error) {
	if _, err := os.Stat(streamDir(dir, bus.LogStream)); err != nil {
		return nil, fmt.Errorf("%w; name the server's store_dir, which holds the folder \"jetstream\"", err)
	}
	v, err := inspect(dir, checkMode{})
	if err != nil {
		return nil, err
	}
	return v.mend(log)
}
