import { Code } from "@connectrpc/connect";
import { Batch, Read } from "./batch.js";
import { type Call, LONGEST_TIMER_MS } from "./call.js";
import type { Channel } from "./channel.js";
import { errorFrom, FanfoldError } from "./errors.js";
import {
  FeedService,
  type GetHomeFeedRequest,
  type GetHomeFeedResponse,
} from "./gen/fanfold/v1/feed_pb.js";

const { getHomeFeed, streamHomeFeeds } = FeedService.method;

// After a refusal, reads go alone for this long, since the next batch would probably be refused too.
const PAUSE_AFTER_REFUSAL_MS = 5_000;

/**
 * Joins concurrent home-feed reads. It makes one attempt, and retries are each caller's own.
 *
 * The client is busy from when it sends a read or a batch until the first answer to that call.
 * Reads that arrive meanwhile gather in the open batch, which leaves when the answer comes, when it
 * is full, or after a short wait. Only the latest call counts, so a stuck reader delays one batch
 * at most.
 */
export class Batcher {
  readonly #channel: Channel;
  #open: Batch | undefined;
  #openTimer: ReturnType<typeof setTimeout> | undefined;
  #unanswered: { batch: Batch; leftAt: number } | undefined;
  #answerTookMs = 0;
  #pausedUntil = 0;

  constructor(channel: Channel) {
    this.#channel = channel;
  }

  async read(
    request: GetHomeFeedRequest,
    call: Call,
    headers: Headers,
  ): Promise<GetHomeFeedResponse> {
    const alone = () => this.#channel.unary(getHomeFeed, request, call, headers);
    const read = new Read(request, call, headers);
    if (!read.canBeBatched || performance.now() < this.#pausedUntil) return alone();
    const batch = this.#join(read);
    try {
      const outcome = await call.race(read.outcome);
      if (outcome instanceof FanfoldError) throw outcome;
      return outcome ?? (await alone());
    } finally {
      batch.settle(read);
      if (batch.results === 0 && batch.waiting.size === 0) this.#noteAnswer(batch);
      if (this.#open?.waiting.size === 0) this.#depart();
    }
  }

  #join(read: Read): Batch {
    if (this.#open && !this.#open.admits(read)) this.#depart();
    this.#open ??= new Batch(read.headers);
    const batch = this.#open;
    batch.add(read);
    if (!this.#unanswered || batch.waiting.size + 1 > this.#channel.settings.maxBatchSize) {
      this.#depart();
    } else {
      this.#openTimer ??= setTimeout(() => this.#depart(), this.#longestWaitMs());
    }
    return batch;
  }

  /** It follows the server's pace. A fixed short wait would make batches small under load. */
  #longestWaitMs(): number {
    const windowMs = this.#channel.settings.batchWindowMs;
    return Math.min(Math.max(2 * this.#answerTookMs, windowMs / 5), windowMs, LONGEST_TIMER_MS);
  }

  /** Sends the open batch, if there is one. */
  #depart(): void {
    const batch = this.#open;
    clearTimeout(this.#openTimer);
    this.#open = this.#openTimer = undefined;
    if (!batch?.waiting.size) return;
    this.#unanswered = { batch, leftAt: performance.now() };
    if (batch.waiting.size === 1) batch.settleRest();
    else void this.#send(batch);
  }

  /** Lets the open batch go, if this is the call that it waited for. */
  #noteAnswer(batch: Batch): void {
    if (this.#unanswered?.batch !== batch) return;
    this.#answerTookMs = performance.now() - this.#unanswered.leftAt;
    this.#unanswered = undefined;
    this.#depart();
  }

  async #send(batch: Batch): Promise<void> {
    // A call of its own, so that no one caller's deadline or signal reaches the others.
    const call = this.#channel.begin(batch.msLeft);
    batch.call = call;
    try {
      const replies = this.#channel.stream(streamHomeFeeds, batch.seal(), call, batch.headers);
      for await (const reply of replies) {
        batch.take(reply);
        // The woken callers run first. Those who read again find the client busy, and go together.
        setTimeout(() => this.#noteAnswer(batch));
      }
    } catch (thrown) {
      const error = errorFrom(thrown);
      if (!refusesOnlyTheBatch(error)) batch.settleRest(error);
    }
    call.end();
    if (batch.waiting.size > 0) {
      this.#pausedUntil = performance.now() + PAUSE_AFTER_REFUSAL_MS;
      batch.settleRest();
    }
  }
}

/**
 * Whether the reads might succeed if they were sent alone. They might if the batch was too large,
 * named a reader other than the JWT's subject, or met a proxy that does not route StreamHomeFeeds.
 */
function refusesOnlyTheBatch({ code, retryAfterMs }: FanfoldError): boolean {
  // A retry hint means that the server is overloaded, and single calls would only add to that.
  if (code === Code.ResourceExhausted) return retryAfterMs === undefined;
  return [
    Code.InvalidArgument,
    Code.PermissionDenied,
    Code.Unauthenticated,
    Code.Internal,
    Code.Unimplemented,
    Code.Unknown, // An HTTP status that Connect has no code for, such as a proxy's 413.
  ].includes(code);
}
