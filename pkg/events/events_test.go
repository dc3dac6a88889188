package events_test

import (
	"crypto/ed25519"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/dragonhead/dragon-head/pkg/events"
)

var (
	key    = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public = ed25519.PublicKey(key[ed25519.SeedSize:])
)

func signed(t *rapid.T) events.Event {
	id := rapid.StringMatching(`[a-z0-9-]{1,12}`)
	e, err := events.New(events.Scope{
		Session: id.Draw(t, "session"), Call: id.Draw(t, "call"), Effect: id.Draw(t, "effect"),
		Approval: id.Draw(t, "approval"), Caller: rapid.String().Draw(t, "caller"),
	}, events.ApprovalResolved{Outcome: events.Approved, Note: rapid.String().Draw(t, "note") + "<&>\u2028"})
	if err != nil {
		t.Fatal(err)
	}
	e.TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	e.Sign(key)
	return e
}

func TestBothFormsKeepTheEventAndItsSignature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := signed(t)
		binary, err := events.FromMessage(e.Subject(), e.Header(), e.Data)
		if err != nil || !reflect.DeepEqual(binary, e) || !binary.Verify(public) {
			t.Fatalf("binary mode gave %+v, %v", binary, err)
		}
		e.Seq = rapid.Uint64().Draw(t, "seq")
		line, err := e.MarshalJSON()
		var structured events.Event
		if err == nil {
			err = structured.UnmarshalJSON(line)
		}
		if err != nil || !reflect.DeepEqual(structured, e) || !structured.Verify(public) {
			t.Fatalf("%s gave %+v, %v", line, structured, err)
		}
	})
}

func TestAnyChangeBreaksTheSignature(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := signed(t)
		for _, member := range []*string{&e.ID, &e.Session, &e.Approval, &e.Effect, &e.Call, &e.Cause, &e.Caller, &e.TraceParent} {
			before := *member
			*member += "x"
			if e.Verify(public) {
				t.Fatalf("verified after %q changed", before)
			}
			*member = before
		}
		e.Data[rapid.IntRange(0, len(e.Data)-1).Draw(t, "byte")] ^= 1
		if e.Verify(public) {
			t.Fatal("verified with other data")
		}
	})
}

func TestIDsCannotShapeASubject(t *testing.T) {
	for _, session := range []string{"a.b", "*", ">", "a b", "_", "a\r\nPUB x"} {
		if _, err := events.New(events.Scope{Session: session}, events.CallCancelled{}); err == nil {
			t.Errorf("session %q was accepted", session)
		}
	}
}

func FuzzUnmarshal(f *testing.F) {
	e, _ := events.New(events.Scope{Session: "s"}, events.PageChanged{URL: "https://example.com/"})
	line, _ := e.MarshalJSON()
	f.Add(line)
	f.Add([]byte(`{}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		var e events.Event
		if e.UnmarshalJSON(line) == nil && !events.ValidID(e.ID) {
			t.Errorf("accepted the id %q", e.ID)
		}
	})
}
