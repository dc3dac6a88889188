package driver

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"github.com/dragonhead/dragon-head/services/browser/internal/chromium/devtools"
)

// Nothing listens to a page's console: a page can tell when the Runtime domain is on, and pays for it
// with each message. Chromium keeps a document's latest messages anyway, and replays them to a new session.

const (
	// MaxMessages is how many of its latest console messages a tab gives.
	MaxMessages = 200
	// MaxMembers is how many members of an object that was logged are given.
	MaxMembers = 20

	maxArguments = 20
	maxOpened    = 100 // objects whose members are read
	// childConsoleLimit is how long a frame in another process has to answer.
	childConsoleLimit = 2 * time.Second
)

// Message is a console message, an uncaught error, or a complaint of Chromium's own. It is not masked.
type Message struct {
	Time  time.Time
	Level string // "log", "warning", "error", ...
	Parts []Part
	URL   string
	Line  int // from 1; 0 if unknown
}

// Part is one argument of a message.
type Part struct {
	Text    string
	Members []Member // of a plain object or an array, one level deep

	object runtime.RemoteObjectID
}

// Member is a property of an object that was logged.
type Member struct{ Name, Value string }

func partOf(o *runtime.RemoteObject) Part {
	var text string
	if o.Type != "string" || json.Unmarshal(o.Value, &text) != nil {
		text = cmp.Or(o.Description, string(o.Value), string(o.Type))
	}
	if o.Type == "object" && (o.Subtype == "" || o.Subtype == "array") {
		return Part{Text: text, object: o.ObjectID}
	}
	return Part{Text: text}
}

type callFrame struct {
	URL        string
	LineNumber *int
}

// messageOf reads an event, if it is a message.
func messageOf(e devtools.Event) (Message, bool) {
	at := func(ms float64, level string, from callFrame, parts ...Part) (Message, bool) {
		m := Message{Time: time.UnixMicro(int64(ms * 1000)), Level: level, URL: from.URL, Parts: parts}
		if from.LineNumber != nil {
			m.Line = *from.LineNumber + 1
		}
		return m, true
	}
	switch e.Method {
	case "Runtime.consoleAPICalled":
		p := devtools.Params[struct {
			Type       string
			Timestamp  float64
			Args       []runtime.RemoteObject
			StackTrace struct{ CallFrames []callFrame }
		}](e)
		var parts []Part
		for _, arg := range p.Args[:min(len(p.Args), maxArguments)] {
			parts = append(parts, partOf(&arg))
		}
		return at(p.Timestamp, p.Type, append(p.StackTrace.CallFrames, callFrame{})[0], parts...)
	case "Runtime.exceptionThrown":
		p := devtools.Params[struct {
			Timestamp        float64
			ExceptionDetails struct {
				callFrame
				Text      string
				Exception runtime.RemoteObject
			}
		}](e)
		details := p.ExceptionDetails
		return at(p.Timestamp, "error", details.callFrame, Part{Text: details.Text}, partOf(&details.Exception))
	case "Log.entryAdded":
		p := devtools.Params[struct {
			Entry struct {
				callFrame
				Timestamp   float64
				Level, Text string
			}
		}](e).Entry
		return at(p.Timestamp, p.Level, p.callFrame, Part{Text: p.Text})
	}
	return Message{}, false
}

// Console returns the latest messages of the tab's document and its frames, oldest first.
func (t *Tab) Console(ctx context.Context) (messages []Message, err error) {
	unlock := t.lock()
	var others []string // the frames that have a process of their own
	for id, f := range t.frames {
		if parent := t.frames[f.parent]; parent != nil && parent.Session != f.Session {
			others = append(others, id)
		}
	}
	unlock()
	err = t.Run(ctx, func(ctx context.Context) (err error) {
		if messages, err = t.context.browser.replay(ctx, t.id); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, childConsoleLimit)
		defer cancel()
		for _, id := range others {
			more, _ := t.context.browser.replay(ctx, id) // a frame that has gone, or is busy, has nothing to say
			messages = latest(append(messages, more...))
		}
		return nil
	})
	return messages, err
}

func latest(messages []Message) []Message {
	slices.SortStableFunc(messages, func(a, b Message) int { return a.Time.Compare(b.Time) })
	return messages[max(0, len(messages)-MaxMessages):]
}

// replay uses a session of its own, because turning the Runtime domain off drops a session's handles, and so would drop the reader's.
func (b *Browser) replay(ctx context.Context, id string) ([]Message, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	// Waited for in any case, so that it can be detached.
	attaching, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerLimit)
	defer cancel()
	attached, err := devtools.Call(attaching, b.root, target.AttachToTarget, target.AttachToTargetParams{TargetID: target.ID(id), Flatten: new(true)})
	if err != nil {
		return nil, err
	}
	session := b.conn.Session(attached.SessionID)
	defer devtools.Send(b.root, target.DetachFromTarget, target.DetachFromTargetParams{SessionID: session.ID})
	var messages []Message
	b.mu.Lock()
	b.listeners[session.ID] = func(e devtools.Event) {
		if m, ok := messageOf(e); ok {
			messages = append(messages, m)
			if len(messages) > 2*MaxMessages {
				messages = latest(messages)
			}
		}
	}
	b.mu.Unlock()
	// What is kept comes before each answer.
	session.Send("Log.enable", nil)
	err = session.Call(ctx, "Runtime.enable", nil, nil)
	b.mu.Lock()
	delete(b.listeners, session.ID)
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	messages = latest(messages)
	openObjects(ctx, session, messages)
	return messages, nil
}

// openObjects reads the members of the latest objects. No getter runs.
func openObjects(ctx context.Context, session devtools.Session, messages []Message) {
	replies := map[*Part]*devtools.Reply{}
	for _, m := range slices.Backward(messages) {
		for i, part := range m.Parts {
			if part.object != "" && len(replies) < maxOpened && !longArray(part.Text) {
				replies[&m.Parts[i]] = devtools.Send(session, runtime.GetProperties, runtime.GetPropertiesParams{ObjectID: part.object, OwnProperties: new(true)})
			}
		}
	}
	for part, reply := range replies {
		var answer runtime.GetPropertiesResult
		if reply.Wait(ctx, &answer) != nil {
			continue // it is shown by its description
		}
		for _, p := range answer.Result {
			if p.Enumerable && p.Value != nil && len(part.Members) < MaxMembers {
				part.Members = append(part.Members, Member{p.Name, partOf(p.Value).Text})
			}
		}
	}
}

// longArray reports whether a description is that of an array with 1,000 items or more, all of which Chromium would send.
func longArray(description string) bool {
	_, length, _ := strings.Cut(description, "(")
	return len(length) > len("999)")
}
