
// The sessions, the held calls, the feed and the kill switch.

/**
 * @typedef {{latest: ?string, stopped: ?string, waiting: number}} Summary
 * @typedef {Summary & Record<"notices" | "projects" | "sessions" | "holds" | "nothing", string>} Overview
 * @typedef {{version: string, progress: ?number, panels: ?Record<string, string>}} Update
 */

const POLL_MS = 500;

/** The feed shows what a search `found`, or else what it had when it was `paused`, or else the `live` rows. */
const unread = () => ({
  version: "",
  live: "",
  paused: /** @type {?string} */ (null),
  found: /** @type {?string} */ (null),
});
const shown = { session: "", older: 0, searches: 0, ...unread() };

/**
 * Makes a change without moving the call that the person is reading.
 * @param {() => void} change
 */
function keepingPlace(change) {
  const top = (/** @type {Element} */ call) => call.getBoundingClientRect().top;
  const isInView = (/** @type {Element} */ call) => call.getBoundingClientRect().bottom > 0 && top(call) < innerHeight;
  const anchor = [...byId("calls").children].find((call) => isInUse(call) && isInView(call));
  const before = anchor && top(anchor);
  change();
  if (anchor?.isConnected && before !== undefined) scrollBy(0, top(anchor) - before);
}

/** @type {(call: Element) => boolean} */
const isInUse = (call) => call.matches("[open], :focus-within");

function showFeed() {
  const isLive = shown.found === null && shown.paused === null;
  fill("calls", shown.found ?? shown.paused ?? shown.live, (call) => isLive && isInUse(call));
  // A row is changed in place as its call goes on, so what was kept of its text may be out of date.
  for (const call of byId("calls").children) texts.delete(call);
  if (shown.found === null) filterCalls();
  byId("further").hidden = shown.found !== null || Object.values(wanted()).join("") === "";
  byId("pause").textContent = isLive ? "Pause" : "Go live";
  byId("pause").ariaPressed = String(!isLive);
}

/** Drops a search's result, and any that is on its way. */
function endSearch() {
  if (shown.found !== null) fill("calls", "");
  Object.assign(shown, { found: null, searches: shown.searches + 1 });
}

async function searchWholeSession() {
  const terms = Object.entries(wanted()).filter(([, value]) => value);
  if (terms.length === 0) return;
  const search = ++shown.searches;
  const rows = await (await ask(`sessions/${shown.session}/search?${new URLSearchParams(terms)}`, { isSlow: true })).json();
  if (search !== shown.searches) return;
  shown.found = rows;
  fill("calls", "");
  showFeed();
  byId("none").hidden = rows !== "";
}

/** @param {Overview} overview */
function showOverview({ latest, stopped, waiting, ...panels }) {
  Object.entries(panels).forEach(([id, html]) => fill(id, html));
  showTimes();
  if (/^#[0-9a-f]+$/.test(location.hash)) choose(location.hash.slice(1));
  else if (!shown.session && latest) choose(latest);
  if (!location.hash && shown.session) history.replaceState(null, "", `#${shown.session}`);
  for (const link of byId("sessions").querySelectorAll("a")) link.ariaCurrent = link.hash === `#${shown.session}` ? "page" : null;
  byId("projects").hidden = byId("projects").children.length < 3;
  byId("stop").hidden = stopped !== null;
  if (stopped !== null) say("unstopped", "");
  say("waiting", waiting ? `${waiting} waiting` : "");
  document.title = waiting ? `(${waiting}) Lodestar` : "Lodestar";
}

/** @param {string} session */
function choose(session) {
  if (session === shown.session) return;
  endSearch();
  Object.assign(shown, { session, ...unread() });
  fill("calls", "");
  byId("session").hidden = true;
}

/** @returns {Promise<boolean>} Whether there is more of the log to read. */
async function showSession() {
  const { session } = shown;
  if (!session) return false;
  const answer = await ask(`sessions/${session}/panels?seen=${shown.version}`).catch((problem) => {
    // Its ticks would stand for a log that nobody can check.
    if (session === shown.session) byId("session").hidden = byId("download").hidden = true;
    throw problem;
  });
  /** @type {Update} */
  const { version, progress, panels } = await answer.json();
  if (session !== shown.session) return false;
  shown.version = version;
  keepingPlace(() => {
    byId("session").hidden = byId("download").hidden = false;
    byId("checking").hidden = progress === null;
    if (!panels) return;
    const { calls = "", ...others } = panels;
    shown.live = calls;
    Object.entries(others).forEach(([id, html]) => fill(id, html));
    showFeed();
  });
  byId("progress").setAttribute("value", String(progress ?? 0));
  return progress !== null;
}

/** @type {(words: string, tone: string) => void} */
function showStatus(words, tone) {
  say("status", words);
  byId("status").className = tone;
}

/** @returns {Promise<boolean>} Whether to ask again at once. */
async function refresh() {
  await showRequest();
  // A notification's link opens one request, and nothing else.
  if (named().has("key")) return false;
  let isConnected = false;
  try {
    const project = /** @type {HTMLSelectElement} */ (byId("projects")).value;
    const query = new URLSearchParams({ project, older: String(shown.older), session: shown.session });
    /** @type {Overview} */
    const overview = await (await ask(`overview?${query}`)).json();
    isConnected = true;
    keepingPlace(() => showOverview(overview));
    if (byId("notices").querySelector(".denied")) showStatus("Stopped", "denied");
    else showStatus("Live", "allowed");
    const isBehind = !document.hidden && (await showSession());
    say("problem", "");
    return isBehind;
  } catch (problem) {
    say("problem", inWords(problem) + (isConnected || !shown.session ? "" : " What is shown here may be out of date."));
    if (!isConnected) showStatus("Offline", "held");
    return false;
  }
}

async function poll() {
  setTimeout(poll, (await refresh()) ? 0 : POLL_MS);
}

/** A failure stays on the page until agents are seen to be stopped, or the person tries again. */
async function stopAll() {
  say("unstopped", "");
  byId("really").inert = true;
  await ask("stop", { body: {} }).catch((problem) =>
    say("unstopped", `Not stopped: agents may still be running. Run \`lodestar guard stop\` in a terminal. (${inWords(problem)})`),
  );
  byId("really").inert = false;
  confirmation.close();
  await refresh();
}

async function saveReport() {
  const page = await (await ask(`sessions/${shown.session}/report`, { isSlow: true })).blob();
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
  const fail = (/** @type {unknown} */ problem) => say("failure", inWords(problem));
  byId(id).addEventListener(type, (event) => {
    say("failure", "");
    Promise.resolve(handle(event)).catch(fail);
  });
}

function leaveRequest() {
  if (named().has("request")) location.hash = shown.session;
}

const confirmation = /** @type {HTMLDialogElement} */ (byId("confirm"));
on("stop", "click", () => confirmation.showModal());
on("cancel", "click", () => confirmation.close());
on("really", "click", stopAll);
on("download", "click", saveReport);
on("further", "click", searchWholeSession);
on("search", "keydown", (event) => event instanceof KeyboardEvent && event.key === "Enter" && searchWholeSession());
on("timeline", "input", () => {
  endSearch();
  showFeed();
});
on("pause", "click", () => {
  shown.paused = shown.paused === null && shown.found === null ? shown.live : null;
  endSearch();
  showFeed();
});
on("waiting", "click", () => byId("holds").querySelector(".button")?.dispatchEvent(new MouseEvent("click")));
on("back", "click", leaveRequest);
on("request", "cancel", leaveRequest);
on("projects", "change", () => {
  shown.older = 0;
  return refresh();
});
on("sessions", "click", ({ target }) => {
  if (!(target instanceof Element && target.closest("#older"))) return;
  shown.older++;
  return refresh();
});

const errand = named().get("errand");
addEventListener("hashchange", () => (errand || named().has("errand") ? location.reload() : refresh()));
byId("dashboard").hidden = errand !== null;
if (errand) showErrand(errand);
else poll();
