import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { setImmediate } from "node:timers/promises";
import {
  AdminService,
  Code,
  FeedService,
  GetProfileFeedResponseSchema,
  Include,
} from "../src/index.js";
import { Pager } from "../src/paging.js";
import { failWith, forward } from "./proxy.js";
import {
  all,
  authorOf,
  direct,
  failure,
  newUser,
  PATIENT,
  proxied,
  publish,
  server,
  texts,
} from "./support.js";

describe("a pager", PATIENT, () => {
  it("pages a home feed to its end, and then a refresh", async () => {
    const [userId, bakery] = [newUser(), await authorOf("1", "2", "3")];
    await direct.follow({ userId, targetId: bakery });
    await server.waitForFanout();
    const scroll = direct.iterHomeFeed({ userId, pageSize: 2 });
    assert.deepEqual(texts(await all(scroll)), ["3", "2", "1"]);

    await publish(bakery, "4", "5", "6");
    await server.waitForFanout();
    const news = direct.iterHomeFeed({ userId, pageSize: 2, refreshToken: scroll.refreshToken });

    assert.equal(news.refreshToken, scroll.refreshToken);
    assert.deepEqual(texts(await all(news)), ["6", "5", "4"]);
    const { refreshToken } = news;
    assert.deepEqual(await all(direct.iterHomeFeed({ userId, refreshToken })), []);
  });

  it("yields whole pages", async () => {
    const pager = direct.iterProfileFeed({ authorId: await authorOf("1", "2", "3"), pageSize: 2 });

    const pages = await all(pager.pages());

    assert.deepEqual(
      pages.map((page) => texts(page.items)),
      [["3", "2"], ["1"]],
    );
    assert.deepEqual([pager.firstPage, pager.lastPage], pages);
  });

  it("fetches only what is needed, and resumes after a break or an error", async (t) => {
    const { proxy, client } = await proxied(t);
    proxy.faults.push(forward, failWith(Code.Internal));
    const pager = client.iterProfileFeed({ authorId: await authorOf("1", "2", "3"), pageSize: 2 });
    const seen: unknown[] = [];
    async function read(most: number) {
      for await (const item of pager) if (seen.push(item.post?.text) === most) break;
    }

    await read(1);
    assert.equal(proxy.calls.length, 1);
    await failure(read(Infinity), Code.Internal);
    await read(Infinity);

    assert.deepEqual(seen, ["3", "2", "1"]);
  });

  it("gives each item or page to one of the loops that share it", async () => {
    const request = { authorId: await authorOf("1", "2", "3", "4", "5"), pageSize: 2 };
    const [byItem, byPage] = [direct.iterProfileFeed(request), direct.iterProfileFeed(request)];

    const items = await Promise.all([all(byItem), all(byItem), all(byItem)]);
    const pages = await Promise.all([all(byPage.pages()), all(byPage.pages())]);

    for (const found of [items.flat(), pages.flat().flatMap((page) => page.items)]) {
      assert.deepEqual(texts(found).sort(), ["1", "2", "3", "4", "5"]);
    }
  });

  it("loses no item, at whatever moment another loop joins", async () => {
    for (let ticks = 0; ticks < 12; ticks++) {
      const pager = new Pager(GetProfileFeedResponseSchema, {}, async (token) => ({
        items: [1, 2, 3].map((n) => Number(token) + n),
        nextPageToken: token === "6" ? "" : String(Number(token) + 3),
      }));
      const seen: number[] = [];
      async function read(ticksFirst: number) {
        for (let tick = 0; tick < ticksFirst; tick++) await null;
        for await (const item of pager) {
          seen.push(item);
          await setImmediate();
        }
      }

      await Promise.all([read(0), read(ticks)]);

      assert.deepEqual(seen, [1, 2, 3, 4, 5, 6, 7, 8, 9], `after ${ticks} ticks`);
    }
  });

  it("goes on past an empty page, but not past a token that stays the same", async (t) => {
    const { proxy, client } = await proxied(t);
    for (const nextPageToken of ["a", "b", "b"]) {
      proxy.faults.push((call) => call.send(GetProfileFeedResponseSchema, { nextPageToken }));
    }

    await failure(all(client.iterProfileFeed()), Code.Internal);

    assert.equal(proxy.calls.length, 3);
  });

  it("gathers the users of a thread, and keeps its focus", async () => {
    const { post } = await direct.createPost({ authorId: newUser(), text: "Root" });
    const repliers = [newUser(), newUser()];
    for (const userId of repliers) {
      await direct.updateUser({ userId, payload: Buffer.from(userId) });
      await direct.createPost({ authorId: userId, text: "Reply", replyToPostId: post?.postId });
    }
    await server.waitForFanout();
    const thread = direct.iterThread({
      postId: post?.postId,
      pageSize: 1,
      include: [Include.USERS],
    });

    assert.deepEqual(texts(await all(thread)), ["Reply", "Reply"]);

    assert.equal(thread.firstPage?.focus?.post?.text, "Root");
    for (const id of repliers) {
      assert.equal(new TextDecoder().decode(thread.users.get(id)?.payload), id);
    }
  });

  it("has the read token of notifications", async () => {
    const userId = newUser();
    await direct.follow({ userId: newUser(), targetId: userId });
    await server.waitForFanout();
    const groups = direct.iterNotifications({ userId });
    assert.equal(groups.unreadCount, undefined);

    assert.equal((await all(groups))[0]?.actorCount, 1n);
    assert.equal(groups.unreadCount, 1);
    await direct.markNotificationsRead({ userId, readToken: groups.readToken });

    assert.equal((await direct.countUnreadNotifications({ userId })).unreadCount, 0);
  });

  it("yields the replies of an RPC that has no list", async () => {
    const userId = await authorOf("Warm");

    const replies = await all(direct.admin.iterWarmFeeds({ userIds: [userId] }));

    assert.deepEqual(
      replies.map((reply) => Number(reply.built + reply.alreadyWarm)),
      [1],
    );
  });

  it("is never in doubt over which list holds the items", () => {
    for (const { name, output } of [...FeedService.methods, ...AdminService.methods]) {
      const lists = output.fields.filter((field) => field.fieldKind === "list");
      const others = lists.slice(1).filter((list) => !/^(degraded|ancestors)$/.test(list.name));
      if (output.field.nextPageToken) assert.deepEqual(others, [], name);
    }
  });
});
