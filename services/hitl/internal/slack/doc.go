// Package slack asks for approvals in a Slack channel, and takes the presses of its buttons.
//
// A press that does not count changes nothing. The person gets the reason in a message that only they see, at most one a
// second, in bursts of 5. If a message was posted twice, the first copy keeps its buttons, which get 409 once there is
// an outcome. A message that is deleted, locked or invalid is not retried.
//
// By Socket Mode, each process keeps a WebSocket to Slack, which allows an app 10. When Slack announces a disconnect,
// the process opens another and reads the old one for 15 s more. It pings every 10 s, and gives up a connection that
// does not answer in 10 s. After a failure it waits 1 s, doubling up to a minute. While no process is connected, a press
// fails and must be made again.
//
// Over HTTP only a payload's first action counts, and the reply does not wait for the message's update, since Slack
// allows it 3 s. The first process to bind the address gets all presses. The others log a warning, and take the address
// within half a second of its coming free.
//
// If a write to the audit file fails, the decision stands, and the write is retried before the message is updated.
package slack
