package archive_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/internal/archive"
	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/line"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

// log has 60 messages of three sessions, of which every tenth is no event.
type log struct {
	t       *testing.T
	reader  *bus.Conn
	setup   *bus.Conn
	records []bus.Record
}

func newLog(t *testing.T) *log {
	b := testkit.NewBus(t)
	l, worker := &log{t: t, reader: b.As(bus.Operator), setup: b.As(bus.Setup)}, b.As(events.Browser)
	for i := range 60 {
		var err error
		if i%10 == 9 {
			_, err = worker.NATS().Request("dh.page.changed.s0", []byte("no event"), testkit.Patience)
		} else {
			_, err = worker.Publish(t.Context(), events.Scope{Session: fmt.Sprint("s", i%3)}, events.PageChanged{URL: fmt.Sprint("https://shop.test/?a&b=", i)})
		}
		testkit.Must(t, err)
	}
	l.reader.UseArchives(t.TempDir())
	l.records = l.scan(bus.Selection{})
	return l
}

// trim archives a range, with each line as change leaves it.
func (l *log) trim(first, last uint64, change func([]byte) []byte) {
	testkit.Must(l.t, archive.Write(archive.Dir(l.reader), first, last, func(emit func([]byte) error) (errs error) {
		for _, r := range l.records[first-1 : last] {
			text, err := line.Of(r, 15)
			errs = errors.Join(errs, err, emit(change(text)))
		}
		return errs
	}))
	testkit.Must(l.t, l.setup.Trim(l.t.Context(), bus.LogStream, last))
}

func (l *log) scan(sel bus.Selection) (all []bus.Record) {
	testkit.Must(l.t, archive.Scan(l.t.Context(), l.reader, sel, func(r bus.Record) error { all = append(all, r); return nil }))
	return all
}

func tell(records []bus.Record) (all []string) {
	for _, r := range records {
		all = append(all, fmt.Sprintln(r.Seq, r.RawSubject, r.ID, string(r.Data), r.Fault))
	}
	return all
}

func TestASelectionGivesTheSameBeforeAndAfterTrimming(t *testing.T) {
	l := newLog(t)
	var selections []bus.Selection
	var want [][]string
	for _, after := range []uint64{0, 7, 20, 39, 40, 55} {
		for _, sel := range []bus.Selection{{After: after}, bus.Select("s0", after, events.KindPageChanged), bus.Select("*", after, events.KindPageChanged, events.KindSessionLost)} {
			selections, want = append(selections, sel), append(want, tell(l.scan(sel)))
		}
	}
	l.trim(1, 20, bytes.Clone)
	l.trim(21, 40, bytes.Clone)
	for i, sel := range selections {
		if got := tell(l.scan(sel)); len(got) == 0 || !slices.Equal(got, want[i]) {
			t.Errorf("%+v gives\n%s\nand gave\n%s", sel, got, want[i])
		}
	}
	for at, want := range map[time.Time]uint64{l.records[0].Time.Add(-time.Second): 0, l.records[10].Time: 0, l.records[30].Time: 20} {
		if got, err := archive.Before(l.reader, at); got != want || err != nil {
			t.Errorf("before %v come %d messages, not %d: %v", at, got, want, err)
		}
	}
}

func TestATrimDuringAReadHidesAndRepeatsNothing(t *testing.T) {
	l := newLog(t)
	l.trim(1, 20, bytes.Clone)
	past := time.Now().Add(-time.Minute) // as between two trims
	testkit.Must(t, os.Chtimes(archive.Dir(l.reader), past, past))
	var got []bus.Record
	testkit.Must(t, archive.Scan(t.Context(), l.reader, bus.Selection{}, func(r bus.Record) error {
		got = append(got, r)
		if r.Seq == 5 {
			l.trim(21, 40, bytes.Clone)
		}
		return nil
	}))
	if !slices.Equal(tell(got), tell(l.records)) {
		t.Errorf("got\n%s", tell(got))
	}
}

func TestAnAlteredEventInAnArchiveIsAFault(t *testing.T) {
	l := newLog(t)
	l.trim(1, 20, func(text []byte) []byte { return bytes.Replace(text, []byte(`b=3"`), []byte(`b=4"`), 1) })
	if got := l.scan(bus.Selection{}); !errors.Is(got[3].Fault, bus.ErrUnsigned) || got[4].Fault != nil {
		t.Errorf("got\n%s", tell(got))
	}
}

func TestADamagedArchiveKeepsEveryPlaceAndInventsNoEvent(t *testing.T) {
	l := newLog(t)
	l.trim(1, 20, bytes.Clone)
	l.trim(21, 40, bytes.Clone)
	segments, err := archive.List(archive.Dir(l.reader))
	testkit.Must(t, err)
	whole, err := os.ReadFile(segments[0].Path)
	testkit.Must(t, err)
	want := tell(l.records)
	rapid.Check(t, func(rt *rapid.T) {
		damaged, at := bytes.Clone(whole), rapid.IntRange(0, len(whole)-100).Draw(rt, "at")
		cut := rapid.Bool().Draw(rt, "cut")
		damaged[at] ^= 0x55
		if cut {
			damaged = damaged[:at]
		}
		testkit.Must(t, os.WriteFile(segments[0].Path, damaged, 0o600))
		records := l.scan(bus.Selection{})
		got := tell(records)
		if len(got) != len(want) || !slices.Equal(got[20:], want[20:]) || at > len(whole)*3/4 && got[0] != want[0] || cut && !errors.Is(records[19].Fault, bus.ErrLost) {
			rt.Fatalf("got\n%s", got)
		}
		for i, r := range records {
			if r.Seq != uint64(i+1) || r.Fault == nil && got[i] != want[i] {
				rt.Fatalf("message %d is %s", i+1, got[i])
			}
		}
	})
}
