// Why a call gave no result.

/** The base of this package's errors. */
export class LodestarError extends Error {
  override name = this.constructor.name;
}

/** The gate is missing, has ended, or could not take a request. Nothing runs without it. */
export class GateError extends LodestarError {}

/** A value has no JSON form, so the gate cannot read it. */
export class NotJson extends LodestarError {}

/** Stands in for a tool's own error whose text had a secret in it. */
export class ToolError extends LodestarError {}

export interface Refusal {
  kind: string;
  reason: string;
  message: string;
  action_id?: string;
  request_id?: string;
}

/** The call was stopped, or its result was kept back. The message is fit to give to the model. */
export class Refused extends LodestarError {
  readonly kind: string;
  readonly reason: string;
  readonly action_id: string | undefined;

  constructor(
    refusal: Refusal,
    readonly tool: string,
    /** The agent's own text: escape it for display. */
    readonly args: unknown,
  ) {
    super(refusal.message);
    ({ kind: this.kind, reason: this.reason, action_id: this.action_id } = refusal);
  }
}

/** The call needs a person's signature, and has not run. A grant serves the same call, made again. */
export class Held extends Refused {
  /** What `lodestar approve grant` takes. */
  readonly request_id: string;

  constructor(refusal: Refusal, tool: string, args: unknown) {
    super(refusal, tool, args);
    this.request_id = refusal.request_id ?? "";
  }
}

export function textOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  try {
    return typeof error === "string" ? error : (JSON.stringify(error) ?? "");
  } catch {
    return String(error);
  }
}

const MORE = "\nWith it: ";
const DEEPEST = 6;

export type Attributes = Record<string, unknown>;

/** An error, and then its causes and members. */
function linked(first: unknown): unknown[] {
  const errors = new Set([first]);
  for (const error of errors) {
    if (error instanceof Error && error.cause !== undefined) errors.add(error.cause);
    if (error instanceof AggregateError) for (const member of error.errors) errors.add(member);
  }
  return [...errors];
}

export function wholeTextOf(error: unknown): string {
  return linked(error).map(textOf).join(MORE);
}

/** The data in the attributes of an error and of each that is linked to it, such as a response's body. */
export function attributesOf(error: unknown): Attributes[] {
  return linked(error).map((each) => (each instanceof Error ? (data({ ...each }, []) as Attributes) : {}));
}

/** Replaces each attribute that had a secret with its data, masked. It says whether all could be replaced. */
export function maskAttributes(error: unknown, sent: Attributes[], masked: Attributes[]): boolean {
  return linked(error).every((each, at) =>
    Object.entries(masked[at] ?? {}).every(
      ([name, value]) =>
        JSON.stringify(value) === JSON.stringify(sent[at]?.[name]) ||
        Reflect.defineProperty(each as object, name, { value }),
    ),
  );
}

/** Leaves out what is the program's own, such as a socket or a stream, and what contains itself. */
function data(value: unknown, outer: unknown[]): unknown {
  if (["string", "number", "boolean"].includes(typeof value)) return value;
  if (typeof value !== "object" || value === null) return null;
  if (outer.length > DEEPEST || outer.includes(value)) return null;
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  const inner = (item: unknown) => data(item, [...outer, value]);
  if (Array.isArray(value)) return value.map(inner);
  const prototype: unknown = Object.getPrototypeOf(value);
  // A class with `toJSON`, as a client's headers have, is data too.
  if (prototype !== Object.prototype && prototype !== null && !("toJSON" in value)) return null;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, inner(item)]));
}

/** What stands in for an error, given its whole text with secrets masked. */
export function maskedError(masked: string): ToolError {
  const [message, ...causes] = masked.split(MORE);
  return new ToolError(message, causes.length > 0 ? { cause: causes.join("\n") } : undefined);
}
