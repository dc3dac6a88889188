// Finds the messages that a page draws in red, which means an error in any language.

/** The least difference between red and another channel, for text and for the pale box behind it. */
const MIN_RED_INK = 60;
const MIN_RED_PAPER = 10;

/** Whether a colour, in any CSS notation, is nearer to red than to orange or pink. @param {string} color @param {number} least */
function isRed(color, least) {
  const canvas = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));
  for (canvas.fillStyle of ["white", color]) canvas.fillRect(0, 0, 1, 1);
  const [r, g, b] = canvas.getImageData(0, 0, 1, 1).data;
  const chroma = r - Math.min(g, b);
  return chroma >= least && Math.abs(g - b) <= 0.28 * chroma;
}

/** Whether an element's text, or a box around little else, is red, and the page as a whole is not. @param {Element} el */
function standsOutInRed(el) {
  if (isRed(getComputedStyle(el).color, MIN_RED_INK)) return !isRed(getComputedStyle(document.body ?? el).color, MIN_RED_INK);
  const small = (/** @type {Element} */ box) => box !== document.body && !box.querySelector(OPERATED) && squeeze(box.textContent).length <= MAX_TOAST_TEXT;
  for (let box = /** @type {Element | null} */ (el); box && small(box); box = flatParent(box)) {
    if (isRed(getComputedStyle(box).backgroundColor, MIN_RED_PAPER)) return true;
  }
  return false;
}

/** The index of a line that is mostly red, or -1. @param {string[]} lines */
calls.redLine = (lines) => {
  for (const root of [document, ...shadowRoots]) {
    const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const { parentElement: el, nodeValue } = texts.currentNode;
      const text = squeeze(nodeValue);
      const index = lines.findIndex((line) => 2 * text.length >= line.length && line.includes(text));
      if (index >= 0 && el?.checkVisibility() && standsOutInRed(el)) return index;
    }
  }
  return -1;
};
