// Checks that a press of ours reaches the element that it was aimed at, from the button going down to its coming up.

/**
 * The press that we are about to send. Its state is "waiting", then "landed" or "missed". If the element then moves
 * away before the release, it is "slipped", and the next press is "resuming": the page sees only its release.
 * @type {{el: Element, parent: Node | null, state: string, stray: string, drags: boolean} | null}
 */
let expectedPress = null;

const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick", "auxclick", "contextmenu"];

/** Whether an event is for el. The page can change under the pointer, so the event's own target counts. @param {Element} el @param {MouseEvent} event */
function isEventFor(el, event) {
  let hit = /** @type {Element} */ (event.composedPath()[0]);
  if (!(hit instanceof Element)) return false;
  if (closedRoots.has(hit)) hit = elementAt(event.clientX, event.clientY) ?? hit;
  return reaches(el, hit) || (el.getAttribute("role") === "combobox" && reaches(el.parentElement ?? el, hit));
}

/** Whether el is still where it was in the tree, and shown, and yet no longer under the pointer. @param {Element} el @param {Node | null} parent @param {MouseEvent} event */
function hasSlipped(el, parent, event) {
  const under = (/** @type {DOMRect} */ box) => event.clientX >= box.left && event.clientX <= box.right && event.clientY >= box.top && event.clientY <= box.bottom;
  return el.parentNode === parent && el.checkVisibility(SHOWN) && !isDisabled(el) && !isEventFor(el, event) && !clickBoxes(el).some(under);
}

/** Swallows a press that would land on another element, and a release that would. @param {Event} event */
function guardPress(event) {
  const press = expectedPress;
  if (!press || !event.isTrusted || !(event instanceof MouseEvent)) return;
  if (press.state === "waiting") {
    press.state = isEventFor(press.el, event) ? "landed" : "missed";
    const hit = press.state === "missed" && elementAt(event.clientX, event.clientY);
    if (hit) press.stray = describeBlocker(hit).text;
  } else if (event.type === "pointerup" && event.button === 0 && !press.drags && press.state !== "missed") {
    const resumed = press.state === "resuming";
    press.state = (resumed ? !isEventFor(press.el, event) : hasSlipped(press.el, press.parent, event)) ? "slipped" : "released";
    if (press.state === "released") press.drags = true; // the rest of a double click is the page's affair
  }
  if (press.state === "landed" || press.state === "released") return watchAfterClick();
  // Cancelling pointerdown would cost the page its mouseup.
  if (press.state !== "resuming" || event.type !== "pointerdown") event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {Element} el @param {string} how "click", "resume" or "drag" */
function expectPress(el, how) {
  expectedPress = { el, parent: el.parentNode, state: how === "resume" ? "resuming" : "waiting", stray: "", drags: how === "drag" };
  // Added each time, because document.open() removes every listener.
  for (const type of PRESS_EVENTS) addEventListener(type, guardPress, true);
}

/** aimInView and, if that finds a point, expectPress. @param {Element} el @param {Offset | null} offset @param {string} how */
function aimToPress(el, offset, how) {
  const aim = aimInView(el, offset);
  if (aim.x !== undefined) expectPress(el, how);
  return aim;
}

function pressOutcome() {
  const { state, stray } = expectedPress ?? { state: "waiting", stray: "" };
  expectedPress = null;
  return { state, stray };
}
