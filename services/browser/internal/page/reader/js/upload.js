// Hands files to an input. They arrive as bytes, so Chromium needs no access to the disk.

/** @param {number} n @param {{name: string, type: string, data: string}[]} files the data in base64 */
calls.setFiles = (n, files) => {
  // The input that opened a chooser may never have been in the document.
  const input = /** @type {HTMLInputElement} */ (n === 0 ? chooserInput : element(n));
  const transfer = new DataTransfer();
  for (const { name, type, data } of files) {
    const text = atob(data);
    const bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
    transfer.items.add(new File([bytes], name, { type }));
  }
  if (files.length > 1 && !input.multiple) return false;
  input.files = transfer.files;
  announceChange(input);
  return true;
};

/** @type {Node | null} */
let chooserInput = null;

/** @param {Node} node */
function takeChooser(node) {
  chooserInput = node;
}
