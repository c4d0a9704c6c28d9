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

/** An error's message, and then those of its causes and members. */
export function wholeTextOf(first: unknown): string {
  const errors = new Set([first]);
  for (const error of errors) {
    if (error instanceof Error && error.cause !== undefined) errors.add(error.cause);
    if (error instanceof AggregateError) for (const member of error.errors) errors.add(member);
  }
  return [...errors].map(textOf).join(MORE);
}

/** What stands in for an error, given its whole text with secrets masked. */
export function maskedError(masked: string): ToolError {
  const [message, ...causes] = masked.split(MORE);
  return new ToolError(message, causes.length > 0 ? { cause: causes.join("\n") } : undefined);
}
