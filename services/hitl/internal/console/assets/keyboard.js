// Turns a driver's keys into inputs. Text is taken from an unseen field and not from the keys, since only a field gets what an input method or a dead key makes of them.
"use strict";

const keyboard = /** @type {HTMLTextAreaElement} */ (byId("keyboard"));

/** The part of the field that the page has got. */
let sentText = "";
let lastKey = "";

/** Sends how the field has changed. An input method can also take characters back, as when a held key offers accents. */
function sendTyped() {
  const [before, now] = [sentText, keyboard.value].map((text) => [...text]);
  let same = 0;
  while (same < before.length && before[same] === now[same]) same++;
  sentText = keyboard.value;
  for (let i = same; i < before.length; i++) sendInput({ kind: "key", text: "Backspace" });
  if (now.length > same) sendInput({ kind: "text", text: now.slice(same).join("") });
  offerSuggestions();
}

function forgetTyped() {
  keyboard.value = sentText = "";
}

/** Ends any composition, and puts the field where the next one should show. @param {Point} place @param {boolean} touch */
function moveKeyboard(place, touch) {
  keyboard.blur();
  // A tap must not raise a phone's keyboard over the picture.
  keyboard.inputMode = touch ? "none" : "text";
  Object.assign(keyboard.style, { left: `${Math.min(place.x, 0.6) * 100}%`, top: `${Math.min(place.y + 0.03, 0.92) * 100}%` });
}

surface.addEventListener("focus", () => keyboard.focus({ preventScroll: true }));
keyboard.addEventListener("blur", () => {
  if (keyboard.value !== sentText) sendTyped();
  keyboard.classList.remove("composing");
  forgetTyped();
});
keyboard.addEventListener("input", (event) => event instanceof InputEvent && !event.isComposing && sendTyped());
keyboard.addEventListener("beforeinput", (event) => event.inputType.startsWith("history") && event.preventDefault());
keyboard.addEventListener("compositionupdate", ({ data }) => {
  // What precedes the composition shows with it, and may be a password.
  keyboard.classList.toggle("composing", data !== "" && /** @type {HTMLInputElement} */ (byId("typing")).type !== "password");
});
keyboard.addEventListener("compositionend", () => {
  keyboard.classList.remove("composing");
  sendTyped();
});

/** Keys that are no input by themselves, or are the driver's own browser's. */
const OWN_KEYS = /^(|Shift|Control|Alt|AltGraph|Meta|Fn|\w+Lock|Dead|Compose|Process|Unidentified|F\d+|Convert|NonConvert|\w+Mode|Hankaku|Zenkaku\w*|Hiragana\w*|Katakana|Eisu|Alphanumeric)$/;

keyboard.addEventListener("keydown", (event) => {
  const { key } = event;
  const command = event.ctrlKey || event.metaKey;
  const shortcut = command && !(event.ctrlKey && event.altKey) && !event.getModifierState("AltGraph");
  const leaves = key === "Escape" && lastKey === key;
  lastKey = leaves ? "" : key;
  // Safari ends a composition before the key that ended it, and marks that key only by its code.
  if (event.isComposing || event.keyCode === 229) return void (lastKey = "");
  if (OWN_KEYS.test(key) || (key === "Insert" && event.shiftKey)) return;
  if (!/^[A-Z]\w+$/.test(key) && !(shortcut && /^[azy]$/i.test(key))) return;
  event.preventDefault();
  forgetTyped();
  if (leaves) byId("typing").focus();
  else if (!suggestionsTake(key)) sendInput({ kind: "key", text: `${shortcut ? "Control+" : ""}${event.shiftKey ? "Shift+" : ""}${key}` });
});

keyboard.addEventListener("paste", (event) => {
  event.preventDefault();
  forgetTyped();
  const text = event.clipboardData?.getData("text/plain");
  if (text) sendInput({ kind: "text", text });
});

const typingBox = /** @type {HTMLInputElement} */ (byId("typing"));

function sendBox() {
  // While nothing can be sent, the text stays in the box.
  if (disconnected) return setText("notice", "That was not sent: the connection is lost. Press Type again when it is back.");
  if (typingBox.value) sendInput({ kind: "text", text: typingBox.value });
  typingBox.value = "";
  offerSuggestions();
}

byId("keys").addEventListener("submit", (event) => {
  event.preventDefault();
  sendBox();
});

// Tab and Enter come after what is in the box.
byId("keys").addEventListener("click", ({ target }) => target instanceof HTMLElement && /^(Tab|Enter)$/.test(target.dataset.text ?? "") && typingBox.value && sendBox());

// The box holds one line, and would join several.
typingBox.addEventListener("paste", (event) => {
  const text = event.clipboardData?.getData("text/plain") ?? "";
  if (!/[\r\n]/.test(text)) return;
  event.preventDefault();
  sendBox();
  sendInput({ kind: "text", text });
});
