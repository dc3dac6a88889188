// Says what a person can see of some pages, by Chromium's own hit testing.
// It shares no code with the product's reader, and computes no clipping itself.
// Input: {chromium, flags, viewport, urls} as the one argument. Output: a JSON array of {words, controls}.
import { chromium } from "playwright-core";

/** Runs in a frame. @returns {{words: string[], controls: {kind: string, shown: string, names: string[]}[]}} */
function survey() {
  const IDEOGRAPH = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
  const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}])+/gu;
  const ROLES = ["button", "link", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio", "option",
    "textbox", "searchbox", "combobox", "slider", "spinbutton", "treeitem"];
  const CONTROLS = `a[href],button,input,select,textarea,summary,[contenteditable=""],[contenteditable=true],${ROLES.map((r) => `[role=${r}]`)}`;
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { pointer-events: auto !important; scroll-behavior: auto !important }");

  /** @param {Element} el @returns {Element} */
  const boxed = (el) => getComputedStyle(el).display === "contents" ? boxed(el.parentElement ?? el.getRootNode().host) : el;

  /** Scrolls what a person could scroll, to bring a point into view. @param {Element} el @param {() => {x: number, y: number}} point */
  function reveal(el, point) {
    for (let at = el; at && at !== document.documentElement; at = at.parentElement) {
      const { overflowX, overflowY } = getComputedStyle(at);
      if (!/auto|scroll/.test(overflowX + overflowY)) continue;
      const box = at.getBoundingClientRect();
      const { x, y } = point();
      at.scrollBy(overflowX === "hidden" ? 0 : x - box.x - box.width / 2, overflowY === "hidden" ? 0 : y - box.y - box.height / 2);
    }
    const { x, y } = point();
    if (x < 0 || y < 0 || x >= innerWidth - 1 || y >= innerHeight - 1) scrollBy(x - innerWidth / 2, y - 10);
  }

  /** Whether the middle, or a point near a corner, of one of subject's rectangles hits el. @param {Range | Element} subject @param {Element} el */
  function isHit(subject, el) {
    if (!el.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    return [...subject.getClientRects()].some(({ width, height }, i) => width > 1 && height > 1 &&
      [[0.5, 0.5], [0.2, 0.2], [0.8, 0.2], [0.2, 0.8], [0.8, 0.8]].some(([across, down]) => {
        const point = () => {
          const { x, y } = subject.getClientRects()[i];
          return { x: x + width * across, y: y + height * down };
        };
        reveal(el, point);
        const { x, y } = point();
        return el.getRootNode().elementsFromPoint(x, y).includes(el);
      }));
  }

  /** Whether two runs of letters touch on screen, with no control's edge between them, and so read as one word. @param {Range} a @param {Range} b */
  function runTogether(a, b) {
    const owner = (range) => range.startContainer.parentElement?.closest(CONTROLS);
    if (a.endOffset < a.endContainer.length || b.startOffset > 0 || owner(a) !== owner(b) || IDEOGRAPH.test(`${a}${b}`)) return false;
    const [left, right] = [[...a.getClientRects()].at(-1), b.getClientRects()[0]];
    return Math.abs(right.left - left.right) < 0.5 && right.top < left.bottom && left.top < right.bottom;
  }

  const words = [];
  const controls = [];
  let previous;

  /** @param {Text} node */
  function addWords(node) {
    const el = boxed(node.parentElement ?? node.getRootNode().host);
    for (const { 0: word, index } of node.data.matchAll(WORD)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (!isHit(range, el)) continue;
      words.push(previous && runTogether(previous, range) ? words.pop() + word : word);
      previous = range;
    }
  }

  /** @param {Element} el @param {string[]} inside its visible words */
  function describe(el, inside) {
    const pressed = el.matches("input[type=submit],input[type=button],input[type=reset]");
    const kind = el.matches("[role=link]") || (el.localName === "a" && !ROLES.includes(el.role)) ? "link" : "other";
    const shown = pressed ? el.value : el.localName === "select" ? el.selectedOptions[0]?.label ?? "" : inside.join(" ");
    const referenced = (el.ariaLabelledByElements ?? []).map((source) => source.textContent);
    const names = [el, ...el.querySelectorAll("*")].flatMap((part) => ["aria-label", "alt", "title", "placeholder"].map((a) => part.getAttribute(a) ?? ""))
      .concat(el.innerText ?? el.textContent, referenced, [...el.labels ?? []].map((label) => label.innerText));
    return { kind, shown, names: names.filter((name) => name.trim()) };
  }

  /** @param {Node} node */
  function visit(node) {
    if (node instanceof Text) return addWords(node);
    const before = words.length;
    if (node === document || node instanceof ShadowRoot) node.adoptedStyleSheets.push(sheet);
    if (node.shadowRoot) visit(node.shadowRoot);
    node.childNodes.forEach(visit);
    if (node instanceof Element && node.matches(CONTROLS)) {
      const inside = words.slice(before);
      if (inside.length > 0 || [node, ...node.querySelectorAll("*")].some((part) => isHit(part, part))) controls.push(describe(node, inside));
    }
  }
  visit(document);
  return { words, controls };
}

const { chromium: executablePath, flags, viewport, urls } = JSON.parse(process.argv[2]);
const browser = await chromium.launch({ executablePath, args: flags });
const page = await browser.newPage({ viewport });
const sights = [];
for (const url of urls) {
  await page.goto(url);
  const parts = [];
  for (const frame of page.frames()) {
    if (!frame.url().startsWith("chrome-error:") && (!frame.parentFrame() || await (await frame.frameElement()).isVisible())) parts.push(await frame.evaluate(survey));
  }
  sights.push({ words: parts.flatMap((p) => p.words), controls: parts.flatMap((p) => p.controls) });
}
await browser.close();
console.log(JSON.stringify(sights));
