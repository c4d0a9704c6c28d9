
// What every part of the dashboard needs. The server renders and escapes each panel; the page only asks for them
// and puts them in place.

const PATIENCE_MS = 10_000;

// The token leaves the address bar, where a screenshot would show it. It is kept for this origin's other tabs,
// and is worthless once its dashboard has ended.
const given = new URLSearchParams(location.search).get("token");
if (given) localStorage.setItem("token", given);
history.replaceState(null, "", `/${location.hash}`);

/** @type {WeakMap<Node, string>} Each child of a panel as the server sent it. */
const sent = new WeakMap();

/** @returns {URLSearchParams} What the address names after its `#`, unless that is a session. */
const named = () => new URLSearchParams(location.hash.slice(1));

/** @type {(problem: unknown) => string} */
const inWords = (problem) => (problem instanceof Error ? problem.message : String(problem));

/**
 * @param {string} path
 * @param {{body?: object, secret?: ?string, isSlow?: boolean}} [how] With a body, it posts.
 * @returns {Promise<Response>}
 */
async function ask(path, { body, secret, isSlow } = {}) {
  const response = await fetch(`/api/${path}`, {
    ...(body && { method: "POST", body: JSON.stringify(body) }),
    headers: { Authorization: `Bearer ${secret ?? localStorage.getItem("token")}` },
    signal: isSlow ? null : AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => null);
  // A proxy in front answers for a dashboard that has gone.
  if (!response || response.status > 500) throw new Error("The dashboard does not answer.");
  if (!response.ok) throw new Error(await response.text(), { cause: response.status });
  return response;
}

/**
 * Changes a panel in place, so that focus, selected text, typed text and open calls stay as they are.
 * @param {string} id
 * @param {string} html
 * @param {(child: Element) => boolean} [stays] Which children to keep at the end, if they are no longer sent.
 */
function fill(id, html, stays = () => false) {
  const [panel, parsed, focused] = [byId(id), document.createElement("template"), document.activeElement];
  if (sent.get(panel) === html) return;
  sent.set(panel, html);
  parsed.innerHTML = html;
  const fresh = [...parsed.content.children];
  const left = [...panel.children].filter((old) => stays(old) && !fresh.some((child) => child.id === old.id));
  patchChildren(panel, [...fresh, ...left]);
  // Moving an element takes its focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * A child is known by its id, or else by its place among those that have none.
 * @param {Element} parent
 * @param {Node[]} fresh
 */
function patchChildren(parent, fresh) {
  const idOf = (/** @type {Node} */ node) => (node instanceof Element ? node.id : "");
  const old = [...parent.childNodes];
  const [withId, without] = [new Map(old.map((node) => [idOf(node), node])), old.filter((node) => !idOf(node)).reverse()];
  const children = fresh.map((node) => {
    const twin = idOf(node) ? withId.get(idOf(node)) : without.pop();
    withId.delete(idOf(node));
    return twin?.nodeName === node.nodeName ? patch(twin, node) : node;
  });
  const kept = new Set(children);
  for (const node of old) if (!kept.has(node)) node.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** @type {(old: Node, fresh: Node) => Node} */
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return old;
  if (!(old instanceof Element && fresh instanceof Element)) return Object.assign(old, { nodeValue: fresh.nodeValue });
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, [...fresh.childNodes]);
  return old;
}

/**
 * Shows a line of text, or hides its place. A pair of backticks marks code.
 * @param {string} id
 * @param {string} words
 */
function say(id, words) {
  const line = byId(id);
  if (sent.get(line) === words) return;
  sent.set(line, words);
  const code = (/** @type {string} */ text) => Object.assign(document.createElement("code"), { textContent: text });
  line.replaceChildren(...words.split("`").map((part, at) => (at % 2 ? code(part) : part)));
  line.hidden = !words;
}

function showTimes() {
  for (const time of document.querySelectorAll("time[data-since], time[data-until]")) {
    const ahead = (Date.parse(time.getAttribute("datetime") ?? "") - Date.now()) / 1000;
    const seconds = Math.max(0, time.hasAttribute("data-since") ? -ahead : ahead);
    const units = /** @type {const} */ ([[86400, "d"], [3600, "h"], [60, "m"]]);
    const [size, unit] = units.find(([length]) => seconds >= 2 * length) ?? [1, "s"];
    time.textContent = `${Math.floor(seconds / size)}${unit} ${time.hasAttribute("data-since") ? "ago" : "more"}`;
  }
}
