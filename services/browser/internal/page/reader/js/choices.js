// The group that a radio button or an option is one choice of.

const MAX_CHOICES = 500;
const CHOICE_GROUP = "[role=radiogroup],[role=listbox],[role=menu],[role=group],fieldset";

/** @param {Element} el */
function isChosen(el) {
  return checkedOf(el) === "true" || el.getAttribute("aria-selected") === "true";
}

/** See reader.Group. @param {Element} el @param {string} role */
function groupFacts(el, role) {
  if (!/^(radio|option|menuitemradio)$/.test(role) || el instanceof HTMLOptionElement) return undefined;
  const root = /** @type {Document | ShadowRoot} */ (el.getRootNode());
  const native = el instanceof HTMLInputElement && el.name ? el : null;
  const holder = closest(flatParent(el), (at) => at.matches(role === "option" ? "[role=listbox]" : CHOICE_GROUP));
  const members = native
    ? [...root.querySelectorAll("input")].filter((other) => other.type === "radio" && other.name === native.name && other.form === native.form)
    : [...(holder ?? el.parentElement)?.querySelectorAll(`[role=${role}]`) ?? []];
  // A fieldset that holds other fields too names a section, and not this choice.
  const own = holder && (!native || [...holder.querySelectorAll("input,select,textarea")].every((field) => members.includes(field) || field.matches("[type=hidden]")));
  return {
    label: ((own ? nameOf(holder, false) : "") || (native?.name ?? "")).slice(0, MAX_UNSEEN_NAME),
    n: entryOf((native ? members[0] : holder ?? el.parentElement) ?? el).n,
    members: members.slice(0, MAX_CHOICES).map((member) => entryOf(member).n),
    chosen: members.filter(isChosen).slice(0, MAX_CHOICES).map((member) => nameOf(member, true) || (member.getAttribute("value") ?? "")),
    multiple: holder?.getAttribute("aria-multiselectable") === "true",
  };
}
