
// The dashboard. The server renders and escapes every panel; this only asks for them and puts them in place.

/** @typedef {{latest: ?string, stopped: ?string, sessions: string, holds: string}} Overview */
/** @typedef {{version: string, progress: ?number, panels: ?Record<string, string>}} Update */

const POLL_MS = 500;

// The token leaves the address bar, where a screenshot would show it, and lasts as long as the tab.
const given = new URLSearchParams(location.search).get("token");
if (given) sessionStorage.setItem("token", given);
history.replaceState(null, "", `/${location.hash}`);

const shown = { session: "", version: "", isPaused: false, isSearch: false, feed: "" };

/** @type {WeakMap<Element, string>} Each element as the server sent it. */
const sent = new WeakMap();

/**
 * @param {string} path
 * @param {string} [method]
 * @returns {Promise<Response>}
 */
async function ask(path, method = "GET") {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(`/api/${path}`, { method, headers }).catch(() => {
    throw new Error("The dashboard is not running. What is shown here may be out of date.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * Leaves alone what has not changed, so that focus, selected text and open calls stay as they are.
 * @param {string} id
 * @param {string} html
 */
function fill(id, html) {
  const [panel, parsed] = [byId(id), document.createElement("template")];
  parsed.innerHTML = html;
  const unchanged = new Map([...panel.children].map((child) => [sent.get(child), child]));
  const children = [...parsed.content.children].map((fresh) => {
    const source = fresh.outerHTML;
    const kept = unchanged.get(source);
    unchanged.delete(source);
    sent.set(fresh, source);
    if (fresh.id && document.getElementById(fresh.id)?.hasAttribute("open")) fresh.setAttribute("open", "");
    return kept ?? fresh;
  });
  for (const old of Array.from(panel.children)) if (!children.includes(old)) old.remove();
  children.forEach((child, at) => {
    if (panel.children[at] !== child) panel.insertBefore(child, panel.children[at] ?? null);
  });
}

function showFeed() {
  const { text, verdict } = wanted();
  if (!shown.isPaused && !shown.isSearch) fill("calls", shown.feed);
  if (!shown.isSearch) filterCalls();
  byId("further").hidden = shown.isSearch || text + verdict === "";
  byId("pause").textContent = shown.isPaused || shown.isSearch ? "Go live" : "Pause";
  byId("pause").ariaPressed = String(shown.isPaused || shown.isSearch);
}

function showTimes() {
  for (const time of document.querySelectorAll("time[data-since], time[data-until]")) {
    const ahead = (Date.parse(time.getAttribute("datetime") ?? "") - Date.now()) / 1000;
    const units = /** @type {const} */ ([[86400, "d"], [3600, "h"], [60, "m"]]);
    const [size, unit] = units.find(([seconds]) => Math.abs(ahead) >= 2 * seconds) ?? [1, "s"];
    const length = `${Math.floor(Math.abs(ahead) / size)}${unit}`;
    const waiting = ahead > 0 ? `; the agent waits ${length} more` : "; a grant serves its retry";
    time.textContent = time.hasAttribute("data-since") ? `${length} ago` : waiting;
  }
}

/** @param {Overview} overview */
function showOverview({ latest, stopped, sessions, holds }) {
  fill("sessions", sessions);
  fill("holds", holds);
  showTimes();
  if (!location.hash && latest) history.replaceState(null, "", `#${latest}`);
  for (const link of byId("sessions").querySelectorAll("a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
  byId("nothing").hidden = latest !== null;
  byId("stopped").hidden = stopped === null;
  byId("stop").hidden = stopped !== null;
  const waiting = byId("holds").querySelector(".tally")?.textContent;
  document.title = waiting ? `(${waiting}) Lodestar` : "Lodestar";
}

/** @returns {Promise<boolean>} Whether there is more of the log to read. */
async function showSession() {
  const session = location.hash.slice(1);
  if (!/^[0-9a-f]+$/.test(session)) return false;
  if (session !== shown.session) Object.assign(shown, { session, version: "", isPaused: false, isSearch: false });
  /** @type {Update} */
  const { version, progress, panels } = await (await ask(`sessions/${session}/panels?seen=${shown.version}`)).json();
  if (session !== shown.session) return false;
  shown.version = version;
  if (panels) {
    const { calls = "", ...others } = panels;
    Object.entries(others).forEach(([id, html]) => fill(id, html));
    shown.feed = calls;
    showFeed();
  }
  byId("session").hidden = byId("download").hidden = false;
  byId("checking").hidden = progress === null;
  byId("progress").setAttribute("value", String(progress ?? 0));
  return progress !== null;
}

/** @param {unknown} [problem] */
function showStatus(problem) {
  byId("problem").hidden = !problem;
  byId("problem").textContent = problem instanceof Error ? problem.message : "";
  byId("status").textContent = problem ? "Reconnecting" : "Live";
  byId("status").className = problem ? "held" : "allowed";
}

/** @returns {Promise<boolean>} Whether to ask again at once. */
async function refresh() {
  try {
    showOverview(await (await ask("overview")).json());
    const isBehind = !document.hidden && (await showSession());
    showStatus();
    return isBehind;
  } catch (problem) {
    showStatus(problem);
    return false;
  }
}

async function poll() {
  setTimeout(poll, (await refresh()) ? 0 : POLL_MS);
}

async function searchWholeSession() {
  const { text, verdict } = wanted();
  const query = new URLSearchParams(verdict ? { text, verdict } : { text });
  const rows = await (await ask(`sessions/${shown.session}/search?${query}`)).json();
  shown.isSearch = true;
  byId("calls").replaceChildren();
  fill("calls", rows);
  byId("none").hidden = rows !== "";
  showFeed();
}

async function saveReport() {
  const page = await (await ask(`sessions/${shown.session}/report`)).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(page), download: "trust-report.html" });
  link.click();
  URL.revokeObjectURL(link.href);
}

/**
 * @param {string} id
 * @param {string} type
 * @param {(event: Event) => unknown} handle
 */
function on(id, type, handle) {
  byId(id).addEventListener(type, (event) => Promise.resolve(handle(event)).catch(showStatus));
}

const dialog = /** @type {HTMLDialogElement} */ (byId("confirm"));
on("stop", "click", () => dialog.showModal());
on("cancel", "click", () => dialog.close());
on("really", "click", () => ask("stop", "POST").finally(() => dialog.close()).then(refresh));
on("download", "click", saveReport);
on("further", "click", searchWholeSession);
on("search", "keydown", (event) => event instanceof KeyboardEvent && event.key === "Enter" && searchWholeSession());
on("timeline", "input", () => {
  shown.isSearch = false;
  showFeed();
});
on("pause", "click", () => {
  Object.assign(shown, { isPaused: !shown.isPaused && !shown.isSearch, isSearch: false });
  showFeed();
});
on("holds", "click", async ({ target }) => {
  const button = target instanceof Element ? target.closest("[data-copy]") : null;
  if (!button) return;
  await navigator.clipboard.writeText(button.textContent ?? "");
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
});
addEventListener("hashchange", refresh);
poll();
