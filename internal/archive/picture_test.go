package archive_test

import (
	"io"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/blob"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func TestAnArchivedPictureIsShownOnlyIfUnchanged(t *testing.T) {
	b := testkit.NewBus(t)
	operator := b.As(bus.Operator)
	operator.UseArchives(t.TempDir())
	digest, err := blob.Put(t.Context(), b.As(events.Browser), []byte("picture"))
	testkit.Must(t, err)
	keep := func(name string, data []byte) error {
		return archive.WriteFile(archive.Dir(operator), name+".png", func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	testkit.Must(t, blob.Trim(t.Context(), b.As(bus.Setup), time.Now().Add(time.Hour), keep))
	if got, err := archive.Picture(t.Context(), operator, digest); err != nil || string(got) != "picture" {
		t.Errorf("the archive gives %q", got)
	}
	testkit.Must(t, keep(digest, []byte("another")))
	if got, err := archive.Picture(t.Context(), operator, digest); err == nil {
		t.Errorf("a changed picture gives %q", got)
	}
}
