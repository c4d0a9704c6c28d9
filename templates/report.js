// The timeline's filters. The dashboard's script follows this one, in the same module.

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @returns {{text: string, verdict: string}} What the filters ask for. */
export function wanted() {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const chosen = /** @type {HTMLInputElement} */ (document.querySelector("[name=verdict]:checked"));
  return { text: search.value.trim(), verdict: chosen.value };
}

/** @type {WeakMap<Element, string>} What a search looks in, for each call that has been searched. */
const texts = new WeakMap();

/**
 * @param {Element} call
 * @returns {string}
 */
function textOf(call) {
  const text = texts.get(call) ?? (call.textContent ?? "").toLowerCase();
  texts.set(call, text);
  return text;
}

/**
 * Setting `hidden` to what it is already would have the browser work out every style again.
 * @param {HTMLElement} element
 * @param {boolean} isShown
 */
function reveal(element, isShown) {
  if (element.hidden === isShown) element.hidden = !isShown;
}

/** Hides the calls that the filters leave out, and the prompts that are left with none. */
export function filterCalls() {
  const { text, verdict } = wanted();
  const [lowered, list] = [text.toLowerCase(), byId("calls")];
  for (const call of list.querySelectorAll("details")) {
    const isInGroup = verdict === "" || (call.dataset.groups ?? "").split(" ").includes(verdict);
    reveal(call, isInGroup && (lowered === "" || textOf(call).includes(lowered)));
  }
  const hasCall = (/** @type {Element} */ part) => part.querySelector("details:not([hidden])") !== null;
  for (const part of list.querySelectorAll("div.turn, div.calls")) {
    reveal(/** @type {HTMLElement} */ (part), hasCall(part));
  }
  byId("none").hidden = hasCall(list);
}

// On paper nothing can be opened.
addEventListener("beforeprint", () => {
  for (const file of document.querySelectorAll(".files details")) file.setAttribute("open", "");
});

document.getElementById("timeline")?.addEventListener("input", filterCalls);
