// The values of CSS counters, which Chromium does not tell.

/** Counters are followed through this many elements of a document, and are unknown after them. */
const MAX_COUNTED = 10000;

/** @typedef {Map<string, {value: number, scope: Element | null}[]>} Counters each name's nested counters, the innermost last */

/** The words of the pseudo-elements that show a counter, kept only until the page can next run. @type {Map<Element, Record<string, ContentStrings>> | null} */
let countedContent = null;
/** It grows whenever a counter is asked for, so a caller can tell that a name depends on other elements. */
let countersAsked = 0;

/** The strings of a pseudo-element with its counters filled in. @param {Element} el @param {string} pseudo @returns {ContentStrings | undefined} */
function countedStrings(el, pseudo) {
  countersAsked++;
  if (!countedContent) {
    countedContent = countDocument();
    queueMicrotask(() => { countedContent = null; });
  }
  return countedContent.get(el)?.[pseudo];
}

function countDocument() {
  /** @type {Map<Element, Record<string, ContentStrings>>} */
  const found = new Map();
  /** @type {Counters} */
  const counters = new Map();
  let left = MAX_COUNTED;
  /** @param {Element} el @param {string} pseudo */
  const countPseudo = (el, pseudo) => {
    const style = getComputedStyle(el, pseudo);
    if (left < 0 || style.content === "none" || style.display === "none") return;
    updateCounters(counters, style, el, el);
    const strings = contentStrings(style.content, (call) => counterText(counters, call));
    found.set(el, { ...found.get(el), [pseudo]: strings });
  };
  /** @param {Element} el @param {Element | null} parent */
  const count = (el, parent) => {
    if (--left < 0) return;
    const style = getComputedStyle(el);
    if (style.display === "none") return;
    if (style.display !== "contents") updateCounters(counters, style, el, parent);
    const generates = mayHaveGeneratedText(el);
    if (generates) countPseudo(el, "::before");
    for (const child of flatChildren(el)) if (child instanceof Element) count(child, el);
    if (generates) countPseudo(el, "::after");
    for (const nested of counters.values()) while (nested.at(-1)?.scope === el) nested.pop();
  };
  count(document.documentElement, null);
  return found;
}

/** @param {Counters} counters @param {CSSStyleDeclaration} style @param {Element} el @param {Element | null} parent */
function updateCounters(counters, style, el, parent) {
  for (const [kind, list] of [["reset", style.counterReset], ["add", style.counterIncrement], ["set", style.counterSet]]) {
    if (list === "none") continue;
    for (const [, name, number] of list.matchAll(/(\S+) (-?\d+)/g)) {
      const nested = counters.get(name) ?? [];
      counters.set(name, nested);
      if (kind === "reset" && nested.at(-1)?.scope === parent) nested.pop();
      // Later siblings get a new counter only if they do not inherit one of its name.
      if (kind === "reset" || nested.length === 0) nested.push({ value: 0, scope: nested.length > 0 ? el : parent });
      const counter = nested[nested.length - 1];
      counter.value = Number(number) + (kind === "add" ? counter.value : 0);
    }
  }
}

/** What a call of counter() or counters() shows; "" if that is not in digits, or is a list's own count. @param {Counters} counters @param {string} call */
function counterText(counters, call) {
  const [, name, separator, padded] = /^counters?\(([\w-]+)(?:, "(.*)")?(, decimal-leading-zero)?\)$/.exec(call) ?? [];
  if (!name || name === "list-item") return "";
  const numbers = (counters.get(name) ?? []).map(({ value }) => String(value).padStart(padded ? 2 : 1, "0"));
  return separator === undefined ? numbers.at(-1) ?? "" : numbers.join(unescapeCSS(separator));
}
