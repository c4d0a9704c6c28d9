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

/** Hides the calls that the filters leave out. */
export function filterCalls() {
  const { text, verdict } = wanted();
  const calls = [...byId("calls").querySelectorAll("details")];
  for (const call of calls) {
    const hasText = (call.textContent ?? "").toLowerCase().includes(text.toLowerCase());
    call.hidden = !hasText || (verdict !== "" && call.dataset.verdict !== verdict);
  }
  byId("none").hidden = calls.some((call) => !call.hidden);
}

document.getElementById("timeline")?.addEventListener("input", filterCalls);
