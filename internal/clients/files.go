package clients

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dragonhead/dragon-head/internal/process"
)

// record is an empty file that is named for a server and one of its clients, or for a server alone. It counts while both run.
type record struct{ server, client process.ID }

const fileName = "%d.%d-%d.%d"

func (r *Registry) path(rec record) string {
	return filepath.Join(r.dir, fmt.Sprintf(fileName, rec.server.PID, rec.server.Start, rec.client.PID, rec.client.Start))
}

// AddServer records that this process is a server, for IsServer.
func (r *Registry) AddServer() error { return r.write(process.ID{}) }

// IsServer reports whether a process is a server of the state directory.
func (r *Registry) IsServer(id process.ID) bool {
	_, err := os.Stat(r.path(record{server: id}))
	return err == nil
}

// write adds a record of this server, and removes those of processes that have exited.
func (r *Registry) write(client process.ID) error {
	listed, _ := r.list() // the write below meets the same error
	for _, old := range listed {
		if !old.server.Running() || old.client.PID != 0 && !old.client.Running() {
			_ = os.Remove(r.path(old)) // another server may have
		}
	}
	self, err := process.Describe(os.Getpid())
	if err == nil {
		err = os.MkdirAll(r.dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(r.path(record{self.ID, client}), nil, 0o600)
	}
	if err != nil {
		return fmt.Errorf("record a process in the state directory: %w; DRAGON_HEAD_HOME names another", err)
	}
	return nil
}

func (r *Registry) list() (all []record, err error) {
	entries, err := os.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		var rec record
		if _, err := fmt.Sscanf(entry.Name(), fileName, &rec.server.PID, &rec.server.Start, &rec.client.PID, &rec.client.Start); err == nil {
			all = append(all, rec)
		}
	}
	return all, err
}

// listClients returns the clients of the servers that run.
func (r *Registry) listClients() (ids []process.ID, err error) {
	all, err := r.list()
	for _, rec := range all {
		if rec.client.PID != 0 && rec.server.Running() {
			ids = append(ids, rec.client)
		}
	}
	return ids, err
}
