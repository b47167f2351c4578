import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { describe, it, type TestContext } from "node:test";
import { setImmediate as nextTurn } from "node:timers/promises";
import {
  type ClientOptions,
  Code,
  StreamHomeFeedsRequestSchema,
  StreamHomeFeedsResponseSchema,
} from "../src/index.js";
import { drop, type Exchange, failWith, hold } from "./proxy.js";
import { authorOf, failure, jwtFor, KEY, newUser, PATIENT, proxied, texts } from "./support.js";

const [ALONE, BATCH] = ["GetHomeFeed", "StreamHomeFeeds"];

/**
 * A client whose first read is held by the proxy. Its window is so long that later reads wait until
 * their batch is full or `release` is called.
 */
async function busy(t: TestContext, options: ClientOptions = {}) {
  const { proxy, client } = await proxied(t, { batchWindowMs: 3_600_000, ...options });
  proxy.faults.push(hold);
  const first = client.getHomeFeed({ userId: "first" });
  first.catch(() => {});
  const held = await proxy.call(0);
  async function release() {
    await held.forward();
    await first;
  }
  return { proxy, client, release, read: (userId = newUser()) => client.getHomeFeed({ userId }) };
}

function readersIn(call: Exchange): string[] {
  return call.request(StreamHomeFeedsRequestSchema).requests.map((request) => request.userId);
}

function answer(call: Exchange, index: number, error?: { code: Code; reason?: string }): void {
  const result = error
    ? ({ case: "error", value: error } as const)
    : ({ case: "feed", value: {} } as const);
  call.send(StreamHomeFeedsResponseSchema, { indexes: [index], results: [{ result }] });
}

describe("home-feed reads", PATIENT, () => {
  it("go at once on an idle client", async (t) => {
    const { proxy, client } = await proxied(t, { batchWindowMs: 3_600_000 });

    for (const userId of ["ann", "bob"]) await client.getHomeFeed({ userId });

    assert.deepEqual(proxy.rpcs, [ALONE, ALONE]);
  });

  it("travel together once the call in flight is answered, each to its own result", async (t) => {
    const { proxy, read, release } = await busy(t);
    const [ann, bob] = [await authorOf("Ann's"), await authorOf("Bob's")];
    const reads = Promise.all([read(ann), failure(read(""), Code.InvalidArgument), read(bob)]);

    await release();

    const [annPage, error, bobPage] = await reads;
    assert.deepEqual([texts(annPage.items), texts(bobPage.items)], [["Ann's"], ["Bob's"]]);
    assert.equal(error.field, "user_id");
    assert.deepEqual(proxy.rpcs, [ALONE, BATCH]);
  });

  it("do not wait for a stuck read beyond the window", async (t) => {
    const { proxy, read } = await busy(t, { batchWindowMs: undefined });

    await Promise.all([read(), read()]);

    assert.deepEqual(proxy.rpcs, [ALONE, BATCH]);
  });

  it("leave when their batch has its most reads, items or bytes", async (t) => {
    const cases = [
      { maxBatchSize: 2, request: {} },
      { request: { pageSize: 1_000 } },
      { request: { pageToken: "x".repeat(200_000) } },
    ];
    for (const { maxBatchSize, request } of cases) {
      const { proxy, client } = await busy(t, { maxBatchSize });
      proxy.faults.push(hold);

      for (const userId of "abc") client.getHomeFeed({ ...request, userId }).catch(() => {});

      assert.deepEqual(readersIn(await proxy.call(1)), ["a", "b"]);
    }
  });

  it("go alone if they are huge or urgent, or have a token or headers of their own", async (t) => {
    const { proxy, client } = await busy(t);
    const userId = newUser();

    await client.getHomeFeed({ userId, pageSize: 2_001 });
    await client.getHomeFeed({ userId }, { token: KEY });
    await client.getHomeFeed({ userId }, { headers: { tracestate: "a=b" } });
    assert.deepEqual(proxy.rpcs, [ALONE, ALONE, ALONE, ALONE]);

    const fetch = t.mock.fn<typeof globalThis.fetch>(
      (_, init) => new Promise((_, reject) => init?.signal?.addEventListener("abort", reject)),
    );
    const stuck = (await proxied(t, { fetch, batchWindowMs: 3_600_000 })).client;
    stuck.getHomeFeed({ userId }).catch(() => {});
    await failure(stuck.getHomeFeed({ userId }, { timeoutMs: 19 }), Code.DeadlineExceeded);
    assert.equal(fetch.mock.callCount(), 2);
  });

  it("go alone if batching is off, as it is on an edge runtime", async (t) => {
    await (await busy(t, { batching: false })).read();

    Object.assign(globalThis, { EdgeRuntime: "edge-runtime" });
    t.after(() => Reflect.deleteProperty(globalThis, "EdgeRuntime"));
    const { proxy, read } = await busy(t);
    await Promise.all([read(), read()]);

    assert.deepEqual(proxy.rpcs, [ALONE, ALONE, ALONE]);
  });

  it("never travel under another caller's token", async (t) => {
    const caller = new AsyncLocalStorage<string>();
    const { proxy, read } = await busy(t, { token: () => caller.getStore() ?? KEY });
    const limited = jwtFor("bob");

    await Promise.all([
      read("ann"),
      read("ann"),
      caller.run(limited, () => failure(read("ann"), Code.PermissionDenied)),
    ]);

    assert.deepEqual(proxy.rpcs, [ALONE, BATCH, ALONE]);
  });

  it("keep their own deadline and signal, and do not wait for each other", async (t) => {
    const { proxy, client, read } = await busy(t, { maxBatchSize: 4 });
    proxy.faults.push(hold);
    const aborter = new AbortController();
    const hurried = failure(client.getHomeFeed({}, { timeoutMs: 500 }), Code.DeadlineExceeded);
    const aborted = client.getHomeFeed({}, { signal: aborter.signal });
    const quick = read();
    const slow = client.getHomeFeed({}, { timeoutMs: Infinity });
    const batch = await proxy.call(1);

    answer(batch, 2);
    await quick;
    aborter.abort();
    await failure(aborted, Code.Canceled);
    await hurried;
    answer(batch, 3);
    await slow;

    await batch.closed;
    const [brief = 0, usual = 0, , none] = batch.request(StreamHomeFeedsRequestSchema).timeoutsMs;
    assert.ok(brief > 0 && brief <= 500 && usual > 500 && none === 0);
  });

  it("are left out of their batch if they are aborted before it leaves", async (t) => {
    const { proxy, client, read, release } = await busy(t);
    const aborter = new AbortController();
    const aborted = client.getHomeFeed({ userId: "gone" }, { signal: aborter.signal });
    const others = Promise.all([read("ann"), read("bob")]);
    await nextTurn();

    aborter.abort();
    await failure(aborted, Code.Canceled);
    await release();

    await others;
    assert.deepEqual(readersIn(await proxy.call(1)), ["ann", "bob"]);
  });

  it("are each retried or sent alone, as their result asks", async (t) => {
    const { proxy, read } = await busy(t, { maxBatchSize: 3 });
    proxy.faults.push((batch) => {
      answer(batch, 0, { code: Code.Unavailable });
      answer(batch, 1, { code: Code.ResourceExhausted, reason: "REPLY_FULL" });
      answer(batch, 2, { code: Code.NotFound });
      batch.endStream();
    });

    await Promise.all([read(), read(), failure(read(), Code.NotFound)]);

    assert.deepEqual(proxy.rpcs, [ALONE, BATCH, ALONE, ALONE]);
  });

  it("share the failure of a batch that was dropped or shed", async (t) => {
    const shed = failWith(Code.ResourceExhausted, { retryMs: 1 });
    for (const [fault, code] of [
      [drop, Code.Unavailable],
      [shed, Code.ResourceExhausted],
    ] as const) {
      const { proxy, read } = await busy(t, { maxBatchSize: 2, maxAttempts: 1 });
      proxy.faults.push(fault);

      await Promise.all([failure(read(), code), failure(read(), code)]);

      assert.deepEqual(proxy.rpcs, [ALONE, BATCH]);
    }
  });

  it("go alone for a while after a batch is refused", async (t) => {
    let now = performance.now();
    t.mock.method(performance, "now", () => now);
    const { proxy, read } = await busy(t, { maxBatchSize: 2, maxAttempts: 1 });
    proxy.faults.push(({ reply }) => reply.writeHead(413).end());
    const readThree = () => Promise.all([read(), read(), read()]);

    await Promise.all([read(), read()]);
    await readThree();
    assert.deepEqual(proxy.rpcs, [ALONE, BATCH, ...Array(5).fill(ALONE)]);

    now += 5_001;
    await readThree();
    assert.ok(proxy.rpcs.slice(7).includes(BATCH));
  });

  it("end when the client is closed, whether they have left or not", async (t) => {
    const { proxy, client, read } = await busy(t, { maxBatchSize: 2 });
    proxy.faults.push(hold);
    const reads = [read(), read(), read()].map((each) => failure(each, Code.Canceled));
    const batch = await proxy.call(1);

    client.close();

    await Promise.all([...reads, batch.closed]);
  });
});
