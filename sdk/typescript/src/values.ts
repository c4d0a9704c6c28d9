// From JavaScript's values to JSON, and from what the gate changed back to JavaScript's values.

import { NotJson } from "./errors.js";

type Fields = Record<string, unknown>;

/** Deeper than the gate reads, and shallow enough to find a value that contains itself. */
const DEEPEST = 200;
const TOO_DEEP = "a value contains itself, or is nested too deeply";

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function decoded(bytes: Uint8Array): [string, "utf8" | "latin1"] {
  try {
    return [new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes), "utf8"];
  } catch {
    return [Buffer.from(bytes).toString("latin1"), "latin1"];
  }
}

/** One level of a value, in a form that `JSON.stringify` loses nothing of. */
function parts(value: unknown): unknown {
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)))
    return String(value);
  if (typeof value === "function" || typeof value === "symbol") throw unreadable(typeof value);
  if (value instanceof Uint8Array) return decoded(value)[0];
  if (hasToJson(value)) return value.toJSON();
  if (!isFields(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (value instanceof ArrayBuffer) return decoded(new Uint8Array(value))[0];
  if (value instanceof Set) return [...value];
  if (value instanceof Map)
    return [...value.keys()].every((key) => typeof key === "string") ? Object.fromEntries(value) : [...value];
  if (value instanceof Error) return { ...value, name: value.name, message: value.message };
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (kind !== "Object") throw unreadable(kind);
  if (Symbol.asyncIterator in value) throw unreadable("stream");
  return value;
}

function hasToJson(value: unknown): value is { toJSON(): unknown } {
  return typeof value === "object" && value !== null && typeof (value as Fields).toJSON === "function";
}

function unreadable(kind: string): NotJson {
  return new NotJson(`Lodestar cannot read a ${kind}; use JSON values, or an object with a toJSON method`);
}

/** `whole` with each item mapped. It is copied only if one changes. */
function mapped(whole: unknown, map: (item: unknown, key: string | number) => unknown): unknown {
  if (typeof whole !== "object" || whole === null) return whole;
  const fields = whole as Fields;
  let copy: Fields | undefined;
  for (const key of Array.isArray(whole) ? whole.keys() : Object.keys(whole)) {
    const item = map(fields[key], key);
    if (Object.is(item, fields[key])) continue;
    copy ??= (Array.isArray(whole) ? whole.slice() : { ...whole }) as Fields;
    copy[key] = item;
  }
  return copy ?? whole;
}

export function plain(value: unknown, depth = 0): unknown {
  if (typeof value === "string") return value;
  if (depth > DEEPEST) throw new NotJson(TOO_DEEP);
  return mapped(parts(value), (item) => plain(item, depth + 1));
}

/** A copy that later changes to `value` do not reach. What cannot change, such as a string, is shared. */
export function snapshot(value: unknown, depth = 0): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (depth > DEEPEST) throw new NotJson(TOO_DEEP);
  const copy = (item: unknown) => snapshot(item, depth + 1);
  if (value instanceof Uint8Array) return Uint8Array.prototype.slice.call(value);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Date) return new Date(value);
  if (value instanceof URL) return new URL(value.href);
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  if (hasToJson(value)) {
    const form = copy(value.toJSON());
    try {
      const twin = isPlain ? undefined : instanceLike(value, copy);
      if (twin && JSON.stringify(plain(twin)) === JSON.stringify(plain(form))) return twin;
    } catch {
      // Its state is private, so only its JSON form can be copied.
    }
    return form;
  }
  if (Array.isArray(value)) return value.map(copy);
  if (isPlain) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
  if (value instanceof Set) return new Set([...value].map(copy));
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [copy(key), copy(item)]));
  // This throws for what cannot be read.
  parts(value);
  return instanceLike(value, copy);
}

/** An instance of the same class, with a copy of each field that is not private. */
function instanceLike(value: object, copy: (item: unknown) => unknown): object {
  const twin = Object.create(Object.getPrototypeOf(value) as object | null) as object;
  for (const key of Object.getOwnPropertyNames(value)) {
    const enumerable = Object.prototype.propertyIsEnumerable.call(value, key);
    const field = { value: copy((value as Fields)[key]), enumerable, writable: true, configurable: true };
    Object.defineProperty(twin, key, field);
  }
  return twin;
}

/** `value` with the gate's changes to its JSON form. The parts that are unchanged keep their types. */
export function restore<T>(value: T, changed: unknown): T {
  const own = parts(value);
  if (typeof own !== "object" || own === null) {
    if ((own ?? null) === (changed ?? null)) return value;
    return (value instanceof Uint8Array ? Buffer.from(String(changed), decoded(value)[1]) : changed) as T;
  }
  if (!isSameShape(own, changed)) return changed as T;
  const restored = mapped(own, (item, key) => restore(item, (changed as Fields)[key]));
  if (restored === own) return value;
  if (value instanceof Set) return new Set(restored as unknown[]) as T;
  if (value instanceof Map) {
    return new Map(
      Array.isArray(restored) ? (restored as [unknown, unknown][]) : Object.entries(restored as Fields),
    ) as T;
  }
  return restored as T;
}

function isSameShape(own: object, changed: unknown): boolean {
  if (Array.isArray(own)) return Array.isArray(changed) && changed.length === own.length;
  const keys = Object.keys(own).filter((key) => (own as Fields)[key] !== undefined);
  return (
    isFields(changed) &&
    keys.length === Object.keys(changed).length &&
    keys.every((key) => Object.hasOwn(changed, key))
  );
}
