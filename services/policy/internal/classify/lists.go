package classify

import "github.com/dragonhead/dragon-head/internal/words"

// code is the words of paths and fields.
var code = struct {
	deletes, deletingField, setting                             words.List
	pays, aboutMoney, checkout, cart, cartField, cardField      words.List
	access, accessField, privilegeField, loginField, account    words.List
	runs, installs, sends, invites, message                     words.List
	changes, edits, changingLink, changingAction, confirmation  words.List
	signsIn, signsOut, session, registers, oneTime, assertion   words.List
	userField, searches, reads, statement, searchField, paging  words.List
	telemetry, perhapsTelemetry, consent, personal, messageText words.List
	no, listens, envelope, terminal, perhapsReads, orders       words.List
	telemetryElsewhere                                          words.List
}{
	words.Code("deletes"), words.Code("deleting field"), words.Code("setting"),
	words.Code("pays"), words.Code("about money"), words.Code("checkout"), words.Code("cart"), words.Code("cart field"), words.Code("card field"),
	words.Code("access"), words.Code("access field"), words.Code("privilege field"), words.Code("login field"), words.Code("account"),
	words.Code("runs"), words.Code("installs"), words.Code("sends"), words.Code("invites"), words.Code("message"),
	words.Code("changes"), words.Code("edits"), words.Code("changing link"), words.Code("changing action"), words.Code("confirmation"),
	words.Code("signs in"), words.Code("signs out"), words.Code("session"), words.Code("registers"), words.Code("code"), words.Code("assertion"),
	words.Code("user field"), words.Code("searches"), words.Code("reads"), words.Code("statement"), words.Code("search field"), words.Code("paging field"),
	words.Code("telemetry"), words.Code("perhaps telemetry"), words.Code("consent"), words.Code("personal field"), words.Code("message field"),
	words.Code("no"), words.Code("listens"), words.Code("envelope"), words.Code("terminal"), words.Code("perhaps reads"), words.Code("orders"),
	words.Code("telemetry elsewhere"),
}

// shown is the words of buttons and dialogs.
var shown = struct {
	deletes, pays, total, cart, consent, access, runs, installs, sends words.List
	saves, searches, pages, cancels, signsIn, signsOut, shows          words.List
}{
	words.Page("deletes"), words.Page("pays"), words.Page("total"), words.Page("cart"), words.Page("consent"), words.Page("access"), words.Page("runs"), words.Page("installs"), words.Page("sends"),
	words.Page("saves"), words.Page("searches"), words.Page("pages"), words.Page("cancels"), words.Page("signs in"), words.Page("signs out"), words.Page("shows"),
}
