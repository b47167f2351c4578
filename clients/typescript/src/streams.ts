import {
  clone,
  create,
  type DescMessage,
  type DescMethodServerStreaming,
  equals,
  isMessage,
  type Message,
} from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import type { Channel } from "./channel.js";
import { errorFrom, FanfoldError } from "./errors.js";
import { WatchEventsRequestSchema, WatchEventsResponseSchema } from "./gen/fanfold/v1/admin_pb.js";
import { NewPostsSchema, WatchHomeFeedResponseSchema } from "./gen/fanfold/v1/feed_pb.js";
import type { CallOptions } from "./options.js";
import { Retries } from "./retries.js";

/** One attempt at a stream. */
interface Attempt {
  stream: AsyncIterable<Message>;
  retries: Retries;
}

/** Opens the stream anew for each turn of the caller's loop, and hangs up when that loop ends. */
export async function* attempts(
  channel: Channel,
  method: DescMethodServerStreaming,
  request: Message,
  options: CallOptions,
): AsyncGenerator<Attempt, void> {
  const call = channel.begin(options.timeoutMs ?? Infinity, options.signal);
  const retries = new Retries(call, channel.settings.maxAttempts);
  try {
    while (true) {
      const headers = await channel.headers(call, options);
      yield { stream: channel.stream(method, request, call, headers), retries };
    }
  } finally {
    call.stop();
  }
}

/** Yields the replies of a stream that ends by itself. It is retried only until its first reply. */
export async function* replies(tries: AsyncIterable<Attempt>): AsyncGenerator<Message, void> {
  let hasBegun = false;
  for await (const { stream, retries } of tries) {
    try {
      for await (const reply of stream) {
        hasBegun = true;
        yield reply;
      }
      return;
    } catch (thrown) {
      if (hasBegun) throw thrown;
      await retries.pauseAfter(errorFrom(thrown));
    }
  }
}

/**
 * Yields the news of a Watch RPC, and reopens its stream when that breaks. A reply with a count
 * holds the whole count, so only a watch of events changes the request that its attempts send.
 */
export async function* watch(
  tries: AsyncIterable<Attempt>,
  request: Message,
  replySchema: DescMessage,
): AsyncGenerator<Message, void> {
  let told: Message | undefined;
  for await (const { stream, retries } of tries) {
    let failure = new FanfoldError(Code.Unavailable, "the stream was cut");
    let hasBegun = false;
    try {
      for await (const reply of stream) {
        hasBegun = true;
        if (told && equals(replySchema, reply, told)) continue;
        // A copy, since the caller may change the one that it is given.
        told = clone(replySchema, reply);
        retries.persist();
        resumeAfter(reply, request);
        yield newsIn(reply);
      }
    } catch (thrown) {
      const error = errorFrom(thrown);
      // A proxy's reset reads as Internal over HTTP/2. The server's own errors have a reason.
      if (!(hasBegun && error.code === Code.Internal && !error.reason)) failure = error;
    }
    await retries.pauseAfter(failure);
  }
}

function resumeAfter(reply: Message, request: Message): void {
  if (isMessage(reply, WatchEventsResponseSchema) && isMessage(request, WatchEventsRequestSchema)) {
    // The server ignores `fromNow` once the request has a cursor.
    request.cursor = reply.cursor || request.cursor;
  }
}

function newsIn(reply: Message): Message {
  if (!isMessage(reply, WatchHomeFeedResponseSchema)) return reply;
  return reply.newPosts ?? create(NewPostsSchema);
}
