// Package traffic puts what a session's pages send through the gate: each paused request, each WebSocket
// message, each first connection to a host, and each download. It gathers the facts, and keeps what was refused for the agent.
//
// # When a refused request fails the action
//
// Chromium does not say which request an input was for. So a refused navigation, or a refused write to the page's own
// site, is taken to be the action's own, and the action is blocked. In these cases the action stays ok and the request
// is only listed in blocked_traffic:
//
//   - The action was fill, type, select, check, uncheck, hover or scroll, whose effect is on the page.
//   - The request was a beacon, or came from the document that the action has loaded.
//   - Nothing ties the request to the action (see isFor), and the action visibly had its effect: another of its writes
//     went out, it led to another address, it opened a tab or a summary, the request is telemetry, or the page has had
//     the same request refused with no action.
//
// # Quiet holds
//
// A write that no click, key or choice caused is held without asking anyone. So is a beacon, and what the page is known
// to save by itself during a click. A write that the page cannot go on without, such as a form post, asks at once. A
// quiet hold is dropped when its document goes, and a later write of the same fields of the same record takes its place.
//
// A request that takes an entered value to another site asks a person if it is a page load, or if a click or a key
// caused it. An image, a beacon, a tracker's request, or one that typing or a timer caused is held quietly. A script,
// image or frame that a loading page would wait for is dropped. A host whose name holds the value is blocked before the
// name is looked up.
//
// # WebSockets
//
// Messages keep their order, so those behind a held one wait, and only heartbeats pass. When a quietly held message is
// brought to a person, those like it come along as one write: the keystrokes in a terminal ask once, at Enter. A refused
// message is dropped and the connection stays open.
//
// # Service workers
//
// A service worker gets its page's requests unpaused. Those that it passes on are paused, matched to the page's by
// method and URL, and judged as the page's. Its own writes count as a timer's once the session has had any input, since
// they may be what an earlier page has queued.
//
// # When a session counts as signed in
//
// It is signed in to a site once a password or a vault secret has been typed there, a person has driven it there, its
// profile has a cookie or storage for it, a request to it had HTTP authentication, or a link to it held a token. A
// private address always counts as signed in.
package traffic
