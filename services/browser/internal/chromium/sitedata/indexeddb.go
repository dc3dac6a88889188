package sitedata

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dragonhead/dragon-head/internal/vault"
)

// Limits on reading one origin's IndexedDB, besides the vault's.
const (
	maxDatabases = 50
	maxRecords   = 10_000 // in one database
	// busyLimit is how long a database may keep its reader waiting, and stillBusyLimit how long if it did so the last time.
	busyLimit, stillBusyLimit = 1500 * time.Millisecond, 300 * time.Millisecond
	// A database past either of these takes over about 10 ms to read.
	smallBytes, smallRecords = 128 << 10, 200
)

// leftOut words the script's reasons. None names a database: a page chooses the names, and some hold an address or a token.
var leftOut = map[string]string{
	"key":   "a record with a CryptoKey that the browser does not let out, so a login that needs the key will not last",
	"type":  "a record with an object that cannot be copied, such as a file handle",
	"depth": fmt.Sprintf("a record that is nested more than %d deep", vault.MaxValueDepth),
	"size":  fmt.Sprintf("a database of more than %d MiB or %d records", vault.MaxDatabaseBytes>>20, maxRecords),
	"total": fmt.Sprintf("its largest databases, which come to more than %d MiB with the others", vault.MaxIndexedDBBytes>>20),
	"count": fmt.Sprintf("the databases after the first %d", maxDatabases),
	"busy":  "a database that was busy or could not be read",
}

// IndexedDB is one reading of an origin's databases.
type IndexedDB struct {
	Databases vault.Databases
	Notes     []string          // on what was left out
	Busy      bool              // a later reading may have more
	Skipped   bool              // a large database was not read again
	unread    map[string]string // why, by name
	large     []string          // names
}

func isLarge(database vault.Database) bool {
	size, records := 0, 0
	for _, store := range database.Stores {
		records += len(store.Records)
		for key, value := range store.Records {
			size += len(key) + len(value)
		}
	}
	return size > smallBytes || records > smallRecords
}

// IndexedDB reads the databases. One that cannot be read stays as it was in the last reading, which may be empty.
// One that was too large then is not tried again.
func (d Document) IndexedDB(ctx context.Context, last IndexedDB) (IndexedDB, error) {
	return d.readDatabases(ctx, last, nil)
}

// SmallDatabases is IndexedDB, except that those which were large in the last reading stay as they were.
func (d Document) SmallDatabases(ctx context.Context, last IndexedDB) (IndexedDB, error) {
	return d.readDatabases(ctx, last, last.large)
}

func (d Document) readDatabases(ctx context.Context, last IndexedDB, skip []string) (IndexedDB, error) {
	var answer struct {
		Databases vault.Databases
		Unread    map[string]string
		Dropped   []string
	}
	err := d.call(ctx, localStorageScript+valuesScript+indexedDBScript, "readDatabases", map[string]any{
		"databases": maxDatabases, "records": maxRecords, "bytes": vault.MaxDatabaseBytes, "totalBytes": vault.MaxIndexedDBBytes,
		"depth": vault.MaxValueDepth, "waitMs": busyLimit.Milliseconds(), "retryMs": stillBusyLimit.Milliseconds(), "last": last.unread, "skip": skip,
	}, &answer)
	if err != nil {
		return last, err
	}
	read := IndexedDB{Databases: vault.Databases{}, unread: answer.Unread}
	maps.Copy(read.Databases, answer.Databases)
	for name, database := range answer.Databases {
		if isLarge(database) {
			read.large = append(read.large, name)
		}
	}
	for name, why := range answer.Unread {
		if database, ok := last.Databases[name]; ok {
			read.Databases[name] = database
		}
		read.Busy = read.Busy || why == "busy"
		if why == "skipped" || why == "total" {
			read.large = append(read.large, name)
		}
		if why == "skipped" {
			read.Skipped = true
			delete(answer.Unread, name)
		}
	}
	reasons := slices.AppendSeq(answer.Dropped, maps.Values(answer.Unread))
	slices.Sort(reasons)
	for _, why := range slices.Compact(reasons) {
		read.Notes = append(read.Notes, "left out of the IndexedDB of "+d.origin+": "+leftOut[why])
	}
	return read, nil
}

// WriteIndexedDB makes databases in an origin that has none, and counts the databases and records that the browser refuses.
func (d Document) WriteIndexedDB(ctx context.Context, databases vault.Databases) (refused int, err error) {
	err = d.call(ctx, localStorageScript+valuesScript+indexedDBScript, "writeDatabases", databases, &refused)
	return refused, err
}
