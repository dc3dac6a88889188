// What the host calls. Arguments arrive as data, and results leave as JSON.

let epoch = 0;
/** What takeWitness said at the last capture ahead, or "" if the page has changed since. */
let witness = "";

/** @param {number} n @returns {Element} */
function element(n) {
  const el = numbered.get(n)?.el;
  if (!el?.isConnected) throw new Error("dragonhead:gone");
  return el;
}

/** Makes sure that the next read has a node for el. @param {Element} el */
function pin(el) {
  const entry = entryOf(el);
  if (!entry.sent && !pinned.has(el)) touch(el, true);
  pinned.add(el);
  return entry.n;
}

/** What the host has yet to follow up, by serial number. Only the last few are kept. @type {Map<number, any>} */
const kept = new Map();
let lastSerial = 0;

/** Keeps a value for the host's next call, and returns its serial number. @param {unknown} value */
function keep(value) {
  kept.set(++lastSerial, value);
  kept.delete(lastSerial - 8);
  return lastSerial;
}

/** @param {number} serial */
function takeKept(serial) {
  const value = kept.get(serial);
  if (!kept.delete(serial)) throw new Error("dragonhead:gone");
  return value;
}

/** Every match in the document and its shadow roots. @param {string} css @returns {Element[]} */
function selectAll(css) {
  return [document, ...shadowRoots].flatMap((root) => [...root.querySelectorAll(css)]);
}

/** The calls that return JSON. @type {Record<string, (...args: any[]) => unknown>} */
const calls = {
  /** @param {number} known the epoch of the last read that the host applied @param {string} depth see reader.depth */
  read(known, depth) {
    const gone = sweep();
    const clean = entries.get(document.documentElement)?.dirty === false;
    const vouched = depth === "confirm" && clean && witness !== "" && witness === takeWitness();
    // After a partial tree, any change starts afresh.
    const whole = (depth !== "changes" && !vouched) || restyled || known !== epoch || skim.ended || (reading.partial && !clean);
    if (depth === "ahead") witness = takeWitness();
    else if (whole || !clean) witness = "";
    restyled = false;
    Object.assign(reading, { elements: MAX_ELEMENTS, text: MAX_TEXT, until: performance.now() + MAX_READ_MS, partial: reading.partial && !whole, controls: 0, unprobed: [] });
    Object.assign(skim, { left: depth === "skim" ? SKIM_ELEMENTS : Infinity, ended: false, lastNeeded: undefined });
    const numbersBefore = lastNumber;
    /** @type {Child[]} */
    const tree = [];
    if (document.documentElement) walk(document.documentElement, topPlace(whole), tree);
    return {
      epoch: ++epoch, whole, tree: toWire(tree), gone, url: location.href, title: document.title, partial: reading.partial, skimmed: skim.ended,
      grew: lastNumber > numbersBefore, hosts: reading.unprobed.length, copied: takeCopied(),
      dialogs: unmarkedDialogs(), refusal: takeRefusal(), toasts: takeToasts(),
    };
  },
  quiet,
  nextFrame,
  nextMutation,
  /** @param {string} css */
  select(css) {
    if (canonicalSelector(css) === null) return { invalid: true };
    const all = selectSeen(css);
    const shown = all.filter((el) => el.checkVisibility({ visibilityProperty: true }));
    const found = (shown.length > 0 ? shown : all).slice(0, 10).map(entryOf);
    return { count: (shown.length > 0 ? shown : all).length, found: found.map(({ n }) => n), loose: found.some(({ el, control }) => !control && !pinned.has(el)) };
  },
  /** @param {number[]} numbers */
  pin: (numbers) => numbers.map((n) => pin(element(n))),
  focused() {
    return entryOf(editorAround(focused())?.root ?? focused() ?? document.documentElement).n;
  },
  /** Boxes and attributes, for the JSON state and for marks. @param {number[]} numbers @param {boolean} withAttributes */
  details(numbers, withAttributes) {
    return numbers.map((n) => {
      const el = numbered.get(n)?.el;
      if (!el) return { box: [0, 0, 0, 0] };
      const box = [el, ...labelsOf(el)].map((source) => source.getBoundingClientRect()).find((b) => b.width > 1) ?? el.getBoundingClientRect();
      return {
        box: [box.x, box.y, box.width, box.height],
        label: withAttributes ? legacyLabel(el).slice(0, 2000) : undefined,
        attributes: withAttributes ? Object.fromEntries([...el.attributes].slice(0, 50).map(({ name, value }) => [name, attributeText(el, name, value).slice(0, 2000)])) : undefined,
      };
    });
  },
  /** @param {number} x @param {number} y */
  at(x, y) {
    const hit = elementAt(x, y);
    if (!hit) return { n: entryOf(document.documentElement).n };
    const el = hit instanceof HTMLIFrameElement ? hit : closest(hit, (at) => Boolean(entries.get(at)?.control) && !at.matches("html,body")) ?? hit;
    const { left, top } = el.getBoundingClientRect();
    return { n: entryOf(el).n, offset: { x: x - left, y: y - top } };
  },
  /** @param {number} n */
  conceal(n) {
    const el = element(n);
    const value = valueOf(el);
    if (value) concealed.set(el, value);
    touch(el, true);
  },
  root: () => entryOf(document.documentElement).n,
  pressOutcome, currentPicker,
  pressSoFar: () => ({ state: expectedPress?.state, stray: expectedPress?.stray }),
  /** @param {number} ms */
  pause: (ms) => new Promise((resolve) => { setTimeout(resolve, ms); }),
  selected,
  forgetAsked, afterEntry, lastState, nextBox,
  /** @param {number} n @param {string} name @param {unknown[]} args */
  onElement: (n, name, ...args) => elementCalls[name](element(n), ...args),
};

/** The calls whose first argument is an element; see reader.Element.call. @type {Record<string, (el: any, ...args: any[]) => unknown>} */
const elementCalls = {
  aimAt, aimInView, aimThrough, aimToPress, expectPress, frameOrigin, pointOf, revealPoint, scrollRegion, findText, selectText, offerPaste,
  /** Whether one of two elements is the other or inside it. @param {Element} el @param {number} n */
  overlaps: (el, n) => encloses(el, element(n)) || (encloses(element(n), el) && Boolean(numbered.get(n)?.control)),
  hasFocus, takeFocus, dropFocus, placeCaret, pickValue, describeOptions, chooseOptions, enterSecret, setFiles, beginRow, commitValue, remember, editorsToAsk, askEditor, orItsEditor, wholeText,
  factsByReach, computedStyles,
  hasPopup, applyPick, focusMultiple,
};

/** The script's value: the host holds it by reference, and the page's globals gain nothing. */
const api = {
  /** @param {string} name @param {string} args a JSON array */
  async call(name, args) {
    return JSON.stringify((await calls[name](...JSON.parse(args))) ?? null);
  },
  element,
  /** For the input that opened a chooser, which has no number if it was never in the document. */
  setFiles, describeChooser,
  document: () => document,
  /** The elements that the last read could not tell from hosts of closed shadow roots. */
  hosts: () => reading.unprobed,
  /** Takes a closed shadow root, or an element with a click listener, from the debugger. @param {Node} node */
  adopt(node) {
    if (node.ownerDocument !== document) return false;
    if (node instanceof ShadowRoot) closedRoots.set(node.host, node);
    else if (node instanceof Element) listening.add(node);
    const el = node instanceof ShadowRoot ? node.host : node;
    const changes = el instanceof Element && (node !== el || (mayBeClickable(el) && !CONTROL_ROLES.has(roleOf(el)) && (isCompact(el) || holdsItems(el))));
    if (changes) touch(el, true);
    return changes;
  },
};
