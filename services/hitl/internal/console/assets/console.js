// Keeps a page that the server rendered up to date. Nothing on it ever moves to make room:
// new items go at the end and finished ones stay, so that a click lands on what was aimed at.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

// Storage belongs to one port, unlike a cookie, so no other server can read or replace this.
const signIn = document.body.dataset.resume ?? "";
localStorage.setItem("sign-in", signIn);
sessionStorage.removeItem("resuming");

/** Fetches, and puts the cookie back if another server of this host has replaced it. @param {string} url @param {RequestInit} [init] */
async function request(url, init) {
  const response = await fetch(url, init);
  if (response.status !== 401) return response;
  await fetch("/signin/resume", { method: "POST", body: new URLSearchParams({ resume: signIn }), redirect: "manual" });
  return fetch(url, init);
}

/** How far the server's clock is ahead of this one, in milliseconds. */
const skew = Date.parse(document.body.dataset.now ?? "") - Date.now();

function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const at = new Date(time.dateTime);
    const left = Math.max(0, Math.floor((at.getTime() - Date.now() - skew) / 1000));
    const [hours, minutes] = [Math.floor(left / 3600), Math.floor(left / 60) % 60];
    let text = at.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    if (time.classList.contains("left")) text = hours ? `${hours} h ${minutes} min left` : `${minutes}:${String(left % 60).padStart(2, "0")} left`;
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @type {WeakMap<Element, string>} each part as the server last sent it */
const sent = new WeakMap();

/** @param {ParentNode} root */
function remember(root) {
  for (const part of root.querySelectorAll("[data-part]")) sent.set(part, part.outerHTML);
}

/** Replaces the parts that have changed, and keeps a half-written note and the focus. @param {ParentNode} fresh */
function updateParts(fresh) {
  for (const part of fresh.querySelectorAll("[data-part]")) {
    const old = byId(part.id);
    if (!old || old === part || sent.get(old) === part.outerHTML) continue;
    sent.set(part, part.outerHTML);
    const focused = old.contains(document.activeElement) ? document.activeElement : null;
    const [note, draft] = [part.querySelector("textarea"), old.querySelector("textarea")];
    if (note && draft) note.value = draft.value;
    if (part instanceof HTMLElement && old.matches(".answer")) part.style.minHeight = `${old.offsetHeight}px`;
    old.replaceWith(part);
    const heir = focused && document.getElementById(focused.id);
    if (focused) (heir?.matches(":not(:disabled)") ? heir : part.closest("article"))?.focus({ preventScroll: true });
  }
  showTimes();
}

/** @param {Response} response */
async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Shows how an item that has left its list ended. @param {HTMLElement} item */
async function finish(item) {
  const response = item.dataset.src ? await request(item.dataset.src) : null;
  const final = response?.ok ? (await parse(response)).getElementById(item.id) : null;
  if (final) {
    item.dataset.status = final.dataset.status;
    updateParts(final);
  } else {
    markEnded(item, true);
  }
}

/** @param {HTMLElement} item @param {boolean} ended */
function markEnded(item, ended) {
  item.dataset.status = ended ? "ended" : "pending";
  item.inert = item.classList.toggle("ended", ended);
}

/** Names the waiting requests whose real values are on the page, so that they are not fetched again. */
function knownCards() {
  const cards = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("[data-real][data-status=pending]"));
  return { "Known-Cards": [...cards].map((card) => card.dataset.real).join(" ") };
}

/** Gives the real values to a request that was first shown masked, since its browser service was slow. @param {Element} item */
function unmask(item) {
  const old = byId(item.id);
  if (!old || !item.matches("[data-real]") || old.matches("[data-real]")) return;
  old.dataset.real = item.getAttribute("data-real") ?? "";
  for (const part of ["h2", ".why", ".facts"]) old.querySelector(part)?.replaceWith(item.querySelector(part) ?? "");
}

async function refresh() {
  const response = await request(location.pathname, { headers: knownCards() });
  if (response.status === 404) return location.reload();
  if (!response.ok || response.redirected) throw new Error(response.statusText);
  const fresh = await parse(response);
  document.title = fresh.title;
  const list = byId("list");
  const items = [...(fresh.getElementById("list")?.children ?? [])];
  const gone = [.../** @type {HTMLCollectionOf<HTMLElement>} */ (list?.children ?? [])].filter(
    (item) => ((item.dataset.status ?? "pending") === "pending" || item.querySelector("[data-open]")) && !items.some(({ id }) => id === item.id));
  // A console that has just started lists nothing until it has read the log.
  for (const { id } of items) if (byId(id)?.inert) markEnded(byId(id), false);
  items.forEach(unmask);
  for (const item of items.filter(({ id }) => !byId(id))) {
    remember(item);
    list.append(item);
    byId("news").textContent = `New: ${item.querySelector("h2, a")?.textContent}`;
  }
  updateParts(fresh);
  await Promise.all(gone.map(finish));
}

let [refreshing, stale] = [false, false];

/** Refreshes now or, if that is under way, once more after it. */
async function changed() {
  stale = true;
  if (refreshing) return;
  for (refreshing = true; stale;) {
    stale = false;
    byId("offline").hidden = await refresh().then(() => true, () => false);
  }
  refreshing = false;
}

/** @type {EventSource | undefined} */
let changes;

// A browser has few connections to one server, so of the hidden tabs only an inbox keeps one.
function listen() {
  changes?.close();
  if (document.hidden && document.body.dataset.page !== "inbox") return;
  changes = new EventSource("/updates");
  changes.onmessage = changed;
  changes.onerror = () => {
    byId("offline").hidden = false;
    // A browser gives up on an error status, which is what a proxy sends while the console restarts.
    if (changes?.readyState === EventSource.CLOSED) setTimeout(() => changed().then(listen), 2000);
  };
}

/** The text of a refusal. @param {Response} response */
async function problemIn(response) {
  const page = await parse(response);
  return (page.querySelector("#problem, p.error:not([hidden])") ?? page.body).textContent?.trim() || response.statusText;
}

/**
 * Moves the focus to the next request that can be answered, just before its controls, so that a repeated key answers nothing.
 * @param {HTMLElement} card @param {boolean} scroll false for a pointer, which must not find another button beneath it
 */
function focusNext(card, scroll) {
  const cards = [...document.querySelectorAll("article.request")];
  const at = cards.indexOf(card);
  const next = [...cards.slice(at + 1), ...cards.slice(0, at)].find((other) => other.querySelector("[value=approve]:enabled"));
  if (!next) return;
  /** @type {HTMLElement} */ (next.querySelector(".answer")).focus({ preventScroll: true });
  if (scroll) next.scrollIntoView();
}

/** Answers without leaving the inbox. @param {HTMLFormElement} form @param {HTMLElement | null} button */
async function answer(form, button) {
  const card = /** @type {HTMLElement} */ (form.closest("article"));
  const body = new URLSearchParams([...new FormData(form, button)].map(([name, value]) => [name, String(value)]));
  const byKeyboard = Boolean(button?.matches(":focus-visible"));
  card.querySelector(":scope > .error")?.remove();
  try {
    const response = await request(form.action, { method: "POST", body, headers: knownCards() });
    if (!response.ok) throw new Error(await problemIn(response));
    updateParts(await parse(response));
    byId("news").textContent = card.querySelector(".outcome, .vote, .terms")?.textContent ?? "";
    if (card.contains(document.activeElement) || document.activeElement === document.body) focusNext(card, byKeyboard);
  } catch (error) {
    card.append(Object.assign(document.createElement("p"), { className: "error", role: "alert", textContent: `Not done: ${/** @type {Error} */ (error).message}` }));
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form instanceof HTMLFormElement && form.action.endsWith("/signout")) localStorage.removeItem("sign-in");
  if (!(form instanceof HTMLFormElement) || !("inline" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  answer(form, event.submitter).finally(() => (form.ariaBusy = "false"));
});

/** @param {EventTarget | null} image */
function noPicture(image) {
  const frame = image instanceof HTMLImageElement && image.closest(".picture");
  if (!frame) return;
  frame.classList.add("missing");
  frame.removeAttribute("href");
  frame.textContent = "No picture of the page";
}

document.addEventListener("error", ({ target }) => noPicture(target), true);
for (const image of document.images) if (image.complete && !image.naturalWidth && image.currentSrc) noPicture(image);

remember(document);
showTimes();
setInterval(showTimes, 1000);
// A server that dies logs nothing for a while, so no event would say that its requests are over.
setInterval(() => !document.hidden && document.querySelector(".request[data-status=pending]") && changed(), 2000);
if (byId("list") || byId("control")) {
  listen();
  document.addEventListener("visibilitychange", listen);
}
