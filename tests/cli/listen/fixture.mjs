// The server that the conformance suite's scenarios describe, on stdio and in both eras. Whatever
// needs the client's input is written once, in rounds; for a legacy client the rounds become requests.

import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";

/** @typedef {Record<string, any>} Fields */
/** @typedef {{params: Fields, capabilities: Fields, log: (data: string) => void}} Call */
/** @typedef {(call: Call) => Fields | Promise<Fields>} Handler */

const META = "io.modelcontextprotocol/";
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAA=";
const STATE = randomUUID();
const IDENTITY = { name: "fixture", version: "1" };
const CAPABILITIES = {
  tools: { listChanged: true },
  prompts: { listChanged: true },
  resources: { subscribe: true, listChanged: true },
  completions: {},
  logging: {},
};
const STRING = { type: "string" };
const IMAGE = { type: "image", data: PNG, mimeType: "image/png" };

/** @type {Fields | undefined} A legacy client's `initialize`. */
let hello;
/** @type {Map<unknown, (answer: Fields) => void>} */
const asked = new Map();
/** @type {Map<unknown, Fields>} The filter of each open `subscriptions/listen`. */
const listeners = new Map();

const send = (/** @type {Fields} */ message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (/** @type {string} */ words) => ({ type: "text", text: words });
const says = (/** @type {string} */ words) => ({ content: [text(words)] });
const prompt = (/** @type {Fields[]} */ ...parts) => ({ messages: parts.map((content) => ({ role: "user", content })) });

/** @type {(code: number, message: string, data?: Fields) => Error} */
const failure = (code, message, data) => new Error(message, { cause: { code, message, data } });

/** @type {(uri: string, words: string) => Fields} */
const embedded = (uri, words) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: words } });

/** @type {(message: string, properties: Fields) => Fields} */
const form = (message, properties) => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});

/** @type {(words: string) => Fields} */
const sample = (words) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: text(words) }], maxTokens: 100 },
});

const NAME = form("What is your name?", { name: STRING });
const CONFIRM = form("Please confirm", { ok: { type: "boolean" } });
const ROOTS = { method: "roots/list", params: {} };
const titled = (/** @type {string} */ noun) => [1, 2, 3].map((n) => ({ const: `value${n}`, title: `${noun} ${n}` }));
const capabilityFor = (/** @type {Fields} */ request) => request.method.split("/")[0];

/**
 * Asks for each round's inputs in turn, and then reports the last answers.
 * @type {(rounds: Fields[], options?: {hasState?: boolean, finish?: (words: string) => Fields}) => Handler}
 */
const asking = (rounds, { hasState = false, finish = says } = {}) => ({ params, capabilities }) => {
  const states = rounds.map((_, index) => `${STATE}-${index}`);
  const round = params.requestState === undefined ? 0 : states.indexOf(params.requestState);
  if (round < 0) throw failure(-32602, "The state is not this server's");
  const missing = Object.values(rounds[round]).map(capabilityFor).find((name) => !capabilities[name]);
  if (missing) throw failure(-32021, `This needs ${missing}`, { requiredCapabilities: { [missing]: {} } });
  const isAnswered = Object.keys(rounds[round]).every((key) => params.inputResponses?.[key] instanceof Object);
  const next = isAnswered ? round + 1 : round;
  if (next === rounds.length) return finish(`state-ok: ${JSON.stringify(params.inputResponses)}`);
  return { resultType: "input_required", inputRequests: rounds[next], requestState: hasState ? states[next] : undefined };
};

/** @type {(report: (call: Call, step: number) => void) => Handler} */
const inSteps = (report) => async (call) => {
  for (const step of [0, 1, 2]) {
    report(call, step);
    await pause(20);
  }
  return says("Done");
};

/** @type {(list: string, entries: () => Record<string, Handler>, handler: Handler) => Handler} */
const changing = (list, entries, handler) => () => {
  entries()[`added_${Object.keys(entries()).length}`] = handler;
  const method = `notifications/${list}/list_changed`;
  if (hello) send({ method });
  for (const [id, filter] of listeners) {
    if (filter[`${list}ListChanged`]) send({ method, params: { _meta: { [`${META}subscriptionId`]: id } } });
  }
  return says("Changed");
};

const logging = inSteps(({ log }, step) => log(["Tool execution started", "Tool processing data", "Tool execution completed"][step]));

/** @type {Record<string, Handler>} */
const prompts = {
  test_simple_prompt: () => prompt(text("This is a simple prompt for testing.")),
  test_prompt_with_arguments: ({ params: { arguments: given } }) =>
    prompt(text(`Prompt with arguments: arg1='${given.arg1}', arg2='${given.arg2}'`)),
  test_prompt_with_embedded_resource: ({ params }) =>
    prompt(embedded(params.arguments.resourceUri, "Embedded resource content for testing."), text("Please process it.")),
  test_prompt_with_image: () => prompt(IMAGE, text("Please analyze the image above.")),
  test_input_required_result_prompt: asking([{ user_context: form("What context?", { context: STRING }) }], {
    finish: (words) => prompt(text(words)),
  }),
};

/** @type {Record<string, Handler>} */
const tools = {
  test_simple_text: () => says("This is a simple text response for testing."),
  test_image_content: () => ({ content: [IMAGE] }),
  test_audio_content: () => ({ content: [{ type: "audio", data: WAV, mimeType: "audio/wav" }] }),
  test_embedded_resource: () => ({ content: [embedded("test://embedded-resource", "This is an embedded resource content.")] }),
  test_multiple_content_types: () => ({ content: [text("Three kinds:"), IMAGE, embedded("test://mixed-content-resource", "Mixed")] }),
  test_error_handling: () => ({ ...says("This tool intentionally returns an error for testing"), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: inSteps(({ params }, step) => {
    const progressToken = params._meta?.progressToken;
    if (progressToken !== undefined) send({ method: "notifications/progress", params: { progressToken, progress: step * 50, total: 100 } });
  }),
  test_sampling: (call) => asking([{ answer: sample(call.params.arguments.prompt) }])(call),
  test_elicitation: (call) => asking([{ user: form(call.params.arguments.message, { username: STRING, email: STRING }) }])(call),
  test_elicitation_sep1034_defaults: asking([{
    user: form("Review these", {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }]),
  test_elicitation_sep1330_enums: asking([{
    user: form("Choose", {
      untitledSingle: { type: "string", enum: ["option1", "option2", "option3"] },
      titledSingle: { type: "string", oneOf: titled("Option") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2", "option3"] } },
      titledMulti: { type: "array", items: { anyOf: titled("Choice") } },
    }),
  }]),
  test_missing_capability: asking([{ answer: sample("Say anything") }]),
  test_streaming_elicitation: asking([{ user_name: NAME }]),
  test_input_required_result_elicitation: asking([{ user_name: NAME }]),
  test_input_required_result_sampling: asking([{ capital_question: sample("What is the capital of France?") }]),
  test_input_required_result_list_roots: asking([{ client_roots: ROOTS }]),
  test_input_required_result_request_state: asking([{ confirm: CONFIRM }], { hasState: true }),
  test_input_required_result_tampered_state: asking([{ confirm: CONFIRM }], { hasState: true }),
  test_input_required_result_multiple_inputs: asking(
    [{ user_name: NAME, greeting: sample("Generate a greeting"), client_roots: ROOTS }],
    { hasState: true },
  ),
  test_input_required_result_multi_round: asking(
    [{ step1: NAME }, { step2: form("What is your favorite color?", { color: STRING }) }],
    { hasState: true },
  ),
  test_input_required_result_capabilities: (call) => {
    const wishes = Object.entries({ user_name: NAME, greeting: sample("Generate a greeting") });
    return asking([Object.fromEntries(wishes.filter(([, request]) => call.capabilities[capabilityFor(request)]))])(call);
  },
  test_trigger_tool_change: changing("tools", () => tools, () => says("New")),
  test_trigger_prompt_change: changing("prompts", () => prompts, () => prompt(text("New"))),
  test_mirrored_header: ({ params }) => says(`Region ${params.arguments.region}`),
  json_schema_2020_12_tool: () => says("Noted"),
};

/** @type {Fields} */
const schemas = {
  test_mirrored_header: { properties: { region: { type: "string", "x-mcp-header": "Region" } } },
  json_schema_2020_12_tool: JSON.parse(`{
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
    "properties": {"address": {"$ref": "#/$defs/address"}, "contactMethod": {"enum": ["phone", "email"]}},
    "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
    "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
    "then": {"required": ["phone"]},
    "else": {"required": ["email"]},
    "additionalProperties": false
  }`),
};

/** @type {Record<string, Fields>} */
const resources = {
  "test://static-text": { mimeType: "text/plain", text: "This is the content of the static text resource." },
  "test://static-binary": { mimeType: "image/png", blob: PNG },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched" },
};

const described = (/** @type {string} */ name) => ({ name, description: "A part of the conformance fixture." });
const cached = (/** @type {Fields} */ result) => (hello ? result : { ...result, ttlMs: 0, cacheScope: "public" });

/** @type {(entries: Record<string, Handler>) => Handler} */
const byName = (entries) => (call) => {
  if (!Object.hasOwn(entries, call.params.name)) throw failure(-32602, "There is no such name");
  return entries[call.params.name](call);
};

/** @type {Record<string, Handler>} */
const methods = {
  initialize: ({ params }) => {
    hello = params;
    return { protocolVersion: params.protocolVersion, capabilities: CAPABILITIES, serverInfo: IDENTITY };
  },
  "server/discover": () =>
    cached({ supportedVersions: ["2026-07-28"], capabilities: CAPABILITIES, _meta: { [`${META}serverInfo`]: IDENTITY } }),
  "logging/setLevel": () => ({}),
  "resources/subscribe": () => ({}),
  "resources/unsubscribe": () => ({}),
  "completion/complete": () => ({ completion: { values: ["paris", "park"], hasMore: false } }),
  "tools/list": () =>
    cached({ tools: Object.keys(tools).map((name) => ({ ...described(name), inputSchema: { type: "object", ...schemas[name] } })) }),
  "tools/call": byName(tools),
  "prompts/list": () => cached({ prompts: Object.keys(prompts).map(described) }),
  "prompts/get": byName(prompts),
  "resources/list": () => cached({ resources: Object.keys(resources).map((uri) => ({ uri, ...described(uri) })) }),
  "resources/templates/list": () => cached({ resourceTemplates: [{ uriTemplate: "test://template/{id}/data", ...described("data") }] }),
  "resources/read": ({ params: { uri } }) => {
    const id = /^test:\/\/template\/([^/]+)\/data$/.exec(uri)?.[1];
    const content = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : resources[uri];
    if (!content) throw failure(hello ? -32002 : -32602, "Resource not found", { uri });
    return cached({ contents: [{ uri, ...content }] });
  },
};

/** @type {(request: Fields) => Promise<Fields>} */
const ask = (request) =>
  new Promise((resolve) => {
    const id = randomUUID();
    asked.set(id, resolve);
    send({ id, ...request });
  });

/** @type {(method: string, params: Fields) => Promise<Fields>} */
async function answer(method, params) {
  if (!Object.hasOwn(methods, method)) throw failure(-32601, "Method not found");
  const capabilities = hello?.capabilities ?? params._meta?.[`${META}clientCapabilities`];
  if (!capabilities && method !== "initialize") throw failure(-32602, "Neither `initialize` nor `_meta` came");
  const log = (/** @type {string} */ data) => {
    if (hello || params._meta[`${META}logLevel`]) send({ method: "notifications/message", params: { level: "info", data } });
  };
  const result = await methods[method]({ params, capabilities, log });
  if (!hello) return { resultType: "complete", ...result };
  if (!result.inputRequests) return result;
  const answers = Object.entries(result.inputRequests).map(async ([key, request]) => {
    const response = await ask(request);
    if (response.error) throw failure(-32603, response.error.message);
    return [key, response.result];
  });
  const inputResponses = Object.fromEntries(await Promise.all(answers));
  return answer(method, { ...params, inputResponses, requestState: result.requestState });
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const { id, method, params = {} } = message;
  if (method === undefined) {
    asked.get(id)?.(message);
  } else if (method === "notifications/cancelled") {
    listeners.delete(params.requestId);
  } else if (method === "subscriptions/listen") {
    listeners.set(id, params.notifications);
    const accepted = { notifications: params.notifications, _meta: { [`${META}subscriptionId`]: id } };
    send({ method: "notifications/subscriptions/acknowledged", params: accepted });
  } else if (id !== undefined) {
    answer(method, params).then(
      (result) => send({ id, result }),
      (/** @type {Error} */ error) => send({ id, error: error.cause ?? { code: -32603, message: error.message } }),
    );
  }
}
