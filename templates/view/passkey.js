
// Deciding a request, and a command's errand. Both end in the browser's own prompt for a passkey.

/** @typedef {{origin: string, challenge: string, command: string, enrol?: string, sign?: string}} Errand */

/** ES256 or, where an authenticator lacks that, RS256. */
const ALGORITHMS = [-7, -257];

const card = { request: "", version: "", isAnswered: false };

/** @type {(bytes: ?ArrayBuffer) => string} As base64url. */
const spelt = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes ?? []))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** @type {(text: string) => Uint8Array<ArrayBuffer>} */
const unspelt = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

/** @type {(cause: unknown) => never} */
function unsigned(cause) {
  throw new Error(`Nothing was signed. The browser says: ${inWords(cause)}`);
}

/**
 * @param {string} id Of the credential.
 * @param {string} challenge
 */
async function signWith(id, challenge) {
  /** @type {PublicKeyCredentialRequestOptions} */
  const publicKey = {
    challenge: new TextEncoder().encode(challenge),
    allowCredentials: [{ type: "public-key", id: unspelt(id) }],
    userVerification: "required",
  };
  const used = /** @type {PublicKeyCredential} */ (await navigator.credentials.get({ publicKey }).catch(unsigned));
  const { clientDataJSON, authenticatorData, signature } = /** @type {AuthenticatorAssertionResponse} */ (used.response);
  return { client_data: spelt(clientDataJSON), authenticator_data: spelt(authenticatorData), signature: spelt(signature) };
}

/**
 * @param {string} name
 * @param {string} challenge
 */
async function makePasskey(name, challenge) {
  /** @type {PublicKeyCredentialCreationOptions} */
  const publicKey = {
    challenge: new TextEncoder().encode(challenge),
    rp: { name: "Lodestar" },
    user: { id: crypto.getRandomValues(new Uint8Array(16)), name, displayName: `${name} (Lodestar)` },
    pubKeyCredParams: ALGORITHMS.map((alg) => ({ type: "public-key", alg })),
    authenticatorSelection: { residentKey: "preferred", userVerification: "required" },
  };
  const made = /** @type {PublicKeyCredential} */ (await navigator.credentials.create({ publicKey }).catch(unsigned));
  const response = /** @type {AuthenticatorAttestationResponse} */ (made.response);
  return {
    id: made.id,
    public_key: spelt(response.getPublicKey()),
    client_data: spelt(response.clientDataJSON),
    authenticator_data: spelt(response.getAuthenticatorData()),
  };
}

/**
 * Runs `work` with the buttons of `part` off, and shows in `line` how it went.
 * @param {string} part
 * @param {string} line
 * @param {() => Promise<string>} work
 */
async function attempt(part, line, work) {
  byId(part).inert = true;
  say(line, "");
  const [tone, words] = await work().then((done) => ["granted", done], (problem) => ["denied", inWords(problem)]);
  byId(part).inert = false;
  byId(line).className = `banner ${tone}`;
  say(line, words ?? "");
}

/** Keeps up the card of the request that the address names, if it names one. */
async function showRequest() {
  const [request, dialog] = [named().get("request") ?? "", /** @type {HTMLDialogElement} */ (byId("request"))];
  if (request !== card.request) {
    Object.assign(card, { request, version: "", isAnswered: false });
    fill("card", "");
    say("outcome", "");
  }
  if (!request) return dialog.close();
  if (!dialog.open) dialog.showModal();
  try {
    const query = new URLSearchParams({ origin: location.origin, seen: card.version });
    const answer = await ask(`requests/${encodeURIComponent(request)}?${query}`, { secret: named().get("key") });
    /** @type {{version: string, card: ?string, ended: ?string}} */
    const { version, card: html, ended } = await answer.json();
    if (request !== card.request) return;
    const isFirst = !card.version;
    card.version = version;
    if (html) fill("card", html);
    if (isFirst) chooseLastSigner();
    dialog.classList.toggle("ended", ended !== null);
    say("ended", card.isAnswered ? "" : (ended ?? ""));
    showTimes();
  } catch (problem) {
    say("ended", inWords(problem));
    // A link from an earlier run still serves a browser that has this run's token.
    if (problem instanceof Error && problem.cause === 401 && named().has("key")) location.replace(`#request=${request}`);
  }
}

function chooseLastSigner() {
  for (const option of byId("card").querySelectorAll("option")) {
    if (option.value === localStorage.getItem("signer")) option.selected = true;
  }
}

/** @param {string} ruling */
async function decide(ruling) {
  const signer = /** @type {HTMLSelectElement} */ (byId("signer"));
  const reason = /** @type {HTMLInputElement} */ (byId("reason")).value;
  const [path, secret] = [`requests/${encodeURIComponent(card.request)}`, named().get("key")];
  const choice = { ruling, reason, approver: signer.value, subject: byId("facts").dataset.subject };
  const { body, challenge } = await (await ask(`${path}/draft`, { body: choice, secret })).json();
  const assertion = await signWith(signer.selectedOptions[0]?.dataset.credential ?? "", challenge);
  const done = await (await ask(`${path}/answer`, { body: { body, assertion }, secret, isSlow: true })).json();
  localStorage.setItem("signer", choice.approver);
  card.isAnswered = true;
  return done;
}

byId("card").addEventListener("click", async ({ target }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  const ruling = button?.dataset.ruling;
  if (ruling) return attempt("card", "outcome", () => decide(ruling));
  if (!button) return;
  await navigator.clipboard.writeText(button.textContent ?? "");
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
});

/** @param {string} secret */
async function showErrand(secret) {
  history.replaceState(null, "", "/");
  byId("errand").hidden = false;
  await attempt("errand-go", "errand-outcome", async () => {
    /** @type {Errand} */
    const { challenge, command, enrol, sign = "" } = await (await ask("errand", { secret })).json();
    say("errand-title", enrol ? `Make a passkey for ${enrol}` : "Sign with your passkey");
    byId("errand-command").textContent = command;
    byId("errand-go").textContent = enrol ? "Make the passkey" : "Sign";
    byId("errand-asks").hidden = false;
    const reply = async () => {
      await ask("errand", { secret, body: await (enrol ? makePasskey(enrol, challenge) : signWith(sign, challenge)) });
      byId("errand-asks").hidden = true;
      return "Sent to your terminal, which says how it went. You can close this page.";
    };
    byId("errand-go").onclick = () => attempt("errand-go", "errand-outcome", reply);
    return "";
  });
}
