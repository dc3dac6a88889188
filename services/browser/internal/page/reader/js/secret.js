// Enters a secret from the vault.

/**
 * Input events go to whichever frame has the focus, and a page around this one could take it at the last moment. An editing command cannot leave its document.
 * @param {Element | null} el @param {string} text @param {boolean} append @returns {Promise<boolean>} false if the field does not take the focus
 */
async function enterSecret(el, text, append) {
  if (!el || !takeFocus(el)) return false;
  const boxes = rowFrom(el);
  if (!await placeCaret(el, append)) getSelection()?.modify("move", "forward", "documentboundary");
  const pieces = el instanceof HTMLInputElement && el.maxLength === 1 ? [...text] : [text];
  for (const [i, piece] of pieces.entries()) {
    if (i > 0) {
      await nextFrame();
      boxes[i]?.focus();
      const next = focused();
      el = next !== el && next instanceof HTMLInputElement && next.maxLength === 1 ? next : null;
      if (el instanceof HTMLInputElement) el.select();
    }
    if (!el || el !== focused()) return i > 0;
    passwordFields.add(el);
    document.execCommand("insertText", false, piece);
  }
  return true;
}
