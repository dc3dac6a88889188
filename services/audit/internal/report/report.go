// Package report writes one session as a self-contained HTML page.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dragonhead/dragon-head/internal/bus"
	"github.com/dragonhead/dragon-head/internal/changes"
	"github.com/dragonhead/dragon-head/internal/plain"
	"github.com/dragonhead/dragon-head/internal/termtext"
	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/audit/internal/story"
	"github.com/dragonhead/dragon-head/services/audit/timeline"
)

const (
	maxPictureBytes = 64 << 20 // in one report
	maxLine         = 100_000
)

//go:embed report.html
var source string

// Verification is what `audit verify` made of the log.
type Verification struct {
	State string // "good", "partial" or "bad"
	Text  string
}

// Report is a session's page, built up event by event.
type Report struct {
	Session, Caller, Client, End string
	CDP                          bool // a debugger drove it, so there is nothing to count
	Started, Ended               time.Time
	Verification                 Verification
	Calls, Writes, Blocked, Held int
	Hosts                        []string
	Decisions                    []*Row // those that were not plain allows
	Takeovers                    []*Takeover
	Stopped                      *Row // a person's order to end it
	Groups                       []*Group
	Videos                       []Video
	VideoError                   string

	picture  func(digest string) []byte
	spent    int
	fold     changes.Fold
	current  *Takeover
	hosts    map[string]string // by effect, until it starts
	timeline timeline.Timeline
	byCall   map[string]*Group
	byEffect map[string]*Row
}

// Video is one file of the session's recording.
type Video struct {
	events.Video
	Source template.URL // "" if the file is gone, or is not the one that the log names
}

// EmbedVideos adds the recording, once the session's events have been added. read returns one of its caller's artifacts, or nil.
func (r *Report) EmbedVideos(read func(caller, name string) []byte) {
	for i, v := range r.Videos {
		if file := read(r.Caller, v.Name); fmt.Sprintf("%x", sha256.Sum256(file)) == v.SHA256 {
			r.Videos[i].Source = template.URL("data:video/webm;base64," + base64.StdEncoding.EncodeToString(file)) //nolint:gosec // base64 of our own making
		}
	}
}

// Group is a call with what it caused, or a run of events that no call did. A call that others interrupt has several.
type Group struct {
	Continued  bool
	Driver     string // of a run of events during a takeover
	first      *Group // the call's first, if this is a later one
	Time       time.Time
	Tool, Args string
	Status     events.Status
	Rows       []*Row
}

// Row is one thing that happened.
type Row struct {
	Seq         uint64
	Time        time.Time
	Label, Tone string
	Text        string
	Note        string // a person's or the agent's, whole
	Outcomes    []*Row // of a held effect
	Fields      []events.Field
	Shown       string // page text that the agent got
	Picture     template.URL

	action, driver string // of a decision
}

// New starts a report. picture returns a PNG, or nil if it is gone.
func New(session string, picture func(digest string) []byte) *Report {
	return &Report{Session: session, picture: picture, byCall: map[string]*Group{}, byEffect: map[string]*Row{}, hosts: map[string]string{}}
}

// Add takes the session's next message.
func (r *Report) Add(record bus.Record) {
	e := record.Event
	if record.Fault != nil {
		r.add("", &Row{Seq: e.Seq, Time: record.Stored, Label: "ignored", Tone: "bad", Text: story.Fault(e.Seq, record.RawSubject, record.Fault)})
		return
	}
	if r.Started.IsZero() {
		r.Started, r.Caller = e.Time, e.Caller
	}
	r.Ended = e.Time
	r.timeline.Add(e)
	row := &Row{Seq: e.Seq, Time: e.Time, Label: strings.ReplaceAll(string(e.Kind), ".", " ")}
	row.Text, row.Note = story.Apart(e)
	row.Note = text(row.Note)
	r.fold.Add(e)
	switch e.Kind {
	case events.KindCallRequested, events.KindEffectProposed, events.KindApprovalRequested:
		return // the event that follows says it all
	case events.KindCallAccepted:
		p, _ := events.Decode[events.CallAccepted](e)
		r.Calls++
		r.byCall[e.Call] = &Group{Time: e.Time, Tool: p.Tool, Args: text(string(p.Args))}
		r.Groups = append(r.Groups, r.byCall[e.Call])
		return
	case events.KindSessionRequested:
		p, _ := events.Decode[events.SessionRequested](e)
		r.Client = text(p.Client)
	case events.KindCDPOpened:
		r.CDP, row.Tone = true, "hold"
	case events.KindSessionClosed, events.KindSessionLost:
		r.End = row.Text
		closed, _ := events.Decode[events.SessionClosed](e)
		r.VideoError = text(closed.VideoError)
		for _, file := range closed.Videos {
			r.Videos = append(r.Videos, Video{Video: file})
		}
	case events.KindSessionStopped:
		r.Stopped, row.Tone = row, "bad"
	case events.KindTakeoverRequested, events.KindTakeoverStarted, events.KindTakeoverEnded:
		r.takeover(e, row)
	case events.KindEffectEnded:
		p, _ := events.Decode[events.EffectEnded](e)
		result := changes.ResultOf(p)
		row.Label, row.Tone, row.Text = "outcome", result.Tone(), text(result.Told())
		if decision := r.byEffect[e.Effect]; decision != nil {
			row.Text += " · " + decision.action
		}
	case events.KindPolicyDecided:
		r.decided(e, row)
	case events.KindEffectStarted:
		if !r.started(e, row) {
			return
		}
	case events.KindApprovalVoted, events.KindApprovalResolved, events.KindEffectWithdrawn:
		row.Tone = "hold"
		if r.byEffect[e.Effect] != nil {
			r.byEffect[e.Effect].Outcomes = append(r.byEffect[e.Effect].Outcomes, row)
		}
	case events.KindPageChanged:
		p, _ := events.Decode[events.PageChanged](e)
		row.Label, row.Picture = "page", r.embed(p.Image)
	case events.KindCallHeld, events.KindCallCompleted:
		r.answered(e, row)
	}
	r.add(e.Call, row)
}

func (r *Report) decided(e events.Event, row *Row) {
	p, _ := events.Decode[events.PolicyDecided](e)
	_, row.Text, _ = strings.Cut(row.Text, " ")
	if at := strings.LastIndex(row.Text, " · effect "); at >= 0 {
		row.Text = row.Text[:at]
	}
	row.action, row.driver = plain.Action(p.Effect), text(p.Effect.Driver)
	if p.Effect.Driver != "" && p.Effect.Trigger == nil && !p.Effect.Is(events.EffectConnection) && r.current != nil {
		r.current.Inputs++
	}
	r.byEffect[e.Effect] = row
	switch p.Action {
	case events.Allow:
		row.Label = "allowed"
	case events.Mock:
		row.Label, r.Decisions = "mocked", append(r.Decisions, row)
	case events.Block:
		row.Label, row.Tone, r.Blocked, r.Decisions = "blocked", "bad", r.Blocked+1, append(r.Decisions, row)
	default:
		row.Label, row.Tone, r.Held, r.Decisions = "held", "hold", r.Held+1, append(r.Decisions, row)
	}
	var fields []events.Field
	if q := p.Effect.Request; q != nil {
		fields = q.Fields
		r.hosts[e.Effect] = text(q.Host)
	} else if t := p.Effect.Target; t != nil && t.Form != nil && p.Action != events.Allow {
		fields = t.Form.Fields
	}
	for _, f := range fields {
		row.Fields = append(row.Fields, events.Field{Name: text(f.Name), Value: text(f.Value)})
	}
}

// started merges the start of an allowed effect into its decision, and reports whether it needs a row of its own.
func (r *Report) started(e events.Event, row *Row) bool {
	p, _ := events.Decode[events.EffectStarted](e)
	if slices.Contains(p.Kinds, events.EffectRequest) {
		r.Writes++
	}
	if host := r.hosts[e.Effect]; host != "" && !slices.Contains(r.Hosts, host) {
		r.Hosts = append(r.Hosts, host)
	}
	decision, label := r.byEffect[e.Effect], "done"
	if slices.Contains(p.Kinds, events.EffectRequest) {
		label = "started" // its outcome has a row of its own
	}
	if decision != nil && decision.driver != "" {
		label += " by " + decision.driver
	}
	if decision != nil && p.Approval == "" {
		decision.Label = label
		return false
	}
	row.Label = label
	return true
}

func (r *Report) answered(e events.Event, row *Row) {
	steps := r.timeline.Steps
	if len(steps) == 0 || steps[len(steps)-1].Seq != e.Seq {
		return
	}
	step := steps[len(steps)-1]
	view := step.View()
	row.Label, row.Text, row.Shown, row.Picture = "agent got", text(view.Rest), text(view.Text), r.embed(step.Image)
	if !step.Delivered {
		row.Label = "ended"
	} else if step.Withheld {
		row.Label = "agent got, unmasked"
	}
	if g := r.byCall[e.Call]; g != nil {
		g.Status = step.Status
	}
}

// add puts a row at the end, so that all stay in the order of the log.
func (r *Report) add(call string, row *Row) {
	first, last := r.byCall[call], &Group{Tool: "none"}
	if len(r.Groups) > 0 {
		last = r.Groups[len(r.Groups)-1]
	}
	switch {
	case first != nil && last != first && last.first != first:
		last = &Group{Time: row.Time, Tool: first.Tool, Continued: true, first: first}
		r.Groups = append(r.Groups, last)
	case first == nil && (last.Tool != "" || last.Driver != r.driver()):
		last = &Group{Time: row.Time, Driver: r.driver()}
		r.Groups = append(r.Groups, last)
	}
	last.Rows = append(last.Rows, row)
}

// Changes lists the session's changes, oldest first.
func (r *Report) Changes() []changes.Record {
	return changes.Sort(r.fold.Records(changes.Filter{}.Match))
}

// Abandon says that the session's server no longer runs, whatever its log says.
func (r *Report) Abandon() { r.fold.Running = func(string) bool { return false } }

func (r *Report) embed(digest string) template.URL {
	if digest == "" || r.spent > maxPictureBytes {
		return ""
	}
	png := r.picture(digest)
	r.spent += len(png)
	if png == nil {
		return ""
	}
	return template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(png)) //nolint:gosec // base64 of our own making
}

// text spells out the characters that could reorder or hide what is around them. The template escapes markup.
func text(s string) string { return termtext.Lines(s, maxLine) }

// Write renders the page.
func (r *Report) Write(w io.Writer) error {
	page, err := template.New("report").Funcs(template.FuncMap{
		"clock": func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"date":  func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
		"span":  func(from, to time.Time) time.Duration { return to.Sub(from).Round(time.Second) },
		"text":  text, "summary": changes.Summary,
		"words": func(s events.Status) string { return strings.ReplaceAll(string(s), "_", " ") },
	}).Parse(source)
	if err != nil {
		return err
	}
	return page.Execute(w, r)
}
