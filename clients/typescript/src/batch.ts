// One batch of home-feed reads: what fits in it, and what each read gets from its stream.

import { toBinary } from "@bufbuild/protobuf";
import type { Call } from "./call.js";
import { errorFromResult, type FanfoldError } from "./errors.js";
import {
  type GetHomeFeedRequest,
  GetHomeFeedRequestSchema,
  type GetHomeFeedResponse,
  type HomeFeedResult,
  type StreamHomeFeedsResponse,
} from "./gen/fanfold/v1/feed_pb.js";

const MAX_ITEMS = 2_000;
// The server takes 16 MiB, but a proxy may take as little as 1 MiB.
const MAX_BYTES = 512 * 1024;
const DEFAULT_PAGE_SIZE = 20;
// A read with less time than this cannot afford to wait for others.
const URGENT_MS = 20;

/** With neither a page nor an error, the read is to be sent alone. */
type Outcome = GetHomeFeedResponse | FanfoldError | undefined;

/** One attempt at one page. */
export class Read {
  readonly items: number;
  readonly bytes: number;
  readonly outcome: Promise<Outcome>;
  resolve!: (outcome: Outcome) => void;

  constructor(
    readonly request: GetHomeFeedRequest,
    readonly call: Call,
    readonly headers: Headers,
  ) {
    // The size is not capped here, since the largest page is a setting of the server.
    this.items = request.pageSize > 0 ? request.pageSize : DEFAULT_PAGE_SIZE;
    this.bytes = toBinary(GetHomeFeedRequestSchema, request).length;
    this.outcome = new Promise((resolve) => {
      this.resolve = resolve;
    });
  }

  get canBeBatched(): boolean {
    return this.items <= MAX_ITEMS && this.bytes <= MAX_BYTES && this.call.msLeft >= URGENT_MS;
  }
}

export class Batch {
  /** The reads that have no outcome yet, and whose callers have not left. */
  readonly waiting = new Set<Read>();
  /** How many results its stream has given. */
  results = 0;
  /** The call of its stream, once it has one. */
  call: Call | undefined;
  #sent: Read[] = [];
  #items = 0;
  #bytes = 0;

  constructor(readonly headers: Headers) {}

  /** A token function may give each caller a token of its own, which no other read may use. */
  admits(read: Read): boolean {
    return (
      read.headers.get("authorization") === this.headers.get("authorization") &&
      this.#items + read.items <= MAX_ITEMS &&
      this.#bytes + read.bytes <= MAX_BYTES
    );
  }

  add(read: Read): void {
    this.waiting.add(read);
    this.#items += read.items;
    this.#bytes += read.bytes;
  }

  /** The time left to the most patient read. */
  get msLeft(): number {
    return Math.max(...Array.from(this.waiting, (read) => read.call.msLeft));
  }

  /** Fixes the order of the reads, and returns the request of StreamHomeFeeds. */
  seal(): { requests: GetHomeFeedRequest[]; timeoutsMs: number[] } {
    this.#sent = [...this.waiting];
    return {
      requests: this.#sent.map((read) => read.request),
      timeoutsMs: this.#sent.map(({ call }) => (call.deadline === Infinity ? 0 : call.msLeft)),
    };
  }

  take({ indexes, results }: StreamHomeFeedsResponse): void {
    for (const [position, index] of indexes.entries()) {
      const [read, result] = [this.#sent[index], results[position]];
      if (read && result) {
        this.results += 1;
        this.settle(read, outcomeOf(result));
      }
    }
  }

  /**
   * Hangs up if nobody waits for the remaining results. A stream that has given them all is left
   * to end by itself, so that its connection can be used again.
   */
  settle(read: Read, outcome?: Outcome): void {
    if (!this.waiting.delete(read)) return;
    read.resolve(outcome);
    if (this.waiting.size === 0 && this.results < this.#sent.length) this.call?.stop();
  }

  settleRest(error?: FanfoldError): void {
    for (const read of this.waiting) this.settle(read, error);
  }
}

function outcomeOf({ result }: HomeFeedResult): Outcome {
  if (result.case !== "error") return result.value;
  // A page too large for a batch's message still fits in a plain reply.
  return result.value.reason === "REPLY_FULL" ? undefined : errorFromResult(result.value);
}
