import { Code } from "@connectrpc/connect";
import { FanfoldError } from "./errors.js";

/** A longer timer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The life of one call, over all its attempts. Its deadline, its caller or `close` can stop it. */
export class Call {
  /** On the clock of `performance.now`. It is Infinity if there is none. */
  readonly deadline: number;
  readonly #stopper = new AbortController();
  readonly #cleanUp: () => void;

  /** The call stays in `live` until it ends. */
  constructor(live: Set<Call>, timeoutMs: number, caller?: AbortSignal) {
    const isEndless = timeoutMs > LONGEST_TIMER_MS;
    this.deadline = isEndless ? Infinity : performance.now() + Number(timeoutMs);
    const expire = () => this.stop(Code.DeadlineExceeded, "the call timed out");
    const abort = () => {
      if (caller?.reason?.name === "TimeoutError") expire();
      else this.stop(Code.Canceled, "the call was aborted", caller?.reason);
    };
    const timer = isEndless || !(timeoutMs > 0) ? undefined : setTimeout(expire, timeoutMs);
    const stopListening = caller && onAbort(caller, abort);
    live.add(this);
    this.#cleanUp = () => {
      clearTimeout(timer);
      stopListening?.();
      live.delete(this);
    };
    if (caller?.aborted) abort();
    else if (!(timeoutMs > 0)) expire();
  }

  /** Aborts once the call is stopped. Its reason is then the call's error. */
  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  /** Rounded up, and never 0, which transports and the server take for no limit. */
  get msLeft(): number {
    return Math.max(1, Math.ceil(this.deadline - performance.now()));
  }

  /** Ends the call, and hangs up whatever it has in flight. */
  stop(code = Code.Canceled, message = "the call has ended", cause?: unknown): void {
    this.end();
    this.#stopper.abort(new FanfoldError(code, message, { cause }));
  }

  /** Ends a call that has nothing in flight. */
  end(): void {
    this.#cleanUp();
  }

  /** Waits for the work, but fails with the call's error as soon as the call is stopped. */
  race<T>(work: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const fail = () => reject(signal.reason);
      if (signal.aborted) fail();
      signal.addEventListener("abort", fail);
      work.then(resolve, reject).finally(() => signal.removeEventListener("abort", fail));
    });
  }

  async sleep(ms: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const slept = new Promise((wake) => {
      timer = setTimeout(wake, Math.min(ms, LONGEST_TIMER_MS));
    });
    await this.race(slept).finally(() => clearTimeout(timer));
  }
}

const listeners = new WeakMap<AbortSignal, Set<() => void>>();

/** Calls that share a signal share one listener, since Node warns of a leak at more than ten. */
function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const shared = listeners.get(signal) ?? new Set();
  listeners.set(signal, shared.add(listener));
  signal.addEventListener("abort", tellListeners);
  return () => {
    shared.delete(listener);
    if (shared.size === 0) signal.removeEventListener("abort", tellListeners);
  };
}

function tellListeners(this: AbortSignal): void {
  for (const listener of listeners.get(this) ?? []) listener();
}
