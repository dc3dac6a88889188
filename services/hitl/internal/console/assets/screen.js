// Shows a session's live page and, while the reviewer drives, sends it their mouse and keys.
"use strict";

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{kind: string, points?: Point[], by?: Point, count?: number, text?: string}} Input
 * @typedef {{image?: string, url?: string, tabs?: {number: number, host: string, current: boolean}[],
 *   dialog?: {type: string, message: string}, notices?: string[]}} Reply
 */

const MAX_INPUTS = 10;
const MAX_POINTS = 200;
/** How far a pressed pointer may stray and still click, in pixels. */
const SLACK = 6;

const sessionPath = byId("remote").dataset.session;
const surface = byId("screen");
const picture = /** @type {HTMLImageElement} */ (surface.firstElementChild);

function driving() {
  return "driving" in byId("control").dataset;
}

/** @param {string} path @param {RequestInit} [init] @returns {Promise<Reply>} */
async function ask(path, init) {
  const response = await request(`${sessionPath}/${path}`, init);
  if (!response.ok) throw new Error(await problemIn(response));
  const reply = await response.json();
  if (reply.notices) byId("notice").textContent = reply.notices.join(" ");
  return reply;
}

let [shownImage, shownTabs] = ["", ""];

/** @param {Reply} reply */
function show({ image, url = "", tabs = [], dialog }) {
  if (image && image !== shownImage) {
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(new Blob([Uint8Array.from(atob(image), (c) => c.charCodeAt(0))], { type: "image/jpeg" }));
    shownImage = image;
  }
  picture.hidden = !url;
  // The host stands out, and nothing that precedes it in the address is shown.
  const address = URL.canParse(url) ? new URL(url) : null;
  const host = Object.assign(document.createElement("b"), { textContent: address?.host });
  if (byId("address").title !== url) {
    byId("address").title = url;
    byId("address").replaceChildren(...(address?.host ? [`${address.protocol}//`, host, address.pathname.slice(0, 200)] : [url.slice(0, 200)]));
  }
  byId("dialog").hidden = !dialog;
  byId("question").textContent = dialog?.message ?? "";
  const signIn = dialog?.type === "sign_in";
  byId("user").hidden = !signIn;
  Object.assign(byId("reply"), { hidden: !signIn && dialog?.type !== "prompt", type: signIn ? "password" : "text", placeholder: signIn ? "Password" : "" });
  if (JSON.stringify(tabs) === shownTabs) return;
  shownTabs = JSON.stringify(tabs);
  byId("tabs").replaceChildren(...(tabs.length < 2 ? [] : tabs).map((tab) => {
    const button = Object.assign(document.createElement("button"), { className: "drives", textContent: `${tab.number} ${tab.host}`, ariaPressed: String(tab.current) });
    Object.assign(button.dataset, { kind: "switch_tab", text: tab.number });
    return button;
  }));
}

/** @type {(value?: unknown) => void} ends the pause between two pictures */
let hurry = () => {};

async function watch() {
  for (;;) {
    if (!document.hidden) {
      await ask("screen").then(show, (error) => {
        show({});
        byId("address").textContent = error.message;
      });
    }
    await new Promise((resolve) => setTimeout((hurry = resolve), driving() ? 150 : 1000));
  }
}

/** @type {Input[]} */
const queued = [];
let sending = false;

/** Sends inputs in order. After one that fails, those behind it are dropped, since they were meant for another page. @param {Input} input */
async function send(input) {
  if (!driving()) return;
  const last = queued.at(-1);
  if (last?.kind === "move") queued.pop();
  if (last?.by && input.by) last.by = { x: last.by.x + input.by.x, y: last.by.y + input.by.y };
  else queued.push(input);
  if (input.kind !== "move" && input.kind !== "wheel") byId("notice").textContent = "";
  if (sending) return;
  for (sending = true; queued.length;) {
    const init = { method: "POST", headers: { "X-CSRF-Token": document.body.dataset.csrf ?? "" }, body: JSON.stringify(queued.splice(0, MAX_INPUTS)) };
    const reply = await ask("input", init).catch((error) => ({ notices: [(byId("notice").textContent = error.message)] }));
    if (reply.notices) queued.length = 0;
    hurry();
  }
  sending = false;
}

/** @param {MouseEvent} event @returns {Point} */
function placeOf(event) {
  const box = picture.getBoundingClientRect();
  return { x: (event.clientX - box.left) / box.width, y: (event.clientY - box.top) / box.height };
}

/** @type {{from: PointerEvent, points: Point[], moved: boolean} | undefined} */
let press;

picture.addEventListener("pointerdown", (event) => {
  press = event.button === 0 && event.isPrimary ? { from: event, points: [placeOf(event)], moved: false } : undefined;
  picture.setPointerCapture(event.pointerId);
});

picture.addEventListener("pointermove", (event) => {
  const place = placeOf(event);
  if (!press) return void send({ kind: "move", points: [place] });
  press.moved ||= Math.hypot(event.clientX - press.from.clientX, event.clientY - press.from.clientY) > SLACK;
  if (!press.moved) return;
  const last = press.points[press.points.length - 1];
  if (press.points.length >= MAX_POINTS) press.points.pop();
  press.points.push(place);
  // A finger scrolls where a mouse drags.
  const by = { x: (last.x - place.x) * picture.naturalWidth, y: (last.y - place.y) * picture.naturalHeight };
  if (event.pointerType === "touch") send({ kind: "wheel", points: [press.points[0]], by });
});

picture.addEventListener("pointerup", (event) => {
  if (press?.moved && event.pointerType !== "touch") send({ kind: "drag", points: press.points });
  picture.dataset.dragged = String(Boolean(press?.moved));
  press = undefined;
});

picture.addEventListener("pointercancel", () => (press = undefined));

picture.addEventListener("click", (event) => {
  if (picture.dataset.dragged !== "true") send({ kind: "click", points: [placeOf(event)], count: event.detail });
});

picture.addEventListener("wheel", (event) => {
  if (!driving() || event.ctrlKey) return;
  event.preventDefault();
  send({ kind: "wheel", points: [placeOf(event)], by: { x: event.deltaX, y: event.deltaY } });
}, { passive: false });

let lastKey = "";

surface.addEventListener("keydown", (event) => {
  const { key } = event;
  const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  if (!driving() || /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|Dead|Process|Unidentified|F\d+)$/.test(key) || (shortcut && key.length === 1 && key !== "a")) return;
  event.preventDefault();
  const leaves = key === "Escape" && lastKey === key;
  lastKey = leaves ? "" : key;
  if (leaves) byId("typing").focus();
  else if ([...key].length === 1 && !shortcut) send({ kind: "text", text: key });
  else send({ kind: "key", text: `${shortcut ? "Control+" : ""}${event.shiftKey ? "Shift+" : ""}${key}` });
});

document.addEventListener("paste", (event) => {
  const text = event.clipboardData?.getData("text/plain");
  if (text && document.activeElement === surface) send({ kind: "text", text });
});

byId("remote").addEventListener("click", ({ target }) => {
  const { kind, text } = target instanceof HTMLButtonElement ? target.dataset : {};
  if (kind) send({ kind, text });
});

for (const [form, field, kind] of [["keys", "typing", "text"], ["dialog", "reply", "accept_dialog"]]) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    const input = /** @type {HTMLInputElement} */ (byId(field));
    const user = /** @type {HTMLInputElement} */ (byId("user"));
    if (input.value || kind !== "text") send({ kind, text: kind === "text" || user.hidden ? input.value : `${user.value}:${input.value}` });
    input.value = "";
  });
}

watch();
