// Answers a page's file chooser with files from the driver's device.
"use strict";

/** How many parts are on their way at once. */
const PARTS_AT_ONCE = 4;

const fileInput = /** @type {HTMLInputElement} */ (byId("files"));

/** @param {Reply["chooser"]} [chooser] */
function showChooser(chooser) {
  if (byId("chooser").hidden === !chooser) return;
  if (chooser) Object.assign(fileInput, chooser);
  setText("browse", chooser?.multiple ? "Choose files…" : "Choose a file…");
  showOver(byId("chooser"), chooser && byId("browse"));
}

/** @param {File[]} files */
async function sendFiles(files) {
  const [bytes, partBytes] = [new Blob(files), Number(remote.dataset.partBytes)];
  const id = crypto.getRandomValues(new Uint32Array(2)).join("");
  const parts = Math.ceil(bytes.size / partBytes);
  let [next, done] = [0, 0];
  const sendParts = async () => {
    while (next < parts) {
      const index = next++;
      await askSession(`files?upload=${id}&part=${index}`, await bytes.slice(index * partBytes, (index + 1) * partBytes).arrayBuffer());
      if (++done <= parts) setText("progress", `Uploading: ${Math.floor(10 * done / parts) * 10}%`);
    }
  };
  try {
    await Promise.all(Array.from({ length: PARTS_AT_ONCE }, sendParts));
    await sendInput({ kind: "upload", id, files: files.map(({ name, type, size }) => ({ name, type, size })) });
  } catch (error) {
    next = done = parts;
    setText("notice", `Nothing was uploaded. ${error instanceof Refusal ? error.message : "The connection was lost, or the file cannot be read. Choose it again."}`);
  }
  setText("progress", "");
}

byId("browse").addEventListener("click", () => fileInput.click());

fileInput.addEventListener("change", () => {
  const files = [...fileInput.files ?? []];
  const { maxFiles, maxMib } = remote.dataset;
  fileInput.value = "";
  if (files.length > Number(maxFiles) || files.reduce((sum, { size }) => sum + size, 0) > Number(maxMib) * 2 ** 20) {
    setText("notice", `Nothing was uploaded: one upload takes at most ${maxFiles} files of ${maxMib} MiB together.`);
  } else if (files.length > 0) {
    showChooser();
    answerPage(() => sendFiles(files));
  }
});
