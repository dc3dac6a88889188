// The text that CSS puts before and after an element.

/** For each style sheet, the selectors of the elements that it may give words, and the number of rules that it had. @type {WeakMap<CSSStyleSheet, {rules: string | number, selectors: string[]}>} */
const wordyRules = new WeakMap();
/** Those of all the document's sheets, kept only until the page can next run. @type {string | null} */
let wordySelector = null;

/** @typedef {{shown: string, alternative: string | undefined}} ContentStrings */

/** The strings of a computed content property, and its alternative text if it has one. @param {string} content @param {(call: string) => string} [counter] @returns {ContentStrings} */
function contentStrings(content, counter) {
  const sides = [""];
  for (const [token, text, call] of content.matchAll(/url\("(?:[^"\\]|\\.)*"\)|"((?:[^"\\]|\\.)*)"|(counters?\((?:"(?:[^"\\]|\\.)*"|[^")])*\))|\//g)) {
    if (token === "/") sides.push("");
    else sides[sides.length - 1] += call ? counter?.(call) ?? "" : unescapeCSS(text ?? "");
  }
  return { shown: sides[0], alternative: sides[1] };
}

/** The words of a pseudo-element; icon glyphs and punctuation are not words. @param {Element} el @param {string} pseudo */
function generatedText(el, pseudo) {
  const style = getComputedStyle(el, pseudo);
  const { content } = style;
  if (content === "none" || content === "normal" || style.display === "none" || style.visibility !== "visible" || style.height === "0px") return "";
  const { shown, alternative } = (/counters?\(/.test(content) && countedStrings(el, pseudo)) || contentStrings(content);
  const text = alternative ?? shown;
  if (!/[\p{L}\p{N}]/u.test(text)) return "";
  return alternative !== undefined || style.display !== "inline" ? ` ${text} ` : text;
}

/** @param {CSSRuleList} rules @returns {string[]} */
function wordySelectors(rules) {
  return [...rules].flatMap((rule) => {
    if (rule instanceof CSSImportRule) return rule.styleSheet ? sheetSelectors(rule.styleSheet) : [];
    if (rule instanceof CSSMediaRule && rule.conditionText === "print") return [];
    const { cssRules, style, selectorText = "&" } = /** @type {Partial<CSSStyleRule>} */ (rule);
    const content = style?.content ?? "";
    const wordy = content && (/(attr|counters?|var)\(/.test(content) || /[\p{L}\p{N}]/u.test(Object.values(contentStrings(content)).join("")));
    const own = selectorText.includes("&") ? "*" : selectorText.replace(/(^|[\s,>+~])(?=::)/g, "$1*").replace(/::(before|after)/g, "");
    return [...(wordy ? [own] : []), ...(cssRules?.length ? wordySelectors(cssRules) : [])];
  });
}

/** @param {CSSStyleSheet} sheet @returns {string[]} */
function sheetSelectors(sheet) {
  try {
    const rules = ruleCount(sheet);
    if (wordyRules.get(sheet)?.rules !== rules) wordyRules.set(sheet, { rules, selectors: wordySelectors(sheet.cssRules) });
    return wordyRules.get(sheet)?.selectors ?? [];
  } catch {
    return ["*"]; // another origin's
  }
}

/** Whether CSS may give an element words. It spares a page of links the cost of asking for the style of each one's pseudo-elements. @param {Element} el */
function mayHaveGeneratedText(el) {
  if (wordySelector === null) {
    const selectors = [...document.styleSheets, ...document.adoptedStyleSheets].flatMap(sheetSelectors);
    wordySelector = selectors.includes("*") ? "*" : selectors.length > 0 ? `:is(${selectors})` : "";
    queueMicrotask(() => { wordySelector = null; });
  }
  return (wordySelector !== "" && el.matches(wordySelector)) || el.getRootNode() !== document;
}
