// Reads rich text line by line.

/** The lines of rich text as a person wrote them. innerText would double the blank ones. @param {Element} host @param {Element} [except] */
function writtenText(host, except) {
  /** @type {string[]} */
  const lines = [];
  /** The line so far, or null before it has begun. @type {string | null} */
  let line = null;
  let gap = false;
  const endLine = () => {
    if (line !== null) lines.push(line);
    [line, gap] = [null, false];
  };
  const breakLine = () => {
    line ??= "";
    endLine();
  };
  /** @param {string} text */
  const write = (text) => {
    [line, gap] = [(line ?? "") + (gap && line ? " " : "") + text, false];
  };
  /** @param {Element} el @param {CSSStyleDeclaration} style */
  const visit = (el, style) => {
    for (const child of flatChildren(el)) {
      if (child instanceof Text && style.visibility === "visible") {
        const preserved = /^(pre|break)/.test(style.whiteSpace);
        for (const [i, piece] of child.data.split(preserved ? "\n" : /[ \t\r\n]+/).entries()) {
          if (i > 0 && preserved) breakLine();
          gap ||= i > 0 && !preserved;
          if (piece) write(piece);
        }
      } else if (child instanceof Element && child !== except && !UNRENDERED.has(child.localName) && !child.hasAttribute("data-slate-placeholder")) {
        const inner = getComputedStyle(child);
        if (inner.display === "none") continue;
        const block = !/^(inline|contents|ruby|table-cell)/.test(inner.display) && !/absolute|fixed/.test(inner.position);
        if (child.localName === "br") breakLine();
        else if (block) endLine();
        if (inner.display === "table-cell" && child.previousElementSibling) write("\t");
        visit(child, inner);
        if (block) endLine();
      }
    }
  };
  visit(host, getComputedStyle(host));
  endLine();
  return lines.join("\n").replace(/[\ufeff\u200b]/g, "").replaceAll("\u00a0", " ");
}
