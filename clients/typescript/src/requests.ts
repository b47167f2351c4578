import {
  clone,
  create,
  type DescMessage,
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
    return clone(schema, create(schema, request));
  } catch (cause) {
    const field = isFieldError(cause) ? cause.field().name : "";
    const problem = cause instanceof Error ? cause.message : String(cause);
    throw new FanfoldError(Code.InvalidArgument, `bad ${field || "request"}: ${problem}`, {
      field,
      cause,
    });
  }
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
