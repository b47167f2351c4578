import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import { type CallOptions, Code, CreatePostRequestSchema } from "../src/index.js";
import { drop } from "./proxy.js";
import { direct, failure, jwtFor, newUser, PATIENT, proxied } from "./support.js";

describe("a request", PATIENT, () => {
  it("is refused if a part of it would be dropped or misread", async (t) => {
    const { proxy, client } = await proxied(t);
    const write = (request: object) => ({ requests: [{ request }] });
    const mistakes = [
      ["createPost", { audeince: 2 }, "audeince"],
      ["createPost", { author_id: "ann" }, "author_id"],
      ["createPost", { ...create(CreatePostRequestSchema), audeince: 2 }, "audeince"],
      ["createPost", { attachments: [{ ulr: "" }] }, "ulr"],
      ["createPost", { audience: "AUDIENCE_FOLLOWERS" }, "audience"],
      ["createPost", { mentionedUserIds: "bob" }, "mentioned_user_ids"],
      ["createPost", { mentionedUserIds: new Set(["bob"]) }, "mentioned_user_ids"],
      ["createPost", { expireTime: new Date() }, "expire_time"],
      ["getHomeFeed", { adTargeting: new Map([["a", "b"]]) }, "ad_targeting"],
      ["getHomeFeed", { filter: { onlyMeda: true } }, "onlyMeda"],
      ["getHomeFeed", "ann", ""],
      ["batchWrite", write({ case: "createPost", value: { audeince: 2 } }), "audeince"],
      ["batchWrite", write({ case: "create_post", value: {} }), "request"],
      ["batchWrite", write({ createPost: {} }), "request"],
    ] as const;

    for (const [method, request, field] of mistakes) {
      const error = await failure(client[method](request as never), Code.InvalidArgument);
      assert.deepEqual([error.field, proxy.rpcs], [field, []], error.message);
    }
  });

  it("keeps the fields of a newer server's message", async (t) => {
    const { proxy, client } = await proxied(t);
    const request = create(CreatePostRequestSchema, { authorId: newUser(), text: "New" });
    request.requestId = newUser();
    request.$unknown = [{ no: 999, wireType: 0, data: Uint8Array.of(1) }];

    await client.createPost(request);

    assert.deepEqual(proxy.calls[0]?.body, Buffer.from(toBinary(CreatePostRequestSchema, request)));
  });

  it("is sent as it was, though the caller reuses its Buffer", async () => {
    const payload = Buffer.from("first");

    const posted = direct.createPost({ authorId: newUser(), payload });
    payload.write("later");

    assert.equal(new TextDecoder().decode((await posted).post?.payload), "first");
  });
});

describe("a call's options", PATIENT, () => {
  it("stay as they were, though the caller reuses them for another user", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(drop);
    const userId = newUser();
    const options = { token: jwtFor(userId), headers: { tracestate: "a=mine" } };

    const calls = [
      client.getHomeFeed({ userId }, options),
      client.iterHomeFeed({ userId }, options).pages(),
      client.watchUnreadNotifications({ userId }, options),
    ] as const;
    options.token = jwtFor(newUser());
    options.headers.tracestate = "a=theirs";
    await Promise.all([calls[0], calls[1].next(), calls[2].next()]);

    for (const { incoming } of proxy.calls) assert.equal(incoming.headers.tracestate, "a=mine");
  });

  it("are refused if one is misspelt, which would lend the client's key", async () => {
    const options = { tokne: jwtFor("ann") } as CallOptions;

    await failure(direct.getHomeFeed({ userId: "bob" }, options), Code.InvalidArgument);
  });

  it("are not quoted if a header is malformed", async () => {
    const headers = { authorization: "Bearer sec\nret" };

    const error = await failure(direct.getUser({}, { headers }), Code.InvalidArgument);

    assert.doesNotMatch(`${error.message} ${error.cause}`, /sec/);
  });
});
