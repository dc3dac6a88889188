// Runs in each document. Chromium lays a text file or a <pre> out as one block, again for each part that arrives, which for a
// long one stops the tab for minutes. So such a text is cut into blocks that are laid out only when they come into view.
(() => {
  const [LONG, BLOCK] = [1_000_000, 50_000];
  const nextFrame = requestAnimationFrame;
  /** The blocks of each element that is being cut. @type {Map<Element, Element[]>} */
  const blocksOf = new Map();
  /** The elements that have been put together again. @type {WeakSet<Element>} */
  const joined = new WeakSet();

  /** Undoes the cuts in an element. @param {Element} el */
  const join = (el) => {
    for (const [pre, blocks] of blocksOf) {
      if (!el.contains(pre)) continue;
      for (const block of blocks) block.replaceWith(...block.childNodes);
      pre.normalize();
      blocksOf.delete(pre);
      joined.add(pre);
    }
  };
  // These would leave out the blocks that are not in view, or show their tags, and a script may save what it gets.
  const joinWhenRead = () => {
    for (const [name, { prototype }] of Object.entries({ innerText: HTMLElement, outerText: HTMLElement, innerHTML: Element, outerHTML: Element })) {
      const native = Object.getOwnPropertyDescriptor(prototype, name)?.get;
      Object.defineProperty(prototype, name, {
        get() {
          join(this);
          return native?.call(this);
        },
      });
    }
  };

  /** @param {Element} pre */
  const cut = (pre) => {
    const loose = [];
    for (let node = pre.lastChild; node instanceof Text; node = node.previousSibling) loose.unshift(node);
    if (loose.reduce((sum, node) => sum + node.length, 0) < (blocksOf.has(pre) ? 2 * BLOCK : LONG)) return;
    // One that is hidden costs no layout and may be a script's data. One that can be edited would be saved with the blocks.
    if (joined.has(pre) || !pre.checkVisibility() || (pre instanceof HTMLElement && pre.isContentEditable)) return;
    if (blocksOf.size === 0) joinWhenRead();
    const blocks = blocksOf.get(pre) ?? [];
    blocksOf.set(pre, blocks);
    let text = loose.map((node) => node.data).join("");
    for (const node of loose) node.remove();
    while (text.length > BLOCK) {
      const start = text.slice(0, BLOCK);
      const end = start.lastIndexOf("\n") + 1 || start.lastIndexOf(" ") + 1 || start.lastIndexOf(",") + 1 || BLOCK;
      const block = pre.appendChild(document.createElement("div"));
      block.style.cssText = "content-visibility: auto; contain-intrinsic-height: auto 8000px";
      block.textContent = text.slice(0, end);
      blocks.push(block);
      text = text.slice(end);
    }
    pre.append(text);
  };
  const cutAll = () => document.querySelectorAll("pre").forEach(cut);
  // A document is laid out for each frame, and once it has been parsed.
  const beforeFrame = () => {
    if (document.readyState !== "loading") return;
    cutAll();
    nextFrame(beforeFrame);
  };
  if (document.contentType.includes("xml") || document.readyState !== "loading") return;
  document.addEventListener("readystatechange", cutAll, { once: true });
  nextFrame(beforeFrame);
})();
