// Package e2e tests the built binary as its users meet it: through a real MCP
// client, with real Chromium, against servers that count what arrives.
//
// # The test of each security boundary
//
// docs/security.md describes the boundaries. A test is in this package unless another is named.
//
//   - Nothing happens without a logged decision (one gate, write-ahead, fail closed):
//     TestWithAServiceMissingNothingIsDone, TestWhenTheLogRefusesWritesNothingIsDone.
//   - The agent cannot approve (ask_human only waits): TestAHeldExpenseArrivesOnceAndOnlyAfterApproval.
//   - The agent's shell cannot approve (no result names the command; the server checks where a command's process comes
//     from): TestAnAgentsShellCannotActAsAReviewer, TestTheClientIsFoundBehindItsWrappers,
//     TestOneClientsShellCannotAnswerForAnother.
//   - A session stays within its mode and sites (they are judged before any rule):
//     TestAReadOnlySessionSignsInAndSearchesAndChangesNothing, TestSitesKeepNavigationsAndWritesOnTheirOrigins.
//   - The agent cannot widen its limits (ceilings; a wider session needs a person): TestTheAgentCannotWidenItsOwnLimits,
//     TestAConnectionsFlagsBindItsSessionsAndSkillsOnARunningServer, TestOverHTTPLimitsFollowTheCallerToEveryReplica.
//   - Only a reviewer decides, and once (sign-in, signed callbacks, compare-and-set):
//     TestATeamsConsoleEnforcesApproversQuorumAndRevocation, TestSlackApprovesOnlyByAFreshSignedPress,
//     TestFiftyRacingReviewersGiveOneOutcome.
//   - An unverified address admits nobody (subjects and groups in its place; one vote for an account):
//     TestAgentsAndReviewersSignInAtARealProvider; TestAnUnverifiedAddressCountsForNothingButSubjectsAndGroupsDo in
//     package signin.
//   - Another local server gains nothing from the console (a sign-in is a cookie and a key; replicas share sign-outs):
//     TestAnotherLocalServerGainsNothingFromTheConsolesCookie, TestSigningOutHoldsAtEveryReplicaAndAfterARestart.
//   - A caller's sessions are its reviewers' alone (hitl and the browser check each answer, picture and input):
//     TestOnlyACallersReviewersSeeAnswerAndDrive.
//   - Notes, tasks and reasons are masked (by the session's worker, before the log):
//     TestNotesTasksAndReasonsAreMaskedBeforeTheLog.
//   - A driver's click reaches only what they saw (the console draws lists and calendars; a click on an open popup only
//     closes it): TestAClickNeverPassesThroughAPopup.
//   - What a driver types or uploads stays theirs (withheld facts, then masking):
//     TestAPersonSignsInWithACodeThatTheAgentNeverSees, TestACodeFromATakeoverIsMaskedInEveryForm,
//     TestRulesStillApplyToADriver, TestAPersonDrivesThroughATeamsConsole.
//   - Real values reach only those who may answer, and no file (the browser checks the reviewer against the rule, and
//     encrypts its reply): TestATeamDecidesOnRealValues, TestRealValuesAreInNoFileOfALaptop,
//     TestTheClientsFormHasRealValuesAndItsResultsDoNot.
//   - What was approved is what happens, once (binding, joining repeats, fencing): TestAChangeWhileHeldVoidsTheApproval,
//     TestRepeatsRacingAnApprovalActOnce, TestAFrozenWorkerIsFencedAndItsActionIsUnknown.
//   - A grant covers one payee (a repeat must have the same real values): TestATeamSeesWhatChangedAndWhoAllowedIt,
//     TestAClicksGrantCoversOnePayeeAndEndsWithItsURL.
//   - No service can forge another's events (NATS permissions and signatures): TestForgedAndCopiedEventsHaveNoEffect.
//   - A label cannot hide a request (writes pause until decided): TestMoneyIsHeldAtTheRequestWhateverSendsIt,
//     TestOnePaymentIsOnePrompt.
//   - An entered value stays on its site (it is looked for in every request): TestAValueInAFormForAnotherSiteAsksOnce,
//     TestAValueIsStoppedHoweverAScriptSendsIt, TestAValueThatTheAgentWritesOutIsHeldToo.
//   - An encoding cannot hide a write (a body is read, or it is not harmless): TestABodyIsReadWhateverItsForm,
//     TestABodyThatCannotBeReadIsNeverHarmless.
//   - A held request never escapes (the proxy's tunnels close before Chromium is let go, and die with the process):
//     TestNoHeldRequestEscapesWhenThingsEnd.
//   - WebSocket messages pass the gate (they have a proxy of their own, which ends their TLS and checks the site's
//     certificate): TestAMessageWaitsInOrderWhileHeartbeatsGoOn, TestAWorkersMessageIsJudgedToo,
//     TestAWebSocketToASiteWithABadCertificateFails.
//   - No write arrives twice (the proxy refuses Chromium's resends): TestNoWriteArrivesTwiceWhenItsConnectionIsLost.
//   - Service workers pass the gate (their requests are paused like a page's): TestAWriteThroughAServiceWorkerIsHeld,
//     TestAServiceWorkerTakesNoNavigationRoundTheRules.
//   - A page has no other way to send (tunnels carry only HTTPS; WebRTC, WebTransport and speculation rules reach
//     nothing): TestNoOtherChannelCarriesAnything, TestAPageCannotFetchAheadUnseen.
//   - Origin lists bind all traffic (a proxy for each session; Chromium resolves no names):
//     TestWithOneOriginAllowedAnotherReceivesNothing, TestWebRTCSendsNoPacket.
//   - A private address needs a person, in any spelling (the proxy checks every address and dials the one it checked):
//     TestPrivateAddressesAskAndOtherSchemesAreRefusedByDefault, TestOtherPagesCanOnlyLinkToAnOpenedAddress; rebinding
//     in package egress.
//   - Revoking an answer closes its private address: TestRevokingAnAnswerClosesItsAddressInLiveSessions.
//   - A page never reaches our own ports (no setting admits them): TestAPageNeverReachesOurOwnBus.
//   - Tabs show only HTTP and HTTPS (other schemes are stopped or blanked): TestAPageCannotTakeATabToAnotherScheme.
//   - Files go neither out nor in unasked (upload folders; downloads denied, or gated and limited):
//     TestUploadsComeOnlyFromTheConfiguredFolders, TestDownloadsAreDeniedAndReported,
//     TestADownloadPassesTheGateAndItsLimits.
//   - A download is read masked, within limits (its own reader of workbooks; PDFium as WebAssembly with no files):
//     TestADownloadIsReadMasked, TestADownloadedPDFIsReadMaskedAndPaged; TestWhatCannotBeReadIsRefusedWithItsCause in
//     package document.
//   - An HTTP login goes only to the origin that asked (the gate; once for each request; never to a proxy):
//     TestHTTPAuthenticationFromTheVault, TestAProxysChallengeAndAnotherSitesValueGetNoLogin,
//     TestAPersonAnswersHTTPAuthentication.
//   - A private certificate holds only for its names and dates (the proxy checks it, not Chromium):
//     TestOnlyTheOperatorsCertificatesAreTrustedAndOnlyForTheirNamesAndDates.
//   - An artifact is its caller's alone (bare names, exclusive creation, no links):
//     TestASavedPictureIsPrivateAndNeverOverwritten.
//   - Diagnostics hold no credential (masking by name and by value; a takeover is left out):
//     TestTokensInHeadersURLsAndBodiesReachNoOutput, TestAVaultSecretReachesNoDiagnosticAndNoArtifact,
//     TestATakeoverReachesNoDiagnosticAndNoArtifact.
//   - What a page shows in passing is masked too (a toast by the rules of the outline; no browser message for a masked
//     field): TestAToastBetweenTwoCallsLeavesATrace, TestASubmitThatTheBrowserRefusesFails.
//   - A page's own tool is trusted in nothing (it is judged as a click, its traffic as any other, and its words are
//     masked): TestAPagesToolsAreUntrustedAndPassTheGate.
//   - A video shows no more than a screenshot (masked frames, and none in a takeover):
//     TestAVideoIsMaskedAndLeavesOutTakeovers.
//   - Secrets reach no result and no file (masking; encrypted arguments): TestATypedPasswordAndCardAreStoredNowhere.
//   - No read tells the agent a masked value (every answer is made from the masked page):
//     TestNoSequenceOfReadsTellsMaskedValuesApart, TestASplitValueIsMaskedAndATableOfNumbersIsNot,
//     TestATokenThatAPagePresentsIsMaskedAndCanBeTyped.
//   - A vault secret is typed only on its origin, and never shown (the frame's own origin; masking; age):
//     TestASecretIsTypedOnlyInAFrameOfItsOrigin, TestASecretIsFoundInNoOutputAndNoFile.
//   - Only signed code runs, and a plugin's fault stops one action (Ed25519; WebAssembly with limits on time and
//     memory): TestAPluginThatDoesNotVerifyStopsTheStart, TestAPluginsFaultBlocksOneActionAndTheServiceLivesOn.
//   - No plugin or pack loosens the rules (they judge last; on_state changes a copy):
//     TestOnStateChangesWhatTheAgentSeesAndNotWhatRulesSee, TestAPackOnlyTightensAndItsPluginsKeepToItsDomains.
//   - A name in a pack never becomes a path (it is read in memory): TestABadPackGetsNowhere.
//   - A change to the sealed log shows (a Merkle tree and signed checkpoints): TestAnyTamperingWithSealedEventsIsCaught.
//   - A replaced key no longer counts (NATS refuses its login; its signatures count only up to its retirement):
//     TestAReplacedKeyCountsOnlyForThePastAndNoLongerLogsIn.
//   - What reached a site is in the log (write-ahead): TestWhatArrivedIsInTheLogHoweverTheServerIsKilled.
//   - Over HTTP, a caller has only its own sessions (tokens or OpenID Connect; checks of Host and Origin):
//     TestOverHTTPEachCallerHasOnlyWhatIsItsOwn; TestOnlyKnownHostsAndTheirOwnPagesGetIn in package auth.
//   - Another user of the machine cannot call serve (a private token, made on first start):
//     TestServeNeedsItsTokenAndKnowsALocalClient.
//   - Sessions share nothing (one in-memory context each): TestSessionsOnOneConnectionShareNothing.
//   - A debugger is on the record, and its URL is not (no URL until the log has cdp.opened; a new one for each browser):
//     TestOverAnExternalBusADebuggerGetsNoURLWithoutTheLog, TestADebuggersSessionIsAuditedAndItsURLIsStoredNowhere,
//     TestADebuggersURLDiesWithItsBrowser.
//   - A debugger's pages stay behind the guard (the bridge sets every context's proxy): TestWithChromium in package
//     bridge.
//   - Chromium is confined and does not linger (sandbox, no root, no debugging port, a watcher):
//     TestNoChromiumOrProfileOutlivesTheServer.
package e2e
