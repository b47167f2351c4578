import { Code } from "@connectrpc/connect";
import type { Call } from "./call.js";
import type { FanfoldError } from "./errors.js";

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 2_000;

/** Paces the attempts of one call. */
export class Retries {
  readonly #call: Call;
  readonly #areOn: boolean;
  #left: number;
  #backoffMs = FIRST_BACKOFF_MS;

  constructor(call: Call, maxAttempts: number) {
    this.#call = call;
    this.#areOn = maxAttempts > 1;
    this.#left = maxAttempts - 1;
  }

  /** Lifts the limit, so that a watch that has worked waits out an outage of any length. */
  persist(): void {
    this.#left = this.#areOn ? Infinity : 0;
    this.#backoffMs = FIRST_BACKOFF_MS;
  }

  /** Waits until the next attempt is due. Throws the error if there is to be none. */
  async pauseAfter(error: FanfoldError): Promise<void> {
    // Jitter keeps callers that failed together from returning together.
    const pauseMs = Math.max(error.retryAfterMs ?? 0, this.#backoffMs) * (1 + 0.3 * Math.random());
    if (!isPassing(error) || this.#left < 1 || pauseMs >= this.#call.msLeft) throw error;
    this.#left -= 1;
    this.#backoffMs = Math.min(2 * this.#backoffMs, MAX_BACKOFF_MS);
    await this.#call.sleep(pauseMs);
  }
}

/** ResourceExhausted with no hint means a request that is too large, which will stay so. */
function isPassing({ code, retryAfterMs }: FanfoldError): boolean {
  return (
    code === Code.Unavailable || (code === Code.ResourceExhausted && retryAfterMs !== undefined)
  );
}
