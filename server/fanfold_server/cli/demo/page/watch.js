// Keeps a watch stream open, through restarts of the server.

import { stream } from "./api.js";

const RETRY_MS = 1000;
const WORTH_RETRYING = ["unavailable", "resource_exhausted", "deadline_exceeded", "canceled"];

/**
 * Watches until `signal` ends it, and returns a function that starts the stream again. A new
 * stream takes a new `request()`, and the server sends its current value at once.
 */
export function watch(method, request, { signal, onMessage, onError }) {
  let current = new AbortController();

  async function listen(attempt) {
    try {
      for await (const message of stream(method, request(), attempt)) {
        if (!attempt.aborted) onMessage(message);
      }
    } catch (error) {
      if (attempt.aborted) return;
      const willRetry = WORTH_RETRYING.includes(error.code);
      onError(error, willRetry);
      if (willRetry) setTimeout(() => attempt.aborted || restart(), RETRY_MS);
    }
  }

  function restart() {
    current.abort();
    // A browser opens six connections to a host, so three tabs' streams would block every call.
    if (signal.aborted || document.hidden) return;
    current = new AbortController();
    listen(current.signal);
  }

  signal.addEventListener("abort", restart);
  document.addEventListener("visibilitychange", restart, { signal });
  restart();
  return restart;
}
