// Remembers the messages that a page shows for a moment, so that one which comes and goes between two reads is not lost.

const MAX_TOAST_TEXT = 400;
const MAX_TOASTS = 8;
const MAX_CHANGED = 40;
/** When to look after a change: once it has been drawn, and once it has faded in. */
const GLIMPSE_MS = [120, 400];
const LIVE = "[role=alert],[role=status],[aria-live=polite],[aria-live=assertive],output,[popover]," +
  "[class*=toast i],[class*=snack i],[class*=flash i],[class*=notif i],[class*=notice i],[class*=alert i],[id*=toast i],[id*=snack i],[id*=flash i]";
/** What a person opens or edits, which is no message. */
const OPERATED = "[role=tooltip],[role=menu],[role=listbox],[role=dialog],[contenteditable],input,textarea,select";

/** The elements that have changed, each with the number of glimpses that it has had. @type {Map<Element, number>} */
const changedLately = new Map();
/** @type {{el: Element, text: string, at: number}[]} */
let toasts = [];
let glimpseDue = false;

/** @param {Node | null} node */
function noteChanged(node) {
  const el = node instanceof Element ? node : node?.parentElement;
  if (!el) return;
  changedLately.delete(el);
  changedLately.set(el, 0);
  if (changedLately.size > MAX_CHANGED) changedLately.delete(/** @type {Element} */ (changedLately.keys().next().value));
  if (!glimpseDue) setTimeout(glimpse, GLIMPSE_MS[0]);
  glimpseDue = true;
}

/** The message that a changed element is, holds or is part of. @param {Element} changed @returns {Element | null} */
function toastAt(changed) {
  const short = (/** @type {Element} */ el) => el.getElementsByTagName("*").length < 40 && squeeze(el.textContent).length <= MAX_TOAST_TEXT;
  if (!changed.isConnected || !short(changed) || changed.closest(`${OPERATED},[role=timer],[role=progressbar]`)) return null;
  let outermost = changed;
  for (let el = /** @type {Element | null} */ (changed); el && el !== document.body && short(el); el = flatParent(el)) {
    if (el.matches(LIVE) || isFixed(el)) return el;
    outermost = el;
  }
  return changed.querySelector(LIVE) ?? (flatParent(outermost)?.matches(LIVE) ? outermost : null);
}

/** The words that a person can see of an element now. @param {Element} el */
function toastText(el) {
  Object.assign(extracting, { text: MAX_TEXT, visits: 2000 });
  backdrops.clear();
  const text = el.isConnected && !el.querySelector(OPERATED) ? seenText(el) : "";
  extracting.showing.clear();
  return text && text.length <= 2 * MAX_TOAST_TEXT ? text : "";
}

function glimpse() {
  const found = new Set([...changedLately.keys()].flatMap((el) => toastAt(el) ?? []));
  for (const [el, glimpses] of changedLately) {
    if (glimpses + 1 < GLIMPSE_MS.length) changedLately.set(el, glimpses + 1);
    else changedLately.delete(el);
  }
  glimpseDue = false;
  if (changedLately.size > 0) {
    setTimeout(glimpse, GLIMPSE_MS[1] - GLIMPSE_MS[0]);
    glimpseDue = true;
  }
  for (const el of found) {
    const text = toastText(el);
    // Word of work in progress is no news once it has gone.
    if (!/\p{L}{2}/u.test(text) || /^loading\b|^[^.]{0,30}(…|\.\.\.)$/i.test(text)) continue;
    const repeats = (/** @type {{el: Element, text: string}} */ old) => (encloses(old.el, el) || encloses(el, old.el)) && old.text.replace(/\d+/g, "") === text.replace(/\d+/g, "");
    toasts = [...toasts.filter((old) => !repeats(old)), { el, text, at: toasts.find(repeats)?.at ?? performance.now() }].slice(-MAX_TOASTS);
  }
}

/** See reader.Toast: those that no longer show. */
function takeToasts() {
  const gone = toasts.filter(({ el, text }) => !toastText(el).replace(/\d+/g, "").includes(text.replace(/\d+/g, "")));
  toasts = toasts.filter((toast) => !gone.includes(toast));
  return gone.map(({ text, at }) => ({ text, age: Math.round(performance.now() - at) }));
}
