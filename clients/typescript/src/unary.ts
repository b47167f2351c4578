import { type DescMethodUnary, isMessage, type Message } from "@bufbuild/protobuf";
import type { Batcher } from "./batching.js";
import type { Channel } from "./channel.js";
import { errorFrom, FanfoldError } from "./errors.js";
import { AdminService } from "./gen/fanfold/v1/admin_pb.js";
import { GetHomeFeedRequestSchema } from "./gen/fanfold/v1/feed_pb.js";
import { TestingService } from "./gen/fanfold/v1/testing_pb.js";
import type { CallOptions } from "./options.js";
import { setRequestIds } from "./requests.js";
import { Retries } from "./retries.js";

// The server gives up on a backlog after this long.
const LONGEST_WAIT_MS = 600_000;

/** Makes a call that has one reply, with its retries. */
export async function unary(
  channel: Channel,
  batcher: Batcher,
  method: DescMethodUnary,
  request: Message,
  options: CallOptions,
): Promise<Message> {
  const { batching, maxAttempts, timeoutMs } = channel.settings;
  const requestId = setRequestIds(request);
  const mayShare = batching && !("token" in options) && !options.headers;
  const call = channel.begin(options.timeoutMs ?? timeoutOf(method, timeoutMs), options.signal);
  const retries = new Retries(call, maxAttempts);
  try {
    while (true) {
      const headers = await channel.headers(call, options);
      try {
        return await (mayShare && isMessage(request, GetHomeFeedRequestSchema)
          ? batcher.read(request, call, headers)
          : channel.unary(method, request, call, headers));
      } catch (thrown) {
        await retries.pauseAfter(errorFrom(thrown));
      }
    }
  } catch (error) {
    if (error instanceof FanfoldError) error.requestId = requestId;
    throw error;
  } finally {
    call.end();
  }
}

/** The methods that wait for a backlog get longer, since the usual timeout is set to suit reads. */
function timeoutOf(method: DescMethodUnary, usualMs: number): number {
  const waits =
    method === AdminService.method.waitForFanout || method === TestingService.method.reset;
  return waits ? Math.max(usualMs, LONGEST_WAIT_MS) : usualMs;
}
