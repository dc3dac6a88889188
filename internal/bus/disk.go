package bus

import "context"

// Disk is what only the process that runs the server can do about its disk.
type Disk interface {
	// Writable ends, with the cause, when the disk refuses a write or a file is damaged. The server then answers none, so nobody else could say why.
	Writable() context.Context
	// Stored is told of each event that the server has acknowledged or delivered, and makes it safe from the server's own handling of damage.
	// If it fails, the event may be dropped from the log, so nobody must act on it.
	Stored(seq uint64) error
	// Missed is told when a reader has not been given an event, since the server passes over a damaged one without a word.
	// It fails if the event may yet come.
	Missed() error
	// Sync returns once every event that has been acknowledged would survive a power cut.
	Sync() error
}

// serversDisk is an external server's, whose own configuration says when it is synced.
type serversDisk struct{}

func (serversDisk) Writable() context.Context { return context.Background() }
func (serversDisk) Stored(uint64) error       { return nil }
func (serversDisk) Missed() error             { return nil }
func (serversDisk) Sync() error               { return nil }

// UseDisk must come before any write.
func (c *Conn) UseDisk(d Disk) { c.disk = d }

// Writable is Disk.Writable.
func (c *Conn) Writable() context.Context { return c.disk.Writable() }

// Sync is Disk.Sync.
func (c *Conn) Sync() error { return c.disk.Sync() }
