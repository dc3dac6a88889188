// Package notify keeps a channel up to date with the requests in the log, through outages, restarts and rival replicas.
//
// A replica claims a request in the log before it sends, and logs what it has sent. Another
// takes the request over only when the first no longer answers on the bus. So a message is sent
// twice only if the answer to it is lost, or its sender dies before it can log that answer.
//
// A failure, a redirect, or 15 s with no answer is retried after 1 s. The pause doubles up to a minute while the request
// waits, and up to 10 minutes for 24 hours after its outcome. Retry-After pauses the whole channel, for up to an hour.
// Errors never repeat a token or a URL's path or query.
//
// At its start each channel reads the log's approvals, takeovers and session ends, so a long log delays the first
// message. What a stopping server cannot send in time is sent when a server next opens that log.
package notify
