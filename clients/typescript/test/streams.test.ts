import assert from "node:assert/strict";
import { describe, it } from "node:test";
import {
  Code,
  CursorExpiredError,
  EventType,
  ExportSnapshotResponseSchema,
  StreamHomeFeedsResponseSchema,
  WatchUnreadNotificationsResponseSchema,
} from "../src/index.js";
import { badGateway, drop, type Fault, failWith, hold } from "./proxy.js";
import { all, direct, failure, newUser, next, PATIENT, proxied, publish } from "./support.js";

/** Gives one count of unread notifications, and then ends the stream in this way. */
function countThen(unreadCount: number, end: Fault): Fault {
  return (call) => {
    call.send(WatchUnreadNotificationsResponseSchema, { unreadCount });
    end(call);
  };
}

describe("a watch", PATIENT, () => {
  it("counts new posts through an outage longer than its attempts", async (t) => {
    const { proxy, client } = await proxied(t, { maxAttempts: 2 });
    const userId = newUser();
    const { refreshToken } = await direct.getHomeFeed({ userId });
    const watch = client.watchHomeFeed({ userId, refreshToken });
    assert.equal((await next(watch)).count, 0);

    proxy.faults.push(drop, badGateway);
    proxy.calls[0]?.drop();
    await publish(userId, "News");

    assert.equal((await next(watch)).count, 1);
    assert.equal(proxy.calls.length, 4);
  });

  it("counts unread notifications, and hangs up when its loop is left", async (t) => {
    const { proxy, client } = await proxied(t);
    const userId = newUser();
    const counts = [];

    for await (const { unreadCount } of client.watchUnreadNotifications({ userId })) {
      if (counts.push(unreadCount) === 2) break;
      await direct.follow({ userId: newUser(), targetId: userId });
    }

    assert.deepEqual(counts, [0, 1]);
    await (await proxy.call(0)).closed;
  });

  it("reconnects however its stream ends, and does not repeat itself", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(
      countThen(1, (call) => call.endStream()),
      countThen(1, (call) => call.reply.end()),
      countThen(2, (call) => call.reply.end(Buffer.from([0, 0]))),
      countThen(3, failWith(Code.Internal)),
      countThen(4, hold),
    );
    const watch = client.watchUnreadNotifications();

    for (const count of [1, 2, 3, 4]) assert.equal((await next(watch)).unreadCount, count);
  });

  it("gives up if it never connects, or if retries are off", async (t) => {
    const { proxy, client } = await proxied(t, { maxAttempts: 2 });
    proxy.faults.push(drop, drop);
    await failure(next(client.watchUnreadNotifications()), Code.Unavailable);

    const once = await proxied(t, { maxAttempts: 1 });
    once.proxy.faults.push(countThen(1, failWith(Code.Unavailable)));
    await failure(all(once.client.watchUnreadNotifications()), Code.Unavailable);
  });

  it("ends with the server's own error, its signal or its timeout", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(countThen(1, failWith(Code.Internal, { reason: "BUG" })));
    await failure(all(client.watchUnreadNotifications()), Code.Internal);

    const [request, aborter] = [{ userId: newUser() }, new AbortController()];
    const watch = client.watchUnreadNotifications(request, { signal: aborter.signal });
    await next(watch);
    const waiting = next(watch);
    aborter.abort();
    await failure(waiting, Code.Canceled);

    const brief = client.watchUnreadNotifications(request, { timeoutMs: 50 });
    await failure(all(brief), Code.DeadlineExceeded);
  });

  it("of events goes on from its latest cursor", async (t) => {
    const { proxy, client } = await proxied(t);
    const userId = newUser();
    const watch = client.admin.watchEvents({ fromNow: true, types: [EventType.BLOCKED] });
    await next(watch);
    const targets: string[] = [];

    for (const targetId of ["ann", "bob"]) {
      const number = proxy.calls.length;
      proxy.calls.at(-1)?.drop();
      await direct.block({ userId, targetId });
      while (!targets.includes(targetId)) {
        targets.push(...(await next(watch)).events.map((event) => event.targetId));
      }
      assert.equal(proxy.calls.length, number + 1);
    }

    assert.deepEqual(targets, ["ann", "bob"]);
  });

  it("of events has an error of its own for an expired cursor", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(failWith(Code.OutOfRange, { reason: "CURSOR_EXPIRED" }));

    await assert.rejects(next(client.admin.watchEvents()), CursorExpiredError);
  });
});

describe("a stream that ends by itself", PATIENT, () => {
  it("never looks complete when it is cut short", async (t) => {
    const { proxy, client } = await proxied(t);

    for (const rest of [[], [0, 0], [0, 0, 0, 0, 9], [0, 0, 0, 0, 9, 1]]) {
      proxy.faults.push((call) => {
        call.send(ExportSnapshotResponseSchema, {});
        call.reply.end(Buffer.from(rest));
      });
      await failure(all(client.admin.exportSnapshot()), Code.Unavailable);
    }
  });

  it("is retried until its first reply, and not after", async (t) => {
    const { proxy, client } = await proxied(t);
    const request = { requests: [{ userId: newUser() }] };
    proxy.faults.push(drop);
    const [reply] = await all(client.streamHomeFeeds(request));
    assert.equal(reply?.results[0]?.result.case, "feed");

    proxy.faults.push((call) => {
      call.send(StreamHomeFeedsResponseSchema, {});
      failWith(Code.Unavailable)(call);
    });

    await failure(all(client.streamHomeFeeds(request)), Code.Unavailable);
  });
});
