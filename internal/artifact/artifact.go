// Package artifact keeps the files that sessions make: screenshots, page PDFs
// and downloads. Each belongs to one caller, and is never overwritten.
package artifact

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
)

// Limits on one artifact, which must fit a message on the bus, and on all of one caller's.
const (
	MaxBytes      = config.MaxDownloadBytes
	maxCount      = 200
	maxTotalBytes = 256_000_000
)

const formatVersion = 1

// Why an artifact cannot be read or stored.
var (
	ErrNotFound = errors.New("there is no artifact of that name")
	ErrExists   = errors.New("an artifact has that name already, and none is overwritten")
	ErrTooLarge = fmt.Errorf("an artifact has at most %d bytes", MaxBytes)
	ErrFull     = fmt.Errorf("a caller has at most %d artifacts in %d bytes, and the operator makes room with `dragon-head artifacts remove`", maxCount, maxTotalBytes)
)

// The values of Info.Kind.
const (
	Screenshot = "screenshot"
	PDF        = "pdf"
	Download   = "download"
	Video      = "video"
)

// Info describes an artifact.
type Info struct {
	Version int       `json:"version"`
	Name    string    `json:"name"`
	Caller  string    `json:"caller"`
	Session string    `json:"session"`
	Kind    string    `json:"kind"`
	Site    string    `json:"site,omitempty"` // that a download came from, if that is known
	Bytes   int       `json:"bytes"`
	SHA256  string    `json:"sha256"`
	Created time.Time `json:"created"`
}

// A backend stores each artifact as a record and its data. Its errors match fs.ErrExist and fs.ErrNotExist.
type backend interface {
	Create(ctx context.Context, owner, name string, record, data []byte) error
	// Records lists an owner's, or with "" everyone's.
	Records(ctx context.Context, owner string) ([][]byte, error)
	Read(ctx context.Context, owner, name string) (record, data []byte, err error)
	Remove(ctx context.Context, owner, name string) error
}

// Store is every caller's artifacts.
type Store struct{ backend backend }

// Open returns the store at NATS_URL, which conn leads to, or else the state directory's.
func Open(cfg *config.Config, conn *bus.Conn) Store {
	if cfg.NATSURL != "" {
		return Store{stream{conn}}
	}
	return Store{folder(filepath.Join(cfg.Home, "artifacts"))}
}

// owner is a caller's name as a folder or a subject can hold it.
func owner(caller string) string { return digest([]byte(caller))[:32] }

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// putting keeps this process's sessions from passing the limits together.
var putting sync.Mutex

// Put stores data under info's name, caller, session and kind, and fills in the rest.
func (s Store) Put(ctx context.Context, info Info, data []byte) (Info, error) {
	if err := CheckName(info.Name); err != nil {
		return Info{}, err
	} else if len(data) > MaxBytes {
		return Info{}, ErrTooLarge
	}
	putting.Lock()
	defer putting.Unlock()
	kept, err := s.List(ctx, info.Caller)
	if err != nil {
		return Info{}, err
	}
	total := len(data)
	for _, other := range kept {
		total += other.Bytes
	}
	if len(kept) >= maxCount || total > maxTotalBytes {
		return Info{}, ErrFull
	}
	info.Version, info.Bytes, info.SHA256, info.Created = formatVersion, len(data), digest(data), time.Now().UTC()
	record, err := json.Marshal(info)
	if err == nil {
		err = s.backend.Create(ctx, owner(info.Caller), info.Name, record, data)
	}
	if errors.Is(err, fs.ErrExist) {
		err = ErrExists
	}
	return info, err
}

// PutNumbered is Put for a name that a site suggests: it is made valid, and numbered if it is taken.
func (s Store) PutNumbered(ctx context.Context, info Info, data []byte) (Info, error) {
	kept, err := s.List(ctx, info.Caller)
	if err != nil {
		return Info{}, err
	}
	suggested := info.Name
	for attempt := 1; attempt <= maxCount+1; attempt++ {
		info.Name = NameFor(suggested, attempt)
		if slices.ContainsFunc(kept, func(other Info) bool { return other.Name == info.Name }) {
			continue
		}
		if stored, err := s.Put(ctx, info, data); !errors.Is(err, ErrExists) {
			return stored, err
		}
	}
	return Info{}, ErrExists
}

// List returns a caller's artifacts, oldest first.
func (s Store) List(ctx context.Context, caller string) ([]Info, error) {
	all, err := s.list(ctx, owner(caller))
	return slices.DeleteFunc(all, func(info Info) bool { return info.Caller != caller }), err
}

// All is List for the operator, who sees every caller's.
func (s Store) All(ctx context.Context) ([]Info, error) { return s.list(ctx, "") }

func (s Store) list(ctx context.Context, owner string) ([]Info, error) {
	records, err := s.backend.Records(ctx, owner)
	if err != nil {
		return nil, fmt.Errorf("list the artifacts: %w", err)
	}
	var list []Info
	for _, record := range records {
		// One that is being written, or whose writer died, has no whole record yet.
		if info, err := decode(record); err == nil {
			list = append(list, info)
		} else if !errors.Is(err, errDamaged) {
			return nil, err
		}
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name)) })
	return list, nil
}

var errDamaged = errors.New("the artifact is unfinished or has been altered; `dragon-head artifacts remove` frees its name")

// decode reads a record. One of any format has a version and a hash, which tells it from a stray file in an owner's folder.
func decode(record []byte) (info Info, err error) {
	if json.Unmarshal(record, &info) != nil || info.Version < 1 || info.SHA256 == "" {
		return Info{}, errDamaged
	}
	if info.Version != formatVersion {
		return Info{}, fmt.Errorf("an artifact has format %d and this program reads %d: upgrade Dragon Head", info.Version, formatVersion)
	}
	return info, nil
}

// Get returns one of a caller's artifacts, checked against its hash. It says the same of another caller's as of one that does not exist.
func (s Store) Get(ctx context.Context, caller, name string) (Info, []byte, error) {
	if err := CheckName(name); err != nil {
		return Info{}, nil, err
	}
	record, data, err := s.backend.Read(ctx, owner(caller), name)
	if errors.Is(err, fs.ErrNotExist) {
		return Info{}, nil, ErrNotFound
	} else if err != nil {
		return Info{}, nil, err
	}
	info, err := decode(record)
	switch {
	case err != nil:
		return Info{}, nil, err
	case info.Caller != caller || info.Name != name:
		return Info{}, nil, ErrNotFound
	case info.SHA256 != digest(data):
		return Info{}, nil, errDamaged
	}
	return info, data, nil
}

// Remove deletes one of a caller's artifacts.
func (s Store) Remove(ctx context.Context, caller, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	err := s.backend.Remove(ctx, owner(caller), name)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNotFound
	}
	return err
}
