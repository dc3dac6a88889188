// Hands files to an input. They arrive as bytes, so Chromium needs no access to the disk.

/** @param {HTMLInputElement} input @param {{name: string, type: string, data: string}[]} files the data in base64 */
function setFiles(input, files) {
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
}
