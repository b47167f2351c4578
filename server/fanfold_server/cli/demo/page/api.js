// Fanfold's HTTP API: the Connect protocol, in JSON.

const SERVICE = "/fanfold.v1.FeedService/";
const CALL_TIMEOUT_MS = 20_000;
// A stream's message starts with a byte of flags, and then its length in four bytes.
const PREFIX_BYTES = 5;
const END_OF_STREAM = 2;

export class ApiError extends Error {
  constructor({ code, message }) {
    super(message || code);
    this.code = code;
  }
}

/** Makes one call. It fails with an ApiError, unless `signal` has cancelled it. */
export async function call(method, request, signal) {
  const timeout = AbortSignal.timeout(CALL_TIMEOUT_MS);
  try {
    const either = signal ? AbortSignal.any([signal, timeout]) : timeout;
    const response = await send(method, "application/json", JSON.stringify(request), either);
    return await response.json();
  } catch (error) {
    throw explained(error, signal);
  }
}

/** Makes a write under a new request ID, unless the request has one. */
export function write(method, request) {
  return call(method, { requestId: newRequestId(), ...request });
}

/** Yields the messages of a watch stream. Such a stream only ever ends with an error. */
export async function* stream(method, request, signal) {
  try {
    const response = await send(method, "application/connect+json", envelope(request), signal);
    for await (const { flags, message } of envelopes(response.body)) {
      if (flags & END_OF_STREAM) throw message.error ? new ApiError(message.error) : noAnswer();
      yield message;
    }
    throw noAnswer();
  } catch (error) {
    throw explained(error, signal);
  }
}

// crypto.randomUUID is missing from a page that comes from another machine without TLS.
export function newRequestId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

async function send(method, contentType, body, signal) {
  const headers = { "content-type": contentType, "connect-protocol-version": "1" };
  const response = await fetch(SERVICE + method, { method: "POST", headers, body, signal });
  if (response.ok) return response;
  const fallback = { code: "unknown", message: `the server answered ${response.status}` };
  throw new ApiError({ ...fallback, ...(await response.json().catch(() => null)) });
}

function noAnswer() {
  return new ApiError({ code: "unavailable", message: "the server is not answering" });
}

function explained(error, signal) {
  if (signal?.aborted) return signal.reason;
  return error instanceof ApiError ? error : noAnswer();
}

function envelope(message) {
  const json = new TextEncoder().encode(JSON.stringify(message));
  const bytes = new Uint8Array(PREFIX_BYTES + json.length);
  new DataView(bytes.buffer).setUint32(1, json.length);
  bytes.set(json, PREFIX_BYTES);
  return bytes;
}

// The network may split a message, or deliver several at once.
async function* envelopes(body) {
  const reader = body.getReader();
  let held = new Uint8Array();
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    held = Uint8Array.from([...held, ...chunk.value]);
    while (held.length >= PREFIX_BYTES) {
      const end = PREFIX_BYTES + new DataView(held.buffer).getUint32(1);
      if (held.length < end) break;
      const json = new TextDecoder().decode(held.subarray(PREFIX_BYTES, end));
      yield { flags: held[0], message: JSON.parse(json) };
      held = held.slice(end);
    }
  }
}
