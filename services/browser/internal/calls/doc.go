// Package calls is the state machine for one session's calls and holds. It does no I/O and starts no
// goroutine: each method of [Machine] takes one event, and returns the orders that the caller must carry out.
//
// A call has one phase at a time:
//
//	Queued → Running → Done
//	          ↓    ↑
//	        Held → Resumed
//
// A call that the machine can answer by itself goes from Queued to Done, and a withdrawn one from Held to Done.
//
// # Repeated calls
//
// An agent may repeat a held call instead of calling ask_human. The repeat joins the held call and does not act. The
// same arguments count as a new action once one of these has happened:
//
//   - A repeat has delivered the result, or ask_human has said that the call expired or was void.
//   - Other input withdrew the hold, or a takeover did before any step of the call had happened.
//   - A reviewer has revoked the rejection that ended it.
//   - Another call has given the page input since the held one ended.
//   - The current tab shows another document or route than the one that the held call was in, or left it in.
//   - The held call led to another page, and the agent has had its result and then read that page.
//
// A call that failed before it did anything may run again under the same call_id. A call whose result is no longer kept
// gives only its status, and still does not act again.
package calls
