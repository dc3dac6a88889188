package relay_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/dragonhead/dragon-head/internal/testkit"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/mcp-edge/internal/relay"
)

// afterAQuietHold starts an ask_human in a session whose one write was deferred. The function publishes as hitl does.
func afterAQuietHold(f *fixture, person *relay.Person) (<-chan *relay.Answer, func(approval string, p events.Payload)) {
	scope, hitl := f.openOwn().Next(), f.As(events.HITL)
	say := func(approval string, p events.Payload) {
		scope.Approval = approval
		_, err := hitl.Publish(f.t.Context(), scope, p)
		testkit.Must(f.t, err)
	}
	want := f.start(act, args{})
	typing := f.Take()
	say("quiet", events.ApprovalResolved{Outcome: events.Deferred})
	f.Complete(typing, `{}`)
	want(`^{}$`)

	done := make(chan *relay.Answer, 1)
	call := relay.Call{Tool: ask, Args: args{}, Deadline: time.Now().Add(f.limit), Sent: func() {}, Progress: func(string) {}, Person: person}
	go func() { done <- f.client.Call(f.t.Context(), call) }()
	return done, say
}

func TestAFormComesUpWhileAnAskWaits(t *testing.T) {
	f := setUp(t, false)
	done, say := afterAQuietHold(f, &relay.Person{Ask: func(context.Context, relay.Question) *events.ApprovalRelayed {
		return &events.ApprovalRelayed{Channel: events.ChannelElicitation}
	}})
	waiting := f.Take()
	say("again", events.ApprovalRequested{})
	if relayed := f.Next(events.KindApprovalRelayed); relayed.Approval != "again" || !strings.Contains(string(relayed.Data), `"approve":false`) {
		t.Errorf("got %+v", relayed)
	}
	f.Complete(waiting, `{}`)
	<-done
}

func TestAFormIsTheResultOfTheAskThatBringsItUp(t *testing.T) {
	f := setUp(t, false)
	done, say := afterAQuietHold(f, &relay.Person{})
	first := f.Take()
	say("again", events.ApprovalRequested{})
	f.Complete(first, `{"pending":true,"approval_id":"again"}`)
	if a := <-done; first.Args != `{"wait_ms":0}` || a.Question == nil || a.Question.Approval != "again" {
		t.Errorf("%s gave %+v", first.Args, a)
	}
}
