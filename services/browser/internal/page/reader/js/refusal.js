// Notices when the browser refuses to submit a form, which it tells a person in a bubble that is no part of the page.

const PROBLEMS = ["valueMissing", "typeMismatch", "patternMismatch", "tooShort", "tooLong", "rangeUnderflow", "rangeOverflow", "stepMismatch", "badInput", "customError"];

/** The last click or Enter, and the fields that were found invalid since. @type {{by: Element, submitter: Element, event: Event, invalid: Event[], fields: Element[]} | null} */
let attempt = null;

/** @param {Event} event */
function watchAttempt(event) {
  const [by] = event.composedPath();
  if (!event.isTrusted || !(by instanceof Element)) return;
  if (event.type === "invalid") {
    if (attempt && attempt.fields.length < 100) {
      attempt.invalid.push(event);
      attempt.fields.push(by);
    }
  } else if (event.type === "click" || (event instanceof KeyboardEvent && event.key === "Enter")) {
    attempt = { by, submitter: event.type === "click" ? activated(by) : enterTarget(by), event, invalid: [], fields: [] };
  } else {
    attempt = null;
  }
}

/** Some of these events stay inside a shadow root. @param {EventTarget} root */
function watchAttempts(root) {
  for (const type of ["click", "keydown", "invalid", "submit"]) root.addEventListener(type, watchAttempt, true);
}

/** See reader.Refusal. A script that only asks whether a field is valid causes none. */
function takeRefusal() {
  if (!attempt || attempt.fields.length === 0) return undefined;
  const { by, submitter, event, invalid } = attempt;
  const fields = attempt.fields.filter(isField).filter((field) => !field.validity.valid);
  const form = isSubmitter(submitter) || (event.type === "keydown" && submitter instanceof HTMLInputElement) ? submitter.form : null;
  const checked = form && !event.defaultPrevented && !formProperty(form, "noValidate") && !submitter.hasAttribute("formnovalidate");
  // When a script has the browser report a field, that takes the focus.
  const reported = fields.find((field) => field === focused() && field !== submitter && field !== by && !invalid.some((e) => e.defaultPrevented));
  const field = (checked && fields.find((other) => other.form === form)) || reported;
  attempt = null;
  if (!field) return undefined;
  const problem = PROBLEMS.find((name) => Reflect.get(field.validity, name));
  return { n: entryOf(field).n, message: field.validationMessage.slice(0, 4000), problem, more: new Set(fields).size - 1 };
}

watchAttempts(globalThis);
