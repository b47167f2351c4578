import { Code, type Transport } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { FanfoldError } from "./errors.js";

/** An API key or a JWT, or a function that is asked for one before each attempt. */
export type Token = string | (() => string | Promise<string>);

export interface ClientOptions {
  /** The server's HTTP address. The default is FANFOLD_URL, or else http://127.0.0.1:8051. */
  url?: string;
  /** The default is FANFOLD_TOKEN. An empty or undefined one sends none. */
  token?: Token;
  /**
   * How long a call may take, retries included: 10 s by default. `waitForFanout` and `reset` get
   * at least 10 minutes, and streams have no limit.
   */
  timeoutMs?: number;
  /** 5 by default. 1 turns retries off. */
  maxAttempts?: number;
  /**
   * Whether concurrent home-feed reads travel together. They do by default, except on the edge
   * runtimes that forbid one request to wait for another's I/O.
   */
  batching?: boolean;
  /** The longest that a home-feed read waits for the call in flight: 10 ms by default. */
  batchWindowMs?: number;
  /** The number of reads at which a batch leaves early: 32 by default, and 100 at most. */
  maxBatchSize?: number;
  /** Replaces the global `fetch`. */
  fetch?: typeof fetch;
  /** Any Connect transport, in place of `url` and `fetch`. */
  transport?: Transport;
}

export interface CallOptions {
  /** Ends the call, with the code Canceled. */
  signal?: AbortSignal;
  /** Replaces the client's. `Infinity` means no limit. A pager gives this long to each page. */
  timeoutMs?: number;
  /**
   * Replaces the client's, as with an end user's JWT. An empty or undefined one does too, so that
   * a user who has no token never gets the client's rights.
   */
  token?: Token;
  /** More headers, such as `traceparent`. */
  headers?: ConstructorParameters<typeof Headers>[0];
}

export type Settings = Required<Omit<ClientOptions, "url" | "fetch">>;

export function withDefaults(options: ClientOptions): Settings {
  const env = globalThis.process?.env ?? {};
  const {
    url = env.FANFOLD_URL || "http://127.0.0.1:8051",
    token = "token" in options ? "" : (env.FANFOLD_TOKEN ?? ""),
    timeoutMs = 10_000,
    maxAttempts = 5,
    batching = !isolatesRequests(),
    batchWindowMs = 10,
    maxBatchSize = 32,
    fetch: ownFetch,
    transport = fetchTransport(url, ownFetch),
    ...others
  } = options;
  const [unknown] = Object.keys(others);
  if (unknown) throw new TypeError(`a client has no option ${unknown}`);
  if (!(timeoutMs > 0 && batchWindowMs >= 0 && maxAttempts >= 1)) {
    throw new RangeError(
      "timeoutMs must be above 0, batchWindowMs at least 0, and maxAttempts at least 1",
    );
  }
  if (!(maxBatchSize >= 1 && maxBatchSize <= 100)) {
    throw new RangeError("maxBatchSize must be from 1 to 100");
  }
  return { token, timeoutMs, maxAttempts, batching, batchWindowMs, maxBatchSize, transport };
}

/** Checks a call's options and copies them, so that a retry cannot take the next caller's token. */
export function ownOptions(options: CallOptions = {}): CallOptions {
  const { signal, timeoutMs, token, headers, ...others } = options;
  // A misspelt `token` would give the call the client's rights.
  const [unknown] = Object.keys(others);
  if (unknown) throw new FanfoldError(Code.InvalidArgument, `a call has no option ${unknown}`);
  const own: CallOptions = { signal, timeoutMs };
  if ("token" in options) own.token = token;
  try {
    if (headers) own.headers = new Headers(headers);
  } catch {
    // The cause would quote the value, which may be a secret.
    throw new FanfoldError(Code.InvalidArgument, "a header's name or value is malformed");
  }
  return own;
}

/** Cloudflare's and Vercel's edge runtimes end a request's I/O and timers with that request. */
function isolatesRequests(): boolean {
  return globalThis.navigator?.userAgent === "Cloudflare-Workers" || "EdgeRuntime" in globalThis;
}

function fetchTransport(url: string, ownFetch?: typeof fetch): Transport {
  return createConnectTransport({
    baseUrl: checkedUrl(url),
    useBinaryFormat: true,
    // Connect asks for "error", which Cloudflare's runtime refuses. Neither follows a redirect.
    fetch: (input, init) => (ownFetch ?? fetch)(input, { ...init, redirect: "manual" }),
  });
}

/** A bad address would otherwise look like an outage, and be retried. */
function checkedUrl(url: string): string {
  try {
    // A web page may give a path on its own origin.
    const parsed = new URL(url, url.startsWith("/") ? globalThis.location?.href : undefined);
    if (/^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password) {
      return parsed.origin + parsed.pathname;
    }
  } catch {
    // The error below says what a good one looks like.
  }
  throw new TypeError("url must look like http://HOST:PORT or https://HOST, with no password");
}
