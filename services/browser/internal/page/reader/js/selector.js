// Matches the agent's selectors against attributes as the agent sees them, so that a match says nothing about a masked value.
//
// Chromium does the matching. Each test of an attribute is only corrected, for the elements whose masked value would give another answer.

const CSS_NAME = String.raw`(?:[\w\-\u0080-\uffff]|\\[0-9a-f]{1,6} ?|\\[^])+`;
/** In a selector as Chromium writes it: an escape, a test of an attribute, an id or a class, or something that no such selector has. */
const SELECTOR_PARTS = new RegExp(String.raw`\\[^]|\[(\*?\|)?(${CSS_NAME})(?:([~|^$*]?=)"((?:[^"\\]|\\[^])*)"(?: ([is]))?)?\]|([#.])(${CSS_NAME})|(["'[\]/]|:(?:host|host-context|slotted|-webkit-any)\()`, "gi");

/** Each selector of the running call, as it is matched in each root. @type {Map<string, Map<Node, string>>} */
const rewritten = new Map();

/** A selector in Chromium's own spelling, which has no comments and quotes every value; null if it is not one that can be checked. @param {string} css */
function canonicalSelector(css) {
  try {
    document.createDocumentFragment().querySelector(css);
  } catch {
    return null;
  }
  const sheet = new CSSStyleSheet();
  const rule = /** @type {CSSStyleRule} */ (sheet.cssRules[sheet.insertRule(":not(*){}")]);
  rule.selectorText = css;
  const text = rule.selectorText;
  return [...text.matchAll(SELECTOR_PARTS)].some((part) => part[8]) ? null : text;
}

/** @param {string} text */
function unescapeCSS(text) {
  return text.replace(/\\(?:([0-9a-f]{1,6}) ?|([^]))/gi, (_, code, plain) => plain ?? String.fromCodePoint(parseInt(code, 16)));
}

/** @param {string} value @param {string} operator @param {string} wanted */
function passesTest(value, operator, wanted) {
  if (operator === "=") return value === wanted;
  if (operator === "|=") return value === wanted || value.startsWith(`${wanted}-`);
  if (operator === "~=") return wanted !== "" && value.split(/\s+/).includes(wanted);
  return wanted !== "" && (operator === "^=" ? value.startsWith(wanted) : operator === "$=" ? value.endsWith(wanted) : value.includes(wanted));
}

/** The forms in which the agent knows an attribute; null if it is not masked, or the host has yet to say. @param {Element} el @param {{localName: string, value: string}} attribute */
function seenForms(el, { localName, value }) {
  if (!value || (localName === "type" && el instanceof HTMLInputElement && value.toLowerCase() === el.type)) return null;
  const text = attributeText(el, localName, value);
  if (text !== value) return [text];
  const choice = el instanceof HTMLInputElement && !holdsTypedText(el);
  const { names, secret, hidden } = choice ? /** @type {Extracted} */ ({}) : describeValue(el, localName, text);
  const key = `${localName} ${names ? encodeURIComponent(JSON.stringify({ names, secret, hidden })) : ""} ${text}`;
  if (!masking.judged.has(key)) masking.unjudged.add(key);
  return masking.judged.get(key) ?? null;
}

/** An element's place among its siblings, from 1. @param {Element} el @param {Map<Element, number>} places those counted so far */
function placeOf(el, places) {
  const uncounted = [];
  let before = /** @type {Element | null} */ (el);
  for (; before && !places.has(before); before = Reflect.get(Element.prototype, "previousElementSibling", before)) uncounted.push(before);
  let place = (before && places.get(before)) ?? 0;
  for (const sibling of uncounted.reverse()) places.set(sibling, ++place);
  return place;
}

/**
 * A selector for some elements of one root, and no others. Neighbouring rows share a range, so that a long list costs no more than one row.
 * @param {(Element | null)[]} elements null is what stands above the root's children @param {Map<Element, number>} places @returns {string}
 */
function selectorOf(elements, places) {
  const byPlace = /** @type {Map<number, Element[]>} */ (new Map());
  for (const el of elements) {
    const place = el && placeOf(el, places);
    if (el && place && !byPlace.get(place)?.push(el)) byPlace.set(place, [el]);
  }
  /** The runs of places under the same parents, by the selector of those. @type {Map<string, [number, number][]>} */
  const runs = new Map();
  for (const [place, group] of [...byPlace].sort((a, b) => a[0] - b[0])) {
    const parents = group.map((el) => Reflect.get(Node.prototype, "parentElement", el));
    for (const above of [parents.includes(null) && ":not(*>*)", parents.some(Boolean) && `${selectorOf(parents, places)}>`]) {
      if (!above) continue;
      const known = runs.get(above) ?? [];
      const last = known.at(-1);
      if (last?.[1] === place - 1) last[1] = place;
      else known.push([place, place]);
      runs.set(above, known);
    }
  }
  const ways = [...runs].map(([above, ranges]) => `${above}:is(${ranges.map(([from, to]) => `:nth-child(n+${from}):nth-child(-n+${to})`)})`);
  return `:is(${ways})`;
}

/** @param {ParentNode} root @param {string} test @param {string} prefix @param {string} name @param {string} operator @param {string} wanted @param {boolean} anyCase */
function correctTest(root, test, prefix, name, operator, wanted, anyCase) {
  /** @param {string} text */
  const fold = (text) => (anyCase ? text.toLowerCase() : text);
  // A whole value, a word or a beginning with no bracket is in no placeholder, so only what really matches can match when masked.
  const candidates = /^[~^]?=$/.test(operator) && !wanted.includes("[") ? test : `[${prefix}${name}]`;
  const localName = unescapeCSS(name).toLowerCase();
  const [lost, gained] = /** @type {Element[][]} */ ([[], []]);
  for (const el of root.querySelectorAll(candidates)) {
    const plain = prefix ? null : Element.prototype.getAttribute.call(el, localName);
    const attributes = plain === null ? [...Reflect.get(Element.prototype, "attributes", el)].filter((attribute) => attribute.localName.toLowerCase() === localName) : [{ localName, value: plain }];
    const forms = attributes.map((attribute) => seenForms(el, attribute));
    if (forms.every((form) => form === null)) continue;
    const passes = forms.some((form, i) => (form ?? [attributes[i].value]).some((value) => passesTest(fold(value), operator, fold(wanted))));
    if (passes !== Element.prototype.matches.call(el, test)) (passes ? gained : lost).push(el);
  }
  const places = new Map();
  const kept = lost.length > 0 ? `${test}:not(${selectorOf(lost, places)})` : test;
  return gained.length > 0 ? `:is(${kept},${selectorOf(gained, places)})` : kept;
}

/** What to match in a root in place of a selector that canonicalSelector accepts. @param {string} css @param {Node} root */
function seenSelector(css, root) {
  const byRoot = rewritten.get(css) ?? new Map();
  rewritten.set(css, byRoot);
  if (!byRoot.has(root)) {
    const scope = /** @type {ParentNode} */ (root);
    byRoot.set(root, (canonicalSelector(css) ?? ":not(*)").replace(SELECTOR_PARTS, (test, prefix, name, operator, wanted, flag, sign, word) => {
      if (sign) return correctTest(scope, test, "", sign === "#" ? "id" : "class", sign === "#" ? "=" : "~=", unescapeCSS(word), document.compatMode === "BackCompat");
      return operator ? correctTest(scope, test, prefix ?? "", name, operator, unescapeCSS(wanted), flag === "i") : test;
    }));
  }
  return /** @type {string} */ (byRoot.get(root));
}

/** The matches of an agent's selector under one node. @param {Element | ShadowRoot | Document} scope @param {string} css */
function selectSeenIn(scope, css) {
  return [...scope.querySelectorAll(seenSelector(css, scope.getRootNode()))];
}

/** The same in the document and its shadow roots. @param {string} css */
function selectSeen(css) {
  return [document, ...shadowRoots].flatMap((root) => selectSeenIn(root, css));
}
