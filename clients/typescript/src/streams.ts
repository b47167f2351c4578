import {
  clone,
  create,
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

/** Yields the replies of a stream that ends by itself. It is retried only until its first reply. */
export async function* replies(
  channel: Channel,
  method: DescMethodServerStreaming,
  request: Message,
  options: CallOptions,
): AsyncGenerator<Message, void> {
  const call = channel.begin(options.timeoutMs ?? Infinity, options.signal);
  const retries = new Retries(call, channel.settings.maxAttempts);
  let hasBegun = false;
  try {
    while (true) {
      const headers = await channel.headers(call, options);
      try {
        for await (const reply of channel.stream(method, request, call, headers)) {
          hasBegun = true;
          yield reply;
        }
        return;
      } catch (thrown) {
        if (hasBegun) throw thrown;
        await retries.pauseAfter(errorFrom(thrown));
      }
    }
  } finally {
    call.stop();
  }
}

/**
 * Yields the news of a Watch RPC, and reopens its stream when that breaks. A reply with a count
 * holds the whole count, so only a watch of events needs a place to resume from.
 */
export async function* watch(
  channel: Channel,
  method: DescMethodServerStreaming,
  request: Message,
  options: CallOptions,
): AsyncGenerator<Message, void> {
  const call = channel.begin(options.timeoutMs ?? Infinity, options.signal);
  const retries = new Retries(call, channel.settings.maxAttempts);
  let told: Message | undefined;
  try {
    while (true) {
      const headers = await channel.headers(call, options);
      let failure = new FanfoldError(Code.Unavailable, "the stream was cut");
      let hasBegun = false;
      try {
        for await (const reply of channel.stream(method, request, call, headers)) {
          hasBegun = true;
          if (told && equals(method.output, reply, told)) continue;
          // A copy, since the caller may change the one that it is given.
          told = clone(method.output, reply);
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
  } finally {
    call.stop();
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
