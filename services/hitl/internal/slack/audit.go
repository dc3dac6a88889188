package slack

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/hitl/internal/approval"
)

const (
	lockInterval = 10 * time.Millisecond
	lockTimeout  = 2 * time.Second
)

// auditFile is the path of 0.4's record of decisions, or "" for none. Several processes may share it.
type auditFile string

type decision struct {
	ID          string             `json:"id"`
	Decision    string             `json:"decision"`
	DecidedBy   string             `json:"decided_by"`
	DecidedAtMS int64              `json:"decided_at_ms"`
	Projection  *events.Projection `json:"outcome_projection"`
}

func (f auditFile) open() (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(string(f), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
}

// lockPath is the file itself, except where a lock would keep its own holder from reading and writing.
func (f auditFile) lockPath() string {
	if runtime.GOOS == "windows" {
		return string(f) + ".lock"
	}
	return string(f)
}

func (f auditFile) check() error {
	if f == "" {
		return nil
	}
	file, err := f.open()
	if err == nil {
		err = file.Close()
	}
	return f.failure(err)
}

func (auditFile) failure(err error) error {
	if err != nil {
		return fmt.Errorf("record Slack's decisions: %w; check hitl_bridge.audit_log", err)
	}
	return nil
}

// record notes an approval's outcome once, if an answer in Slack made it or helped to.
func (f auditFile) record(ctx context.Context, a approval.Approval) error {
	voted := a.Status == string(events.Approved) && slices.ContainsFunc(a.Votes, func(v events.ApprovalVoted) bool { return v.Channel == events.ChannelSlack })
	if f == "" || a.Channel != events.ChannelSlack && !voted {
		return nil
	}
	name, _ := shown(a.Reviewer)
	return f.failure(f.append(ctx, decision{a.ID, a.Status, name, a.Resolved.UnixMilli(), a.Projection}))
}

func (f auditFile) append(ctx context.Context, d decision) error {
	line, err := json.Marshal(d)
	if err != nil {
		return err
	}
	file, err := f.open()
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(f.lockPath())
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return fmt.Errorf("lock %s: %w", f, err)
	}
	found, torn, err := search(file, d.ID)
	if err != nil {
		return err
	}
	if torn {
		line = append([]byte("\n"), line...)
	}
	if !found {
		if _, err := file.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return file.Sync()
}

// search looks for an id's record. Failing that, it says whether the last line lacks its end.
func search(file io.Reader, id string) (found, torn bool, err error) {
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		var d decision
		if bytes.Contains(line, []byte(id)) && json.Unmarshal(bytes.TrimPrefix(line, []byte("\ufeff")), &d) == nil && d.ID == id {
			return true, false, nil
		}
		if errors.Is(err, io.EOF) {
			return false, len(line) > 0, nil
		} else if err != nil {
			return false, false, err
		}
	}
}
