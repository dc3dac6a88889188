// Package browser is the service that owns Chromium. It opens the sessions
// that are asked for, runs their calls, and lets nothing affect the world
// that has not passed the gate.
//
// # One held click
//
// This follows one call through the service. The agent clicks "Pay now", and a rule holds the click. Paths are below
// internal/.
//
//   - session/session.go: handle gets call.requested from the log. accept decrypts the arguments and gives the call to
//     the runner.
//   - calls/runner/runner.go: Accept starts the call's goroutine, and tells the state machine that the call has arrived.
//   - calls/machine.go: Arrive queues the call. When it is first in the queue, advance orders it to run.
//   - calls/runner/call.go: serve has waited for that order, and runs the tool.
//   - tools/act/operate.go: propose finds the button, reads its facts and calls Call.Pass.
//   - guard/gate/gate.go: Pass logs effect.proposed. Policy asks for an approval and hitl takes it up, so the gate calls
//     Held.
//   - calls/hold.go: Hold takes the call out of the queue, and orders the answer requires_human_approval. The goroutine
//     waits in Call.await while other calls run.
//   - calls/ask.go: the agent calls ask_human. ask picks the hold that it is about, and that call waits too.
//   - calls/hold.go: a person approves. approval.resolved comes through handle and Runner.Deliver to Resolve, which
//     queues the call again.
//   - tools/act/operate.go: recheck reads the page again. If the button, the amount or the form has changed, the call
//     ends as void. While it waited, guard/gate/watch.go ran the same check every second.
//   - guard/gate/gate.go: start logs effect.started. Only then is the button clicked, and the tool waits for the page to
//     finish reacting.
//   - calls/machine.go: Finish keeps the result and frees the queue. answerAsk, in calls/ask.go, gives the result to
//     ask_human.
//
// A hold can also end or begin in three other ways:
//
//   - Before a call clicks, types or navigates, WithdrawAll orders every hold withdrawn.
//   - guard/traffic passes each request of the page through the same gate. If one is held while an action is still
//     running, Adopt holds that call with it. Otherwise the next call reports it.
//   - The runner asks guard/takeover who has the page when a call arrives and when its result leaves. TakeOver stops the
//     calls in between. A driver's inputs go through the same queue and gate.
//
// # Workers
//
// Workers take requests for sessions from one queue while they have free capacity, and open up to 8 at once. One
// Chromium serves all of a worker's sessions. The command "dragon-head cdp" runs a second kind of worker: one session,
// on a Chromium of its own, with the proxy and without the gate.
package browser
