// Package answers keeps the approvals that outlast their session: those given for always, or for a site.
//
// They are kept outside the log, in an [items.Store] that all servers share, and nothing is cached. An item is
// named by a digest of the caller, the rule and the shape, so a lookup reads two items however many there are.
//
// In a state directory the items are files in answers/, signed with answers.key, which is made with the first answer. On
// a cluster they are in the stream DH_ANSWERS, signed with hitl's key. An answer stands even if the request that it was
// given to turns out void. Only a running server logs a revocation, as grant.revoked.
//
// With 10,000 answers, a decision on a form of ten fields takes 0.64 ms if one covers it and 0.37 ms if none does, or
// 0.88 and 0.79 ms with NATS on loopback. That is the class, the default rules and the lookup, without the log's writes,
// from "go test ./e2e -run '^$' -bench StandingAnswers" on two cores of an AMD EPYC.
package answers
