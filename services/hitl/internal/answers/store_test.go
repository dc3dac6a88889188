package answers

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/config"
	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
)

func save(path string, changed ...string) events.ApprovalRequested {
	r := &events.Request{Method: "POST", URL: "https://wiki.test" + path, Host: "wiki.test", Path: path, Fields: []events.Field{{Name: "text", Value: "a"}}}
	for _, name := range changed {
		r.Edits = append(r.Edits, events.Edit{Name: name})
	}
	return events.ApprovalRequested{
		Decision: events.Decision{Rule: "ask", Class: events.Change, Terms: &events.ApprovalTerms{Scope: events.ReviewerChooses}},
		Effect:   events.Effect{Request: r},
	}
}

func answer(id string, r events.ApprovalRequested, choice events.Reach) Answer {
	return New(events.Scope{Caller: "agent", Approval: id}, r, events.ApprovalResolved{Outcome: events.Approved, Choice: events.Choice{For: choice}}, time.Now())
}

func add(t testing.TB, s *Store, a Answer) {
	t.Helper()
	if err := errors.Join(s.CheckRoom(t.Context()), s.Add(t.Context(), a)); err != nil {
		t.Error(err)
	}
}

func covering(t testing.TB, s *Store, r events.ApprovalRequested) string {
	a, _ := s.Covering(t.Context(), "agent", r)
	return a.Approval
}

// setting opens the same answers any number of times, as the hitl service or as a reviewer's command does.
type setting func(bus.Role) *Store

func inFolder(home string) setting {
	return func(bus.Role) *Store { return Open(&config.Config{Home: home}, nil) }
}

func onCluster(t testing.TB) setting {
	b := testkit.NewBus(t)
	return func(role bus.Role) *Store { return Open(&config.Config{NATSURL: b.URL}, b.As(role)) }
}

func inEachSetting(t *testing.T, test func(*testing.T, setting)) {
	t.Run("folder", func(t *testing.T) { test(t, inFolder(t.TempDir())) })
	t.Run("cluster", func(t *testing.T) { test(t, onCluster(t)) })
}

func TestWhatAStandingAnswerCovers(t *testing.T) {
	type request = events.ApprovalRequested
	inEachSetting(t, func(t *testing.T, open setting) {
		one, other := open(events.HITL), open(events.HITL)
		for _, choice := range []events.Reach{events.ForAlways, events.ForSite} {
			add(t, one, answer(string(choice), save("/pages/1", "text"), choice))
			for name, c := range map[string]struct {
				edit         func(*request)
				always, site bool
			}{
				"another record": {func(r *request) { *r = save("/pages/2") }, true, true},
				"another field":  {func(r *request) { *r = save("/pages/1", "text", "title") }, false, true},
				"another route":  {func(r *request) { *r = save("/users/1") }, false, true},
				"unread":         {func(r *request) { r.Effect.Request.Unread = "a binary or compressed body" }, false, true},
				"another port":   {func(r *request) { r.Effect.Request.URL = "https://wiki.test:8443/pages/1" }, false, false},
				"grave":          {func(r *request) { r.Class = events.Grave }, false, false},
				"another rule":   {func(r *request) { r.Rule = "other" }, false, false},
				"a new quorum":   {func(r *request) { r.Terms.Quorum = 2 }, false, false},
				"a new scope":    {func(r *request) { r.Terms.Scope = events.ActionOnly }, false, false},
				"withheld":       {func(r *request) { r.Effect.Withheld = true }, false, false},
			} {
				later := save("/pages/1", "text")
				c.edit(&later)
				if want := choice == events.ForAlways && c.always || choice == events.ForSite && c.site; (covering(t, other, later) == string(choice)) != want {
					t.Errorf("%s, %s: want covered = %v", choice, name, want)
				}
			}
			if id, err := other.Covering(t.Context(), "another", save("/pages/1")); id.Approval != "" || err != nil {
				t.Errorf("for another caller: %q, %v", id.Approval, err)
			}
			_, err := open(bus.Operator).Revoke(t.Context(), string(choice), "owner")
			testkit.Must(t, err)
			if _, err := other.Revoke(t.Context(), string(choice), "owner"); covering(t, one, save("/pages/1")) != "" || !errors.Is(err, ErrNotFound) {
				t.Errorf("%s still stands: %v", choice, err)
			}
		}
	})
}

func TestServersThatAnswerAtOnceLoseNothing(t *testing.T) {
	inEachSetting(t, func(t *testing.T, open setting) {
		var servers sync.WaitGroup
		for _, field := range strings.Split("abcdef", "") {
			s := open(events.HITL)
			servers.Go(func() { add(t, s, answer(field, save("/save", field), events.ForAlways)) })
		}
		servers.Wait()
		s := open(bus.Operator)
		_, err := s.Revoke(t.Context(), "c", "owner")
		testkit.Must(t, err)
		all, err := s.List(t.Context())
		if len(all) != 5 || err != nil || covering(t, s, save("/save", "c")) != "" || covering(t, s, save("/save", "d")) != "d" {
			t.Errorf("got %+v, %v", all, err)
		}
	})
}

func TestTheLimitIsKept(t *testing.T) {
	inEachSetting(t, func(t *testing.T, open setting) {
		s := open(events.HITL)
		s.limit = 1
		add(t, s, answer("a", save("/a"), events.ForAlways))
		if err := s.CheckRoom(t.Context()); err == nil || !strings.Contains(err.Error(), "revoke some") {
			t.Errorf("got %v", err)
		}
		_, err := s.Revoke(t.Context(), "a", "owner")
		testkit.Must(t, errors.Join(err, s.CheckRoom(t.Context())))
	})
}

func TestAFileThatWeDidNotWriteCoversNothing(t *testing.T) {
	home, elsewhere := t.TempDir(), t.TempDir()
	s, genuine, wanted := inFolder(home)(events.HITL), answer("a", save("/a"), events.ForAlways), answer("b", save("/b"), events.ForAlways)
	path := func(home string, a Answer) string { return filepath.Join(home, "answers", "answer."+a.slot()+".json") }
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		testkit.Must(t, err)
		return data
	}
	add(t, s, genuine)
	add(t, inFolder(elsewhere)(events.HITL), wanted)
	copied := read(path(home, genuine))
	for name, c := range map[string]struct{ data, says string }{
		"another key's":   {string(read(path(elsewhere, wanted))), "not signed with this key"},
		"another shape's": {string(copied), "damaged"},
		"an edited one":   {string(bytes.ReplaceAll(copied, []byte(`"/a"`), []byte(`"/b"`))), "not signed with this key"},
		"half of one":     {string(copied[:50]), "damaged"},
		"a later format":  {`{"version":2,"answers":7}`, "upgrade Dragon Head"},
	} {
		testkit.Must(t, os.WriteFile(path(home, wanted), []byte(c.data), 0o600))
		all, err := s.List(t.Context())
		if covering(t, s, save("/b")) != "" || len(all) != 1 || err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %+v, %v", name, all, err)
		}
	}

	_, err := s.Revoke(t.Context(), "a", "owner")
	testkit.Must(t, errors.Join(err, os.WriteFile(path(home, genuine), copied, 0o600)))
	if covering(t, s, save("/a")) != "" {
		t.Error("a revoked answer came back with its file")
	}
	add(t, s, answer("again", save("/a"), events.ForAlways))
	if covering(t, s, save("/a")) != "again" {
		t.Error("the same shape cannot be approved again")
	}
}

func TestOnAClusterOnlyHITLAddsAnAnswer(t *testing.T) {
	s := onCluster(t)(bus.Operator)
	if err := s.Add(t.Context(), answer("a", save("/a"), events.ForAlways)); err == nil {
		t.Error("the operator's key signed an answer")
	}
}

func TestTheFirstFormatStillOpens(t *testing.T) {
	home := t.TempDir()
	testkit.Must(t, os.CopyFS(home, os.DirFS("testdata/v1")))
	s := inFolder(home)(events.HITL)
	if got := covering(t, s, save("/pages/7", "text")) + "," + covering(t, s, save("/revoked")); got != "3f1c9a70b2de," {
		t.Errorf("got %q", got)
	}
}

func FuzzDecode(f *testing.F) {
	s, a := inFolder(f.TempDir())(events.HITL), answer("a", save("/a"), events.ForAlways)
	add(f, s, a)
	k, err := s.keys.load()
	testkit.Must(f, err)
	genuine, err := s.items.Read(f.Context(), kind, a.slot())
	testkit.Must(f, err)
	f.Add(genuine)
	f.Add([]byte(`{"version":1,"answers":[null,{"answer":{}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		found, _ := k.decode(a.slot(), data, func(Answer) bool { return true })
		for _, e := range found {
			if e.answer.Approval != "a" || !e.answer.Shape.Covers(a.Shape) || len(e.answer.Shape.Changed) > 0 {
				t.Errorf("got %+v", e.answer)
			}
		}
	})
}
