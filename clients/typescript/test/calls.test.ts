import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { describe, it } from "node:test";
import { createConnectTransport } from "@connectrpc/connect-web";
import { AdminService, Code, createClient, FeedService, TestingService } from "../src/index.js";
import { failWith, hold } from "./proxy.js";
import {
  authorOf,
  direct,
  failure,
  jwtFor,
  KEY,
  newUser,
  next,
  PATIENT,
  proxied,
  server,
  texts,
} from "./support.js";

describe("calls", PATIENT, () => {
  it("reach every RPC of the three services", async (t) => {
    const { proxy, client } = await proxied(t);
    const services = [
      [FeedService, client],
      [AdminService, client.admin],
      [TestingService, client.testing],
    ] as const;

    for (const [service, methods] of services) {
      for (const rpc of service.methods) {
        proxy.faults.push(failWith(Code.Aborted));
        const result = Reflect.get(methods, rpc.localName)();
        await failure(rpc.methodKind === "unary" ? result : next(result), Code.Aborted);
        assert.equal(proxy.calls.at(-1)?.incoming.url, `/${service.typeName}/${rpc.name}`);
      }
    }
  });

  it("fail with the server's code, reason and field", async () => {
    const userId = newUser();

    const error = await failure(direct.follow({ userId, targetId: userId }), Code.InvalidArgument);

    assert.deepEqual([error.reason, error.field], ["INVALID_FIELD", "target_id"]);
    assert.equal(error.retryAfterMs, undefined);
  });

  it("keep the code and the message when the details are garbled", async (t) => {
    const { proxy, client } = await proxied(t);
    const details = [{ type: "google.rpc.ErrorInfo", value: "Cv8" }];
    proxy.faults.push(({ reply }) => {
      reply.writeHead(404, { "content-type": "application/json" });
      reply.end(JSON.stringify({ code: "not_found", message: "gone", details }));
    });

    const error = await failure(client.getPost(), Code.NotFound);

    assert.deepEqual([error.message, error.reason], ["gone", ""]);
  });

  it("refuse a value that its field cannot hold, and send nothing", async (t) => {
    const { proxy, client } = await proxied(t);

    const error = await failure(client.getHomeFeed({ pageSize: 1.5 }), Code.InvalidArgument);

    assert.equal(error.field, "page_size");
    assert.deepEqual(proxy.rpcs, []);
  });

  it("do not follow a redirect", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(({ reply }) => reply.writeHead(307, { location: "/elsewhere" }).end());

    await failure(client.admin.getStatus(), Code.Unknown);

    assert.deepEqual(proxy.rpcs, ["GetStatus"]);
  });

  it("hang up when they are aborted, or when the client is closed", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(hold, hold);
    const aborter = new AbortController();
    const aborted = client.getUser({}, { signal: aborter.signal });
    const first = await proxy.call(0);
    const closed = client.getUser();
    const second = await proxy.call(1);

    aborter.abort();
    await failure(aborted, Code.Canceled);
    await first.closed;
    client.close();
    await failure(closed, Code.Canceled);
    await second.closed;

    await failure(client.getUser(), Code.Canceled);
    await failure(direct.getUser({}, { signal: aborter.signal }), Code.Canceled);
    assert.equal(proxy.calls.length, 2);
  });

  it("share one listener on a signal, since Node warns of more than ten", async (t) => {
    const { proxy, client } = await proxied(t);
    const aborter = new AbortController();
    const { signal } = aborter;
    await client.admin.getStatus({}, { signal });
    assert.equal(getEventListeners(signal, "abort").length, 0);
    proxy.faults.push(hold, hold);
    const held = [1, 2].map(() => failure(client.getUser({}, { signal }), Code.Canceled));
    await direct.admin.getStatus({}, { signal });

    const listeners = getEventListeners(signal, "abort").length;
    aborter.abort();

    await Promise.all(held);
    assert.equal(listeners, 1);
  });

  it("say why and where the connection failed", async (t) => {
    const cause = new AggregateError([new Error("connect ECONNREFUSED 127.0.0.1:8051")]);
    const fetch = () => Promise.reject(new TypeError("fetch failed", { cause }));
    const { client } = await proxied(t, { fetch, maxAttempts: 1 });

    const error = await failure(client.getUser(), Code.Unavailable);

    assert.match(error.message, /ECONNREFUSED 127.0.0.1:8051/);
  });

  it("time out by their own limit or by their signal's", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(hold, hold);

    await failure(client.getUser({}, { timeoutMs: 30 }), Code.DeadlineExceeded);
    await failure(client.getUser({}, { signal: AbortSignal.timeout(30) }), Code.DeadlineExceeded);
    await failure(client.getUser({}, { timeoutMs: 0 }), Code.DeadlineExceeded);
  });

  it("take a timeout that came as a string, as from the environment", async (t) => {
    const { proxy, client } = await proxied(t, { timeoutMs: "60000" as never });

    await client.admin.getStatus();

    assert.ok(Number(proxy.calls[0]?.incoming.headers["connect-timeout-ms"]) > 1_000);
  });

  it("tell the server their timeout, which is longer for a wait", async (t) => {
    const { proxy, client } = await proxied(t);

    await client.admin.getStatus();
    await client.admin.waitForFanout();
    await client.admin.getStatus({}, { timeoutMs: Infinity });

    const [usual, wait, none] = proxy.calls.map((it) => it.incoming.headers["connect-timeout-ms"]);
    assert.ok(Number(usual) <= 60_000 && Number(wait) > 60_000);
    assert.equal(none, undefined);
  });
});

describe("tokens", PATIENT, () => {
  it("are needed by a server that has keys", async () => {
    // A user who has no JWT must not get the key in FANFOLD_TOKEN.
    for (const token of ["", undefined]) {
      const anonymous = createClient({ url: server.url, token });

      await failure(anonymous.admin.getStatus(), Code.Unauthenticated);
    }
  });

  it("of a call replace the client's, even when they are missing", async () => {
    const userId = await authorOf("Mine");
    const asUser = { token: jwtFor(userId) };

    assert.deepEqual(texts((await direct.getHomeFeed({ userId }, asUser)).items), ["Mine"]);
    await failure(direct.getHomeFeed({ userId: newUser() }, asUser), Code.PermissionDenied);
    await failure(direct.getHomeFeed({ userId }, { token: "" }), Code.Unauthenticated);
    await failure(direct.getHomeFeed({ userId }, { token: undefined }), Code.Unauthenticated);
    const headers = { Authorization: "Bearer wrong" };
    await failure(direct.getHomeFeed({ userId }, { headers }), Code.Unauthenticated);
  });

  it("come from a function for each attempt", async (t) => {
    const tokens = ["stale", KEY];
    const { proxy, client } = await proxied(t, { token: async () => tokens.shift() ?? "" });
    proxy.faults.push(failWith(Code.Unavailable));

    await client.admin.getStatus();

    assert.equal(proxy.calls[0]?.incoming.headers.authorization, "Bearer stale");
  });

  it("fail a call if their function fails or hangs", async () => {
    const cause = new Error("signed out");
    const fails = { token: () => Promise.reject(cause) };
    const hangs = { token: () => new Promise<string>(() => {}), timeoutMs: 30 };

    assert.equal((await failure(direct.getUser({}, fails), Code.Unauthenticated)).cause, cause);
    await failure(direct.getUser({}, hangs), Code.DeadlineExceeded);
  });

  it("are not quoted when they are malformed", async () => {
    const error = await failure(direct.getUser({}, { token: "sec\nret" }), Code.Unauthenticated);

    assert.doesNotMatch(error.message, /sec/);
  });
});

describe("options", PATIENT, () => {
  it("take the address from FANFOLD_URL, or else use the demo's", async (t) => {
    t.after(() => delete process.env.FANFOLD_URL);
    const asked: string[] = [];
    const refuse: typeof fetch = async (url) => {
      asked.push(new URL(String(url)).origin);
      return new Response(null, { status: 404 });
    };

    for (const url of ["", server.url]) {
      process.env.FANFOLD_URL = url;
      await failure(createClient({ fetch: refuse }).getUser(), Code.Unimplemented);
    }

    assert.deepEqual(asked, ["http://127.0.0.1:8051", server.url]);
  });

  it("take another transport, such as one that speaks JSON", async () => {
    const client = createClient({ transport: createConnectTransport({ baseUrl: server.url }) });
    const userId = await authorOf("In JSON");

    assert.deepEqual(texts((await client.getHomeFeed({ userId })).items), ["In JSON"]);
    assert.equal((await failure(client.getHomeFeed(), Code.InvalidArgument)).field, "user_id");
  });

  it("are checked at once", () => {
    for (const url of ["127.0.0.1:8051", "localhost:8051", "http://me:secret@localhost", "/api"]) {
      assert.throws(() => createClient({ url }), /url must look like/);
    }
    for (const bad of [{ timeoutMs: 0 }, { maxAttempts: 0 }, { maxBatchSize: 101 }]) {
      assert.throws(() => createClient(bad), RangeError);
    }
    assert.throws(() => createClient({ baseUrl: server.url } as never), /no option baseUrl/);
  });
});
