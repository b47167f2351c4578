import {
  clone,
  create,
  type DescField,
  type DescMessage,
  type DescOneof,
  isMessage,
  type Message,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";
import { isFieldError } from "@bufbuild/protobuf/reflect";
import { Code } from "@connectrpc/connect";
import { FanfoldError } from "./errors.js";
import { BatchWriteRequestSchema } from "./gen/fanfold/v1/feed_pb.js";

/**
 * Checks a request and copies it. The caller may then change or reuse its own, and a request ID
 * that is set on the copy does not turn the caller's next write into a retry.
 */
export function ownCopy<Schema extends DescMessage>(
  schema: Schema,
  request?: MessageInitShape<Schema>,
): MessageShape<Schema> {
  try {
    // It is `clone` that checks each scalar's type and range.
    return clone(schema, copyMessage(schema, request ?? {}, "") as MessageShape<Schema>);
  } catch (cause) {
    if (cause instanceof FanfoldError) throw cause;
    const problem = cause instanceof Error ? cause.message : String(cause);
    throw refusal(isFieldError(cause) ? cause.field().name : "", problem, cause);
  }
}

/** `create` alone drops what it does not know, so a misspelt `audience` would make a post public. */
function copyMessage(schema: DescMessage, given: unknown, name: string): Message {
  if (!isRecord(given)) throw refusal(name, `expected the fields of a ${schema.name}`);
  const fields: Record<string, unknown> = {};
  for (const member of schema.members) {
    const value = given[member.localName];
    fields[member.localName] =
      member.kind === "oneof" ? copyChoice(member, value ?? {}) : copyField(member, value);
  }
  for (const key of Object.keys(given)) {
    if (!Object.hasOwn(fields, key) && key !== "$typeName" && key !== "$unknown") {
      throw refusal(key, `${schema.name} has no such field`);
    }
  }
  return Object.assign(create(schema, fields), { $unknown: given.$unknown });
}

function copyChoice(oneof: DescOneof, given: unknown): unknown {
  if (isRecord(given)) {
    const field = oneof.fields.find(({ localName }) => localName === given.case);
    if (field) return { case: given.case, value: copyField(field, given.value) };
    if (Object.values(given).every((value) => value === undefined)) return undefined;
  }
  throw refusal(
    oneof.name,
    `expected { case, value }, with a case like ${oneof.fields[0]?.localName}`,
  );
}

function copyField(field: DescField, given: unknown): unknown {
  if (given == null) return undefined;
  const copy = (value: unknown) => {
    if (field.message) return copyMessage(field.message, value, field.name);
    // `clone` calls `slice`, which does not copy a Buffer.
    return value instanceof Uint8Array ? new Uint8Array(value) : value;
  };
  if (field.fieldKind === "list") {
    if (!Array.isArray(given)) throw refusal(field.name, "expected an array");
    return given.map(copy);
  }
  if (field.fieldKind !== "map") return copy(given);
  if (!isRecord(given)) throw refusal(field.name, "expected a plain object");
  return Object.fromEntries(Object.entries(given).map(([key, value]) => [key, copy(value)]));
}

/** Not a Date, a Map or a Promise, which would each read as an object with nothing in it. */
function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function refusal(field: string, problem: string, cause?: unknown): FanfoldError {
  const message = `bad ${field || "request"}: ${problem}`;
  return new FanfoldError(Code.InvalidArgument, message, { field, cause });
}

/** Gives each write an ID for all its attempts, unless it has one. Returns the request's, if any. */
export function setRequestIds(request: Message): string {
  if (isMessage(request, BatchWriteRequestSchema)) {
    for (const write of request.requests) {
      if (write.request.value) setRequestIds(write.request.value);
    }
  }
  if (!("requestId" in request)) return "";
  request.requestId ||= randomId();
  return String(request.requestId);
}

// Not `crypto.randomUUID`, which a page that is served without TLS does not have.
function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
