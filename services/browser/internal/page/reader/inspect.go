package reader

import "context"

// Limits on reading storage: the items of each area, and the characters of a key or a value.
const (
	maxStorageItems = 500
	maxStorageText  = 8000
)

// Storage is a document's local and session storage.
type Storage struct {
	Items []struct {
		Area, Key string
		Value     *string // nil if it is too long
	}
	More int // items that were left out
}

// Storage reads that of the tab's own document. Read must have run.
func (r *Reader) Storage(ctx context.Context) (s Storage, err error) {
	err = r.callTop(ctx, &s, "storage", maxStorageItems, maxStorageText)
	return s, err
}

// Styles returns the computed value of each property, or "" for one that is unknown.
func (e Element) Styles(ctx context.Context, properties []string) (values []string, err error) {
	err = e.call(ctx, &values, "computedStyles", properties)
	return values, err
}
