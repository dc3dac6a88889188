// Package bus joins a role to the log: one JetStream stream of signed
// CloudEvents that is both the transport and the audit record.
//
// [Conn.Publish] writes, [Conn.Follow] reads in order, and [Conn.Work] shares
// events among replicas. Readers only ever see events that their one rightful
// publisher signed; [Conn.Scan] shows the log as it is, for audit.
//
// The packages replay, blob, vault, artifact and rpc use the same connection for what is not an event.
//
// # Why events are signed
//
// NATS permissions let each service publish only its own events, and only the set-up role change a stream. That is not
// enough, because the server sends replies and deliveries to any subject that a client names. So readers skip an event
// that is unsigned, signed by another service, or a copy.
//
// # Failover
//
// A NATS cluster takes 4 to 9 s to elect a leader, and calls wait for it.
//
//   - A write is sent again for up to 20 s under one message id, so it is stored once. A session's start and end are
//     tried for as long as its worker lives.
//   - Every consumer gets a heartbeat each 2 s. A reader replaces its consumer after a gap, a reconnection or 4 s of
//     silence, and goes on from its last event. The leader says when it has caught up, since a consumer's node may lag.
//   - A node that answers no ping for 5 s is left for another. So is one that is cut off from the log's leader, if
//     another node reaches it.
//   - A proposal or a request for a session goes to another replica after 2 s.
//   - A reviewer's command goes to the hitl replica that answers a ping first. If that one fails before it has replied,
//     the reviewer gets an error after 10 s and answers again.
//   - A worker's missed heartbeats count only while audit can reach the log's leader.
//
// A reader that gets no event for 15 s (60 s in a cluster) while it is behind fails with [ErrStalled].
package bus
