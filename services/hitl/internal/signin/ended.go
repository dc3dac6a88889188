package signin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/dragonhead/dragon-head/internal/items"
)

const (
	endedKind = "signout"
	maxEnded  = 100 // sign-outs remembered one by one, for each reviewer
)

// ended is the sign-outs, one item for each reviewer.
type ended struct {
	store items.Store // nil if they are only this process's

	mu  sync.Mutex
	own map[string][]byte
}

type signOuts struct {
	Recent []signOut `json:"recent"`
	Floor  time.Time `json:"floor"` // stands for those pushed out of Recent: no sign-in up to then is good
}

type signOut struct {
	ID    string    `json:"id"`
	Began time.Time `json:"began"`
}

func itemName(reviewer string) string {
	sum := sha256.Sum256([]byte(reviewer))
	return hex.EncodeToString(sum[:])
}

func decodeSignOuts(data []byte) (out signOuts, err error) {
	if data != nil {
		err = json.Unmarshal(data, &out)
	}
	return out, err
}

func (e *ended) add(ctx context.Context, s session) (err error) {
	change := func(data []byte) ([]byte, error) {
		out, err := decodeSignOuts(data)
		if err != nil {
			out = signOuts{Floor: time.Now()} // whichever it named have ended
		}
		out.Recent = slices.DeleteFunc(out.Recent, func(o signOut) bool { return o.ID == s.ID || time.Since(o.Began) > 2*sessionLife })
		out.Recent = append(out.Recent, signOut{s.ID, s.Began})
		if len(out.Recent) > maxEnded {
			slices.SortFunc(out.Recent, func(a, b signOut) int { return a.Began.Compare(b.Began) })
			if oldest := out.Recent[0].Began; oldest.After(out.Floor) {
				out.Floor = oldest
			}
			out.Recent = out.Recent[1:]
		}
		return json.Marshal(out)
	}
	if e.store != nil {
		return e.store.Change(ctx, endedKind, itemName(s.Reviewer), change)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.own[s.Reviewer], err = change(e.own[s.Reviewer])
	return err
}

func (e *ended) has(ctx context.Context, s session) (bool, error) {
	data, err := e.read(ctx, s.Reviewer)
	if err != nil {
		return false, err
	}
	out, err := decodeSignOuts(data)
	return !s.Began.After(out.Floor) || slices.ContainsFunc(out.Recent, func(o signOut) bool { return o.ID == s.ID }), err
}

func (e *ended) read(ctx context.Context, reviewer string) ([]byte, error) {
	if e.store != nil {
		return e.store.Read(ctx, endedKind, itemName(reviewer))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.own[reviewer], nil
}
