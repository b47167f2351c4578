import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { create } from "@bufbuild/protobuf";
import type { Call } from "../src/call.js";
import { Code, CreatePostRequestSchema, FanfoldError } from "../src/index.js";
import { Retries } from "../src/retries.js";
import { badGateway, drop, failWith, loseReply } from "./proxy.js";
import { all, direct, failure, newUser, PATIENT, proxied, texts } from "./support.js";

const postsOf = async (authorId: string) => texts(await all(direct.iterProfileFeed({ authorId })));

describe("a write", PATIENT, () => {
  it("takes effect once though its reply is lost", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(loseReply);
    const authorId = newUser();

    await client.createPost({ authorId, text: "Once" });

    assert.equal(proxy.calls.length, 2);
    assert.deepEqual(await postsOf(authorId), ["Once"]);
  });

  it("takes effect once inside a batch too", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(loseReply);
    const authorId = newUser();
    const write = { request: { case: "createPost", value: { authorId, text: "Twice" } } } as const;

    await client.batchWrite({ requests: [write, write] });

    assert.equal(proxy.calls.length, 2);
    assert.deepEqual(await postsOf(authorId), ["Twice", "Twice"]);
  });

  it("is a new write when its request is used again", async () => {
    const request = create(CreatePostRequestSchema, { authorId: newUser(), text: "Again" });

    await direct.createPost(request);
    await direct.createPost(request);

    assert.deepEqual(await postsOf(request.authorId), ["Again", "Again"]);
  });

  it("can be repeated with the ID in its error", async (t) => {
    const { proxy, client } = await proxied(t, { maxAttempts: 1 });
    proxy.faults.push(loseReply);
    const request = { authorId: newUser(), text: "Once" };

    const { requestId } = await failure(client.createPost(request), Code.Unavailable);
    await client.createPost({ ...request, requestId });

    assert.deepEqual(await postsOf(request.authorId), ["Once"]);
  });
});

describe("a call", PATIENT, () => {
  it("is retried after each failure that may pass", async (t) => {
    const { proxy, client } = await proxied(t);
    const passing = [
      drop,
      failWith(Code.Unavailable),
      failWith(Code.Canceled),
      badGateway,
      failWith(Code.ResourceExhausted, { retryMs: 0 }),
    ];

    for (const fault of passing) {
      proxy.faults.push(fault);
      await client.admin.getStatus();
    }

    assert.equal(proxy.calls.length, 2 * passing.length);
  });

  it("is not retried after any other", async (t) => {
    const { proxy, client } = await proxied(t);
    const lasting = [Code.ResourceExhausted, Code.Internal, Code.Unknown, Code.DeadlineExceeded];

    for (const code of lasting) {
      proxy.faults.push(failWith(code));
      await failure(client.admin.getStatus(), code);
    }

    assert.equal(proxy.calls.length, lasting.length);
  });

  it("fails at once if the server asks it to wait past its deadline", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(failWith(Code.ResourceExhausted, { reason: "BUSY", retryMs: 3_600_500 }));

    const error = await failure(client.admin.getStatus(), Code.ResourceExhausted);

    assert.deepEqual([error.reason, error.retryAfterMs], ["BUSY", 3_600_500]);
  });

  it("has one deadline for all its attempts", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(drop);

    await client.admin.getStatus();

    const [first, second] = proxy.calls.map((it) => it.incoming.headers["connect-timeout-ms"]);
    assert.ok(Number(second) < Number(first));
  });

  it("can be aborted between attempts", async (t) => {
    const aborter = new AbortController();
    const { proxy, client } = await proxied(t, { timeoutMs: Infinity });
    proxy.faults.push(failWith(Code.ResourceExhausted, { retryMs: 3_600_000 }));
    const call = client.follow({}, { signal: aborter.signal });
    await (await proxy.call(0)).closed;
    await client.admin.getStatus();

    aborter.abort();

    assert.notEqual((await failure(call, Code.Canceled)).requestId, "");
  });

  it("pauses twice as long each time, or as long as asked, until its attempts are spent", async (t) => {
    t.mock.method(Math, "random", () => 1);
    const pauses: number[] = [];
    const call = { msLeft: Infinity, sleep: async (ms: number) => void pauses.push(ms) };
    const retries = new Retries(call as unknown as Call, 8);
    const after = (retryAfterMs?: number) =>
      retries.pauseAfter(new FanfoldError(Code.Unavailable, "", { retryAfterMs }));

    for (const hint of [undefined, undefined, 1, 5_000, undefined, undefined, undefined]) {
      await after(hint);
    }

    assert.deepEqual(pauses, [130, 260, 520, 6_500, 2_080, 2_600, 2_600]);
    await failure(after(), Code.Unavailable);
  });
});
