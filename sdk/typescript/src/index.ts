// Puts an agent's tools behind Lodestar, which grades, judges and records each call before it runs.

export { GateError, Held, LodestarError, NotJson, Refused, ToolError } from "./errors.js";
export { Guard, type Run, autoApprovePolicy, wrap } from "./guard.js";
export type * from "./types.js";
