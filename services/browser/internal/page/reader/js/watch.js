// Knows what has changed since the last read, so that a read costs what the change costs.
//
// Mutation records find edits to the tree. They miss live form values and what
// CSS shows or hides elsewhere, so a sweep asks each element about those.

/**
 * @typedef {object} Entry what the last read knew of an element
 * @property {Element} el
 * @property {number} n its number in this document
 * @property {Entry | null} parent
 * @property {boolean} shown
 * @property {boolean} sent the host holds its node, and n alone can stand for it
 * @property {boolean} dirty it or something inside it has changed
 * @property {boolean} deep nothing inside it can be reused
 * @property {boolean} control
 * @property {boolean} spaced it is a box within a line, and so a word of its own
 * @property {boolean} probed the debugger has been asked for its closed shadow root
 * @property {(() => string) | null} probe what else to compare in a sweep
 * @property {string} last the probe's last answer
 */

/** @type {Map<Element, Entry>} */
const entries = new Map();
/** @type {Map<number, Entry>} */
const numbered = new Map();
/** Every shadow root met so far. @type {Set<ShadowRoot>} */
const shadowRoots = new Set();
let lastNumber = 0;
let mutationCount = 0;
let styleSignature = "";
let restyled = false;
/** @type {(() => void) | null} */
let onMutation = null;

const SHOWN = { opacityProperty: true, visibilityProperty: true };
const OBSERVED = { subtree: true, childList: true, characterData: true, attributes: true, attributeOldValue: true };
const observer = new MutationObserver(noteMutations);
observer.observe(document, OBSERVED);

/** @param {Element} el @returns {Entry} */
function entryOf(el) {
  let entry = entries.get(el);
  if (!entry) {
    entry = { el, n: ++lastNumber, parent: null, shown: false, sent: false, dirty: true, deep: true, control: false, spaced: false, probed: false, probe: null, last: "" };
    entries.set(el, entry);
    numbered.set(entry.n, entry);
  }
  return entry;
}

/** @param {ShadowRoot} root */
function watchShadow(root) {
  if (shadowRoots.has(root)) return;
  shadowRoots.add(root);
  observer.observe(root, OBSERVED);
  watchAttempts(root);
}

/** Has the next read look at a node again, and with deep at all inside it. @param {Node} node @param {boolean} deep */
function touch(node, deep) {
  let entry;
  for (let at = /** @type {Node | null} */ (node); at && !entry?.parent; at = at instanceof ShadowRoot ? at.host : at.parentNode) {
    const known = at instanceof Element ? entries.get(at) : undefined;
    if (!known) continue;
    entry = known;
    entry.dirty = true;
    entry.deep ||= deep && at === node;
  }
  for (let up = entry?.parent; up; up = up.parent) up.dirty = true;
}

/** @param {MutationRecord[]} records */
function noteMutations(records) {
  const before = mutationCount;
  for (const { type, target, attributeName, oldValue, addedNodes } of records) {
    if (type === "attributes") {
      if (/** @type {Element} */ (target).getAttribute(attributeName ?? "") === oldValue) continue;
      if (attributeName === "type" && oldValue === "password") passwordFields.add(target);
      if (attributeName === "style") noteRestyling(target);
    }
    mutationCount++;
    if (target instanceof HTMLStyleElement || target.parentNode instanceof HTMLStyleElement) restyled = true;
    // A host's children are slotted somewhere inside its shadow tree.
    const host = type === "characterData" || attributeName === "slot" ? target.parentNode : target;
    if (host instanceof Element && shadowOf(host)) touch(host, true);
    touch(target, type === "attributes");
    for (const node of addedNodes) if (node instanceof Element && entries.has(node)) touch(node, true);
  }
  if (mutationCount !== before) {
    for (const { type, target, addedNodes } of records.slice(-MAX_CHANGED)) noteChanged(type === "childList" ? addedNodes[addedNodes.length - 1] ?? null : target);
  }
  if (mutationCount !== before) onMutation?.();
}

/** Finds what mutation records miss. @returns {number[]} the numbers of the elements that have left the document */
function sweep() {
  noteMutations(observer.takeRecords());
  backdrops.clear();
  for (const root of shadowRoots) if (!root.isConnected) shadowRoots.delete(root);
  const signature = [innerWidth, innerHeight, ...[document, ...shadowRoots].flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets].map(ruleCount))].join();
  restyled ||= signature !== styleSignature;
  styleSignature = signature;

  const gone = [];
  for (const entry of entries.values()) {
    const { el, probe } = entry;
    const shown = el.checkVisibility(SHOWN);
    if (!shown && !el.isConnected) {
      entries.delete(el);
      numbered.delete(entry.n);
      gone.push(entry.n);
      continue;
    }
    const now = probe ? probe() : "";
    if (shown !== entry.shown || now !== entry.last) touch(el, true);
    entry.shown = shown;
    entry.last = now;
  }
  return gone;
}

/** All that decides how the page looks and that a sweep is too quick to compare; "" while it is in motion. */
function takeWitness() {
  if (document.getAnimations().some((animation) => animation.playState === "running")) return "";
  const rules = [document, ...shadowRoots].flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]).map((sheet) => {
    try {
      return [...sheet.cssRules].map((rule) => rule.cssText).join("");
    } catch {
      return sheet.href; // another origin's, which the page cannot edit either
    }
  });
  const { scrollWidth, scrollHeight } = document.documentElement;
  const pointedAt = [focused(), ...document.querySelectorAll(":hover,:target,:popover-open")].map((el) => el && entries.get(el)?.n);
  return [mutationCount, scrollX, scrollY, scrollWidth, scrollHeight, pointedAt, rules].join();
}

/** @param {CSSStyleSheet} sheet */
function ruleCount(sheet) {
  if (sheet.disabled) return "off";
  return sheet.href ?? sheet.cssRules.length; // a linked sheet's rules may be out of bounds
}

/** Resolves at the next mutation, or after ms. @param {number} ms @returns {Promise<void>} */
function nextMutation(ms) {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const earlier = onMutation;
    onMutation = () => {
      onMutation = null;
      earlier?.();
      clearTimeout(timer);
      resolve();
    };
  });
}

/** Resolves after the tasks that are already due. @returns {Promise<void>} */
function nextTask() {
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.addEventListener("message", () => resolve(channel.port1.close()));
    channel.port1.start();
    channel.port2.postMessage(0);
  });
}

/** Resolves after the next frame's callbacks. A frame that is out of sight gets none, hence the timer. @returns {Promise<void>} */
function nextFrame() {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, 100);
    requestAnimationFrame(() => {
      clearTimeout(timer);
      resolve(nextTask());
    });
  });
}

const MAX_BUSY_FRAMES = 10;

/** The mutations up to the end of a click's handlers, and whether a frame has come since. @type {{mutations: number | null, framed: boolean} | null} */
let afterClick = null;

/** Is told of each event of a click, before the page is. */
function watchAfterClick() {
  afterClick = { mutations: null, framed: false };
  /** @param {boolean} framed */
  const note = (framed) => {
    afterClick &&= { mutations: afterClick.mutations ?? mutationCount, framed: afterClick.framed || framed };
  };
  setTimeout(() => note(false));
  requestAnimationFrame(() => note(true));
}

/**
 * Resolves once a frame has passed with no mutation and nothing is fading or sliding, or the page proves restless.
 * @param {boolean} justClicked nothing has happened since a click, so a frame that came before this call counts
 */
async function quiet(justClicked) {
  const start = performance.now();
  justRestyled.clear();
  let early = justClicked && afterClick?.framed ? afterClick.mutations : null;
  for (let busy = 0; busy < MAX_BUSY_FRAMES; ) {
    const before = early ?? mutationCount;
    await (early === null ? nextFrame() : nextTask());
    early = null;
    if (performance.now() - start < MAX_ANIMATION_MS && isTextMoving()) continue;
    if (mutationCount === before) return;
    busy++;
  }
}
