// Shows a session's live page, and sends it what its driver does. The types are those of package live.
"use strict";

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{index: number, label: string, group?: string, selected?: boolean, disabled?: boolean}} PickerOption
 * @typedef {{kind: string, points?: Point[], by?: Point, count?: number, modifiers?: string[], touch?: boolean, text?: string, id?: string,
 *   options?: PickerOption[], files?: {name: string, type: string, size: number}[]}} Input
 * @typedef {{id: string, type: string, open: boolean, label: string, box: number[], value: string, min?: string, max?: string, step?: string,
 *   multiple?: boolean, options?: PickerOption[], more?: number}} Picker
 * @typedef {{type: string, message: string, default?: string}} PageDialog
 * @typedef {{image?: string, url?: string, tabs?: {number: number, host: string, current: boolean}[], dialog?: PageDialog, notices?: string[], held?: string[], skipped?: number,
 *   loading?: boolean, problem?: string, status?: number, secret?: boolean, popup?: boolean, picker?: Picker, chooser?: {multiple: boolean, accept: string}}} Reply
 */

const MAX_INPUTS = 10;
/** Of the inputs of one request, in characters of JSON. The console takes 64 KiB, and a character can need three bytes. */
const MAX_BATCH = 20_000;
/** The server gives up on the worker after 10 s, so a later answer has been lost on the way. In milliseconds, as are the next. */
const ANSWER_LIMIT = 12_000;
/** How long an input may be on its way before the driver is told that it waits. */
const SLOW_INPUT = 1500;
/** How long after something over the picture has closed a click is still taken to be for that. */
const AFTERCLICK = 400;

const remote = byId("remote");
const surface = byId("screen");
const picture = /** @type {HTMLImageElement} */ (surface.firstElementChild);

function driving() {
  return "driving" in byId("control").dataset;
}

/** Writes a text only if it differs, since a screen reader repeats each change. @param {string} id @param {string} text */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** The server has answered, and said no. Any other error leaves it unknown what it got. */
class Refusal extends Error {}

/** @param {string} path @param {BodyInit} [body] to post @returns {Promise<Reply>} */
async function askSession(path, body) {
  const post = body === undefined ? {} : { method: "POST", headers: { "X-CSRF-Token": document.body.dataset.csrf ?? "" }, body };
  const response = await request(`${remote.dataset.session}/${path}`, { ...post, signal: AbortSignal.timeout(ANSWER_LIMIT) });
  if (response.status >= 500) throw new Error(response.statusText);
  if (!response.ok) throw new Refusal((await problemIn(response)).replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, "."));
  const reply = await response.json();
  if (reply.notices) setText("notice", reply.notices.join(" "));
  if (reply.held) setText("held", reply.held.join(" "));
  return reply;
}

let [shownImage, shownTabs, shownDialog] = ["", "", ""];
let disconnected = false;
let uncoveredAt = -Infinity;

/** @param {Reply} reply */
function showPage({ image, url = "", tabs = [], loading = false, problem = "", status, secret, popup }) {
  // Chromium's own popup takes no clicks, so the picture from before it opened stays.
  if (image && image !== shownImage && !(popup && shownImage)) {
    URL.revokeObjectURL(picture.src);
    picture.src = URL.createObjectURL(new Blob([Uint8Array.from(atob(image), (c) => c.charCodeAt(0))], { type: "image/jpeg" }));
    shownImage = image;
  }
  if (!url) shownImage = "";
  picture.hidden = !shownImage;
  showAddress(url);
  byId("stage").classList.toggle("loading", loading);
  setText("loading", loading ? "Loading…" : "");
  setText("blank", problem);
  setText("status", status ? `The site answered with HTTP status ${status}.` : "");
  const box = /** @type {HTMLInputElement} */ (byId("typing"));
  // A password box turns input methods off, so it is one only for a password, and until that has been sent.
  if (secret || !box.value) box.type = secret ? "password" : "text";
  if (JSON.stringify(tabs) === shownTabs) return;
  shownTabs = JSON.stringify(tabs);
  byId("tabs").replaceChildren(...(tabs.length < 2 ? [] : tabs).map((tab) => {
    const button = Object.assign(document.createElement("button"), { className: "drives", textContent: `${tab.number} ${tab.host}`, ariaPressed: String(tab.current) });
    Object.assign(button.dataset, { kind: "switch_tab", text: tab.number });
    return button;
  }));
}

/** The host stands out, and nothing that precedes it in the address is shown. @param {string} url */
function showAddress(url) {
  if (byId("address").title === url) return;
  const address = URL.canParse(url) ? new URL(url) : null;
  const scheme = Object.assign(document.createElement("span"), { className: address?.protocol === "https:" ? "scheme secure" : "scheme", textContent: `${address?.protocol}//` });
  const host = document.createElement("b");
  host.append(Object.assign(document.createElement("bdi"), { dir: "ltr", textContent: address?.host }));
  byId("address").title = url;
  byId("address").replaceChildren(...(address?.host ? [scheme, host, address.pathname.slice(0, 200)] : [url.slice(0, 200)]));
}

/** Shows or hides something that lies over the picture, and moves the keyboard with it. @param {HTMLElement} panel @param {HTMLElement | undefined} first its control, to show it */
function showOver(panel, first) {
  const hadFocus = panel.contains(document.activeElement);
  if (!first && !panel.hidden) uncoveredAt = performance.now();
  panel.hidden = !first;
  if (first && surface.contains(document.activeElement)) first.focus({ preventScroll: true });
  if (!first && hadFocus) surface.focus({ preventScroll: true });
}

/** @param {PageDialog} [dialog] */
function showDialog(dialog) {
  if (JSON.stringify(dialog ?? "") === shownDialog) return;
  shownDialog = JSON.stringify(dialog ?? "");
  const [user, reply] = /** @type {HTMLInputElement[]} */ ([byId("user"), byId("reply")]);
  const signIn = dialog?.type === "sign_in";
  const leaving = dialog?.type === "beforeunload";
  setText("asks", signIn || leaving ? "" : dialog?.type === "alert" ? "The page says:" : "The page asks:");
  setText("question", leaving ? "Leave this page? What has not been saved may be lost." : dialog?.message ?? "");
  byId("refuse").hidden = dialog?.type === "alert";
  Object.assign(user, { hidden: !signIn, value: "" });
  Object.assign(reply, { hidden: !signIn && dialog?.type !== "prompt", type: signIn ? "password" : "text", placeholder: signIn ? "Password" : "", value: dialog?.default ?? "" });
  // Keys that were meant for the page must not press OK, so a dialog with no field takes the focus itself.
  byId("dialog").tabIndex = -1;
  showOver(byId("dialog"), dialog && ([user, reply].find((field) => !field.hidden) ?? byId("dialog")));
  if (document.activeElement === reply) reply.select();
}

/** @type {(value?: unknown) => void} ends the pause between two pictures */
let hurry = () => {};
/** Counts each start and end of an answer to a dialog, picker or chooser. A picture that was taken meanwhile may still show the question. */
let answerEdges = 0;
let answersUnderWay = 0;

async function look() {
  const edges = answerEdges;
  try {
    const reply = await askSession("screen");
    disconnected = false;
    showPage(reply);
    if (edges !== answerEdges || answersUnderWay > 0) return;
    showDialog(reply.dialog);
    showPicker(reply.picker);
    showChooser(reply.chooser);
  } catch (error) {
    disconnected = !(error instanceof Refusal);
    if (!(error instanceof Refusal)) return setText("blank", "The connection is lost. Nothing that you do reaches the page until it is back.");
    showPage({ problem: error.message });
    showDialog();
    showPicker();
    showChooser();
  }
}

async function watchPage() {
  for (let drove = false; !("ended" in byId("control").dataset); drove = driving()) {
    if (!document.hidden) await look();
    if (byId("waits").firstChild) setText("held", ""); // that says the same, and goes when the request has its answer
    if (!driving()) byId("fit").ariaPressed = "false";
    await new Promise((resolve) => setTimeout((hurry = resolve), driving() ? 150 : 1000));
    if (drove && !driving() && orderedAt < 0) setText("notice", "Your takeover has ended: its time ran out, or another reviewer ended it. The page gets nothing more from you.");
  }
  showPicker();
}

/** What the driver has done in vain since they last dismissed the warning. */
let lost = { keys: 0, others: 0, unsure: false };

/** The warning stays until it is dismissed, since a person who types does not watch it. @param {Input[]} inputs @param {boolean} [unsure] they may have arrived */
function reportLost(inputs, unsure = false) {
  const before = lost.keys + lost.others;
  for (const { kind, text = "" } of inputs) {
    if (kind === "text" || kind === "key") lost.keys += kind === "key" ? 1 : [...text].length;
    else if (kind !== "move" && kind !== "wheel") lost.others++;
  }
  if (lost.keys + lost.others === before) return;
  lost.unsure ||= unsure;
  const counts = /** @type {[number, string][]} */ ([[lost.keys, "key"], [lost.others, "click"]]).filter(([n]) => n > 0).map(([n, what]) => `${n} ${what}${n > 1 ? "s" : ""}`);
  setText("lost-text", `${counts.join(" and ")} ${lost.unsure ? "may not have reached" : "did not reach"} the page, and will not be sent again. Check the page before you go on.`);
  byId("lost").hidden = false;
}

byId("lost-seen").addEventListener("click", () => {
  lost = { keys: 0, others: 0, unsure: false };
  byId("lost").hidden = true;
});

/** @type {Input[]} */
const queuedInputs = [];
/** @type {Promise<void> | undefined} settles when the queue is empty */
let sendingInputs;

/** Sends inputs in order. @param {Input} input */
async function sendInput(input) {
  if (!driving()) return;
  if (disconnected) return reportLost([input]);
  if (new Blob([input.text ?? ""]).size > Number(remote.dataset.maxText)) {
    return setText("notice", `Nothing was typed: one paste takes at most ${Number(remote.dataset.maxText).toLocaleString("en")} bytes. Paste it in parts.`);
  }
  if (queuedInputs.at(-1)?.kind === "move") queuedInputs.pop();
  const last = queuedInputs.at(-1);
  if (last?.by && input.by) last.by = { x: last.by.x + input.by.x, y: last.by.y + input.by.y };
  else queuedInputs.push(input);
  if (input.kind !== "move" && input.kind !== "wheel") for (const id of ["notice", "held"]) setText(id, "");
  return (sendingInputs ??= sendQueued());
}

/** After an input that fails, those behind it are dropped, since they were meant for the page that it would have led to. */
async function sendQueued() {
  while (queuedInputs.length > 0) {
    let count = Math.min(queuedInputs.length, MAX_INPUTS);
    while (count > 1 && JSON.stringify(queuedInputs.slice(0, count)).length > MAX_BATCH) count--;
    const batch = queuedInputs.splice(0, count);
    const slow = setTimeout(() => setText("progress", "Waiting for the page to take your input…"), SLOW_INPUT);
    try {
      const { notices, held, skipped = 0 } = await askSession("input", JSON.stringify(batch));
      if (notices || held) reportLost([...batch.slice(batch.length - skipped), ...queuedInputs.splice(0)]);
    } catch (error) {
      if (error instanceof Refusal) setText("notice", error.message);
      reportLost([...batch, ...queuedInputs.splice(0)], !(error instanceof Refusal) && navigator.onLine);
    }
    clearTimeout(slow);
    setText("progress", "");
    hurry();
  }
  sendingInputs = undefined;
}

/** Runs what answers a dialog, picker or chooser, and keeps pictures from showing that again meanwhile. @param {() => Promise<void>} send */
async function answerPage(send) {
  answerEdges++;
  answersUnderWay++;
  await send().finally(() => {
    answerEdges++;
    answersUnderWay--;
  });
}

/** @param {Input} input */
function answerDialog(input) {
  showDialog();
  answerPage(() => sendInput(input));
}

remote.addEventListener("click", ({ target, detail }) => {
  const { kind, text } = target instanceof HTMLButtonElement ? target.dataset : {};
  if (kind === "dismiss_dialog" && detail < 2) answerDialog({ kind });
  else if (kind && kind !== "dismiss_dialog") sendInput({ kind, text });
});

// On a phone, a page that is laid out for a desktop is too small to read.
byId("fit").addEventListener("click", () => {
  const fit = byId("fit").ariaPressed !== "true";
  byId("fit").ariaPressed = String(fit);
  sendInput({ kind: "resize", text: fit ? `${Math.max(320, remote.clientWidth)}x${Math.max(320, Math.floor(innerHeight * 0.6))}` : "" });
  picture.addEventListener("load", () => remote.scrollIntoView({ block: "nearest" }), { once: true });
});

// The second click of a pair must not answer the next dialog.
byId("accept").addEventListener("click", (event) => event.detail > 1 && event.preventDefault());

byId("dialog").addEventListener("keydown", ({ key, isComposing }) => key === "Escape" && !isComposing && answerDialog({ kind: "dismiss_dialog" }));

byId("dialog").addEventListener("submit", (event) => {
  event.preventDefault();
  const [user, reply] = /** @type {HTMLInputElement[]} */ ([byId("user"), byId("reply")]);
  answerDialog({ kind: "accept_dialog", text: user.hidden ? reply.value : `${user.value}:${reply.value}` });
});

document.addEventListener("DOMContentLoaded", watchPage);
// One replica can announce a change that another has not read when it renders the page.
setInterval(() => !document.hidden && !("ended" in byId("control").dataset) && changed(), 3000);
