// Ends the first read of a very long page early, since the agent gets only the page's first part anyway.

/** How many elements a skim reads. */
const SKIM_ELEMENTS = 5000;
/** So many characters of text count as one element. */
const SKIM_CHARS = 40;

/** What the current read may still take before it ends early, whether it has, and the last element that it cannot leave out. */
const skim = { left: Infinity, ended: false, lastNeeded: /** @type {Element | undefined} */ (undefined) };
let restProbed = false;

/** Whether a skim ends before an element. @param {Element} el @param {Place} place */
function endsSkim(el, place) {
  if (skim.left-- > 0 || place.inControl || place.inClickable) return false;
  skim.ended = el.getRootNode() === document && !needsRest(el);
  skim.left = SKIM_ELEMENTS;
  if (skim.ended && !restProbed) probeRest(el);
  return skim.ended;
}

/** Has the host look for closed shadow roots from el on. If it finds one, it reads again. @param {Element} el */
function probeRest(el) {
  const all = [...document.querySelectorAll("*")];
  reading.unprobed = reading.unprobed.concat(all.slice(all.indexOf(el)).filter((other) => SHADOW_HOSTS.test(other.localName)));
  restProbed = true;
}

/** Whether the page's first part may depend on an element or what follows it. @param {Element} el */
function needsRest(el) {
  const isUnread = (/** @type {Element | null} */ other) => other !== null && (other === el || Boolean(el.compareDocumentPosition(other) & Node.DOCUMENT_POSITION_FOLLOWING));
  // An outline leads with these, and what lies over the middle of the window may be a dialog with no role.
  const leading = [...document.querySelectorAll(`main,[role=main],${DIALOG}`)].filter((other) => other.checkVisibility());
  const middle = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  skim.lastNeeded ??= [...document.querySelectorAll("*")].findLast(mayHoldPassword) ?? document.documentElement;
  return [...leading, document.querySelector("h1"), middle, skim.lastNeeded].some(isUnread) || closest(el.parentElement, needsAllRows) !== null;
}

/** A password is masked wherever the page repeats it, and only a read can tell whether a frame or a component has one. @param {Element} el */
function mayHoldPassword(el) {
  return shadowOf(el) !== null || /-|^i?frame$/.test(el.localName) || (el.localName === "input" && isPassword(el));
}

/** Whether el is a grid whose rows are put in order, or followed by a note on those that it does not draw. @param {Element} el */
function needsAllRows(el) {
  const grid = gridOf(el);
  return grid !== null && (!grid.inOrder || grid.undrawn !== "");
}
