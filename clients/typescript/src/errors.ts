import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { type Duration, DurationSchema, durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import type { Error as FailedResult } from "./gen/fanfold/v1/feed_pb.js";

interface Details {
  reason?: string;
  field?: string;
  retryAfterMs?: number;
  cause?: unknown;
}

/** A call failed, and any retries did too. */
export class FanfoldError extends Error {
  override name = "FanfoldError";
  readonly code: Code;
  /** The server's reason, such as INVALID_FIELD. It is empty when the server did not answer. */
  readonly reason: string;
  /** The request's field that was refused, as the .proto files spell it, or empty. */
  readonly field: string;
  /** How long the server asked the caller to wait, if it did. */
  readonly retryAfterMs: number | undefined;
  /**
   * A write's ID. After Unavailable, DeadlineExceeded or Canceled the write may be stored, so
   * repeat it with this ID. It is empty for `batchWrite`, whose writes each have their own.
   */
  requestId = "";

  constructor(code: Code, message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.reason = details.reason ?? "";
    this.field = details.field ?? "";
    this.retryAfterMs = details.retryAfterMs;
  }
}

/**
 * Events after the cursor are no longer kept, so no retry can help. Rebuild whatever the events
 * kept up to date, and start again without a cursor.
 */
export class CursorExpiredError extends FanfoldError {
  override name = "CursorExpiredError";
}

/** Converts what a transport threw, for a call that its caller has not given up. */
export function errorFrom(thrown: unknown): FanfoldError {
  if (thrown instanceof FanfoldError) return thrown;
  const { code, rawMessage, details, cause } = ConnectError.from(thrown);
  if (code === Code.Canceled) {
    const message = "the server dropped the call: it is overloaded or stopping";
    return new FanfoldError(Code.Unavailable, message, { reason: "CALL_DROPPED" });
  }
  // Connect has no code for a failure of the network. It gives that a cause, which a server's error
  // never has, or calls it a protocol error if a stream was cut inside a message.
  const hasFailedHere = cause !== undefined && (code === Code.Unknown || code === Code.Aborted);
  if (hasFailedHere || rawMessage === "protocol error: incomplete envelope") {
    const message = `the connection failed: ${detailOf(cause) || rawMessage}`;
    return new FanfoldError(Code.Unavailable, message, { cause });
  }
  const found = readDetails(details);
  const Kind = found.reason === "CURSOR_EXPIRED" ? CursorExpiredError : FanfoldError;
  return new Kind(code, rawMessage, { ...found, cause });
}

/** Node says only "fetch failed". Its cause has the address, or a list of those that were tried. */
function detailOf(failure: unknown): string | undefined {
  const cause = (failure as Error | undefined)?.cause as Partial<AggregateError> | undefined;
  return cause?.message || cause?.errors?.at(-1)?.message;
}

/** Converts one failed result of a batch. */
export function errorFromResult({ code, message, reason, field, retryDelay }: FailedResult) {
  const retryAfterMs = retryDelay && delayMs(retryDelay);
  return new FanfoldError(code in Code ? code : Code.Unknown, message, {
    reason,
    field,
    retryAfterMs,
  });
}

// Of each google.rpc message, only field 1 is needed, which spares a browser their descriptors.
function readDetails(details: ConnectError["details"]): Details {
  const found: Details = {};
  for (const detail of details) {
    if (!("type" in detail)) continue;
    try {
      const first = fieldOne(detail.value);
      if (detail.type === "google.rpc.ErrorInfo") {
        found.reason = new TextDecoder().decode(first);
      } else if (detail.type === "google.rpc.BadRequest") {
        found.field = new TextDecoder().decode(fieldOne(first));
      } else if (detail.type === "google.rpc.RetryInfo") {
        found.retryAfterMs = delayMs(fromBinary(DurationSchema, first));
      }
    } catch {
      // A proxy may garble the details. The code and the message still stand.
    }
  }
  return found;
}

function fieldOne(message: Uint8Array): Uint8Array {
  const reader = new BinaryReader(message);
  while (reader.pos < reader.len) {
    const [number, wireType] = reader.tag();
    if (number === 1) return reader.bytes();
    reader.skip(wireType, number);
  }
  return new Uint8Array();
}

function delayMs(delay: Duration): number {
  return Math.max(0, durationMs(delay));
}
