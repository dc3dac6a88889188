// White space as the page shows it, so that code keeps its indentation.

/** Stands for a space that the page preserves, until a text leaves the script. Any other space may collapse. */
const KEPT = "\u00a0";
const MONOSPACE = /mono|courier|consol|menlo|monaco/i;

/**
 * A text with the white space that collapses collapsed.
 * @param {string} data @param {CSSStyleDeclaration} style its parent's @param {Child[]} before what precedes it in its block
 */
function spacedText(data, style, before) {
  if (!/^\s|\s\s|[^\S ]/.test(data)) return data;
  const collapse = style.getPropertyValue("white-space-collapse");
  if (collapse === "preserve" || collapse === "break-spaces") {
    // These boxes draw no white space between their children.
    if (!/\S/.test(data) && /flex|grid|table(?!-c)/.test(style.display)) return " ";
    return data.replace(/\r\n?/g, "\n").replaceAll(" ", KEPT);
  }
  const breaks = collapse === "preserve-breaks";
  if (!breaks && !data.includes(KEPT)) return data.replace(/\s+/g, " ");
  return data.replace(/\s+/g, (gap, at) => {
    if (breaks && gap.includes("\n")) return gap.replace(/[^\n]/g, "");
    if (!gap.includes(KEPT)) return " ";
    const shown = gap.replace(/[^\u00a0]+/g, (_, inner) => (inner === 0 ? " " : KEPT));
    return MONOSPACE.test(style.fontFamily) || (at === 0 && shown.includes(KEPT + KEPT) && startsLine(before)) ? shown : " ";
  });
}

/** @param {Child[]} before */
function startsLine(before) {
  const tail = before.slice(-8).map((child) => (typeof child === "string" ? child.slice(-200) : "x")).join("");
  return /(^|[\n\r])[\s\0]*$/.test(tail);
}

/** A text run as the host takes it; see page.Node. @param {string} text @returns {object[]} */
function textToWire(text) {
  if (!text.includes(KEPT) && !text.includes("\t")) return [{ s: text }];
  // The masker knows a card by single spaces between its groups. Only the wide gaps of a table of several lines stay.
  const gaps = text.trim().includes("\n") ? /(?<=[\dA-Z]{4}) {2,3}(?=[\dA-Z]{2})/g : /(?<=[\dA-Z)])[ \t]+(?=[\dA-Z])/g;
  const run = { s: text.replace(/^ /, "").replaceAll(KEPT, " ").replace(gaps, " "), pre: true };
  return text.startsWith(" ") ? [{ s: " " }, run] : [run];
}

/** The start of a text, cut where no masked value is halved. @param {string} text @param {number} length */
function beginningOf(text, length) {
  const tailFrom = Math.max(0, length - 2000);
  const tail = text.slice(tailFrom, Math.max(0, length));
  const lineEnd = tail.lastIndexOf("\n");
  return text.slice(0, tailFrom) + (lineEnd >= 0 ? tail.slice(0, lineEnd) : tail.replace(/[\d -]*\S*$/, ""));
}
