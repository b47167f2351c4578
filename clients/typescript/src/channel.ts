import type {
  DescMessage,
  DescMethodServerStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { Call } from "./call.js";
import { errorFrom, FanfoldError } from "./errors.js";
import type { CallOptions, Settings, Token } from "./options.js";

/** Starts calls, and makes single attempts. An attempt fails only with a FanfoldError. */
export class Channel {
  readonly #live = new Set<Call>();
  #isClosed = false;

  constructor(readonly settings: Settings) {}

  begin(timeoutMs: number, signal?: AbortSignal): Call {
    const call = new Call(this.#live, timeoutMs, signal);
    if (this.#isClosed) this.close();
    return call;
  }

  close(): void {
    this.#isClosed = true;
    for (const call of this.#live) call.stop(Code.Canceled, "the client was closed");
  }

  /** The headers of one attempt. Each attempt asks for its token, which may have been renewed. */
  async headers(call: Call, options: CallOptions): Promise<Headers> {
    call.signal.throwIfAborted();
    const headers = new Headers(options.headers);
    const hasOwnToken = "token" in options;
    if (hasOwnToken || !headers.has("authorization")) {
      const token = await call.race(resolved(hasOwnToken ? options.token : this.settings.token));
      if (token || hasOwnToken) headers.set("authorization", `Bearer ${token}`);
    }
    return headers;
  }

  async unary<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    call: Call,
    headers: Headers,
  ): Promise<MessageShape<Out>> {
    const timeoutMs = call.deadline === Infinity ? undefined : call.msLeft;
    const reply = this.settings.transport.unary(method, call.signal, timeoutMs, headers, request);
    return (await typed(call, reply)).message;
  }

  /** A caller who leaves the stream early must stop the call, which hangs up. */
  async *stream<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodServerStreaming<In, Out>,
    request: MessageInitShape<In>,
    call: Call,
    headers: Headers,
  ): AsyncGenerator<MessageShape<Out>, void> {
    // The call keeps the deadline. Connect's own timer would outlive a stream that is left early.
    const { transport } = this.settings;
    const opened = transport.stream(method, call.signal, undefined, headers, only(request));
    const replies = (await typed(call, opened)).message[Symbol.asyncIterator]();
    while (true) {
      const reply = await typed(call, replies.next());
      if (reply.done) return;
      yield reply.value;
    }
  }
}

async function typed<T>(call: Call, work: Promise<T>): Promise<T> {
  try {
    return await call.race(work);
  } catch (thrown) {
    throw call.signal.aborted ? call.signal.reason : errorFrom(thrown);
  }
}

async function* only<T>(value: T): AsyncGenerator<T> {
  yield value;
}

async function resolved(source: Token | undefined): Promise<string> {
  let token: string;
  try {
    token = ((typeof source === "function" ? await source() : source) ?? "").trim();
  } catch (cause) {
    throw new FanfoldError(Code.Unauthenticated, "the token function failed", { cause });
  }
  // Headers would refuse some of these too, with an error that quotes the secret.
  if (/[^!-~]/.test(token)) {
    throw new FanfoldError(Code.Unauthenticated, "a token must be printable ASCII, with no space");
  }
  return token;
}
