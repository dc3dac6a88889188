// Runs in each document. Chromium lays a text file out as one block, again for each part that arrives, which for a long one
// stops the tab for minutes. So such a file is cut into blocks that are laid out only when they come into view.
(() => {
  if (/html|xml/.test(document.contentType)) return;
  const [LONG, BLOCK] = [1_000_000, 50_000];
  const observer = new MutationObserver(() => {
    const pre = document.querySelector("body > pre");
    const loose = [];
    for (let node = pre?.lastChild; node instanceof Text; node = node.previousSibling) loose.unshift(node);
    if (!pre || loose.reduce((sum, node) => sum + node.length, 0) < (pre.firstElementChild ? 2 * BLOCK : LONG)) return;
    let text = loose.map((node) => node.data).join("");
    for (const node of loose) node.remove();
    while (text.length > BLOCK) {
      const start = text.slice(0, BLOCK);
      const end = start.lastIndexOf("\n") + 1 || start.lastIndexOf(" ") + 1 || start.lastIndexOf(",") + 1 || BLOCK;
      const block = pre.appendChild(document.createElement("div"));
      block.style.cssText = "content-visibility: auto; contain-intrinsic-height: auto 8000px";
      block.textContent = text.slice(0, end);
      text = text.slice(end);
    }
    pre.append(text);
  });
  observer.observe(document, { subtree: true, childList: true, characterData: true });
})();
