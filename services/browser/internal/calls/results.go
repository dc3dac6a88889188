package calls

import (
	"fmt"

	"github.com/dragonhead/dragon-head/pkg/events"
	"github.com/dragonhead/dragon-head/services/browser/internal/result"
)

var (
	errQueued          = result.Fail("timeout", "This call did nothing: an earlier one, such as a skill's run, had the page all the time. Repeat run_skill to wait for a run, or close the session to stop it.")
	errOriginalRunning = result.Fail("timeout", "This call did nothing: it repeats an earlier one, which has not ended yet. Repeat it to wait for that.")
)

func message(status events.Status, text string) result.Object {
	return result.New(status).With("message", result.Clean{Value: text})
}

func stillRunningResult() result.Object {
	return message(events.StatusRunning, "The skill is still running. Repeat this call to wait for it; that does not start it again.")
}

func takenOverResult() result.Object {
	return message(events.StatusRunning, "A person has taken over the page, so this call did nothing. Call ask_human to wait until they hand it back.")
}

// stoppedResult replaces the result of a call that a takeover overtook, which may show what the person is doing.
func stoppedResult(c *call, acted bool) result.Object {
	switch {
	case acted:
		return message(events.StatusUnknown, "A person took over the page while this call was acting. Call ask_human to wait, and check the page before you repeat it.")
	case c.hold != nil:
		return message(events.StatusVoid, "The held action was not done: "+reasonTakeover+". Call ask_human to wait until they hand it back.")
	}
	return takenOverResult()
}

func (h *hold) heldResult() result.Object {
	return result.New(events.StatusHeld).Join(h.Terms).WithText("reason", h.Reason).
		With("message", "Held for a person: "+h.What+".").
		With("next", result.Clean{Value: "Call ask_human to wait; approval resumes it. " + whoDecides + " Other input withdraws it."}).
		Untrusted()
}

func (h *hold) turnedBackResult() result.Object {
	return h.heldResult().With("message", "This call did nothing, because the page has sent something that is held for a person: "+h.What+".")
}

func (h *hold) driverResult() result.Object {
	return result.New(events.StatusHeld).With("message", DriverNotice(h.What))
}

// DriverNotice tells the person who has taken over that something waits for a reviewer.
func DriverNotice(what string) string {
	return "Held: " + what + " waits for a reviewer. Another click or key withdraws it."
}

// whoDecides names no command and no link, since most agents have a shell.
const whoDecides = "Only a person can decide: tell your user that it waits in Dragon Head's inbox."

func (h *hold) endNotice() string {
	if h.call != nil {
		return fmt.Sprintf("approval %s (%s) has ended with status %s", h.ID, h.What, h.call.result.Status())
	}
	sent := "sent"
	if h.sent.Status() != events.StatusOK {
		sent = "not sent"
	}
	return fmt.Sprintf("the page also sent %s, which was held: approval %s was %s, and it was %s", h.What, h.ID, h.outcome, sent)
}

// noticesResult is the notes as a member of a result, or nothing.
func (m *Machine) noticesResult(except *hold) result.Object {
	notes := m.takeNotes(except)
	if notes == nil {
		return nil
	}
	return result.Object{}.With("notices", notes).Untrusted()
}
