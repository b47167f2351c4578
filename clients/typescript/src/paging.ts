import type { DescMessage } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { FanfoldError } from "./errors.js";
import type { User } from "./gen/fanfold/v1/feed_pb.js";

/** The fields that a pager reads. Each paged reply has some of them. */
export interface Page {
  nextPageToken: string;
  refreshToken?: string;
  readToken?: string;
  unreadCount?: number;
  users?: Record<string, User>;
}

// A reply's items are in its only list apart from these.
const OTHER_LISTS = ["degraded", "ancestors"] as const;

type EntryOf<Field> = Field extends (infer Entry)[] ? Entry : never;
type Listed<P> = EntryOf<P[Exclude<keyof P, (typeof OTHER_LISTS)[number] | "$unknown">]>;

/** An entry of the reply's list. A reply that has no list is its own only item. */
export type ItemOf<P> = [Listed<P>] extends [never] ? P : Listed<P>;

/**
 * Yields items, and fetches each page when it is needed. Only an empty token ends it, never a short
 * page. A failed call changes nothing, so a new loop resumes. Loops at once share out the items.
 */
export class Pager<P extends Page> implements AsyncIterable<ItemOf<P>> {
  /** The first page fetched, if any. A thread's has its `ancestors` and `focus`. */
  firstPage: P | undefined;
  /** The latest page fetched, if any. */
  lastPage: P | undefined;
  /** With `Include.USERS`, the users of every page fetched so far, by ID. */
  readonly users = new Map<string, User>();
  /** Leads to the page after the latest one fetched. */
  nextPageToken: string;
  /** A feed's latest refresh token. It counts every fetched page as delivered. */
  refreshToken: string;

  readonly #fetchPage: (pageToken: string) => Promise<P>;
  readonly #list: string | undefined;
  #unread: ItemOf<P>[] = [];
  #hasEnded = false;
  #fetching: Promise<P> | undefined;

  constructor(
    schema: DescMessage,
    request: { pageToken?: string; refreshToken?: string },
    fetchPage: (pageToken: string) => Promise<P>,
  ) {
    this.nextPageToken = request.pageToken ?? "";
    this.refreshToken = request.refreshToken ?? "";
    this.#fetchPage = fetchPage;
    this.#list = schema.fields.find(
      (field) => field.fieldKind === "list" && !OTHER_LISTS.some((name) => name === field.name),
    )?.localName;
  }

  /** For `markNotificationsRead`. It is empty until a page of notifications is fetched. */
  get readToken(): string {
    return this.lastPage?.readToken ?? "";
  }

  /** How many groups of notifications are unread, once a page of them is fetched. */
  get unreadCount(): number | undefined {
    return this.lastPage?.unreadCount;
  }

  /** Yields whole replies, with their `degraded` and `mayRepeat`. */
  async *pages(): AsyncGenerator<P, void> {
    while (!this.#hasEnded) {
      if (this.#fetching) await this.#fetching;
      else yield await this.#fetchOnce({ keepsItems: false });
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ItemOf<P>, void> {
    while (true) {
      while (this.#unread.length > 0) yield this.#unread.shift() as ItemOf<P>;
      if (this.#hasEnded) return;
      await (this.#fetching ?? this.#fetchOnce({ keepsItems: true }));
    }
  }

  #itemsOf(page: P): ItemOf<P>[] {
    return [...((this.#list ? page[this.#list as keyof P] : [page]) as ItemOf<P>[])];
  }

  /** Other loops wait for this fetch. */
  #fetchOnce({ keepsItems }: { keepsItems: boolean }): Promise<P> {
    this.#fetching = this.#fetchNext(keepsItems).finally(() => {
      this.#fetching = undefined;
    });
    return this.#fetching;
  }

  async #fetchNext(keepsItems: boolean): Promise<P> {
    const page = await this.#fetchPage(this.nextPageToken);
    if (page.nextPageToken && page.nextPageToken === this.nextPageToken) {
      throw new FanfoldError(Code.Internal, "the server's page token did not move forward");
    }
    // With no await before the token moves, or another loop could fetch past these items.
    if (keepsItems) this.#unread = this.#itemsOf(page);
    this.nextPageToken = page.nextPageToken;
    this.refreshToken = page.refreshToken ?? "";
    this.#hasEnded = !page.nextPageToken;
    this.firstPage ??= page;
    this.lastPage = page;
    for (const [id, user] of Object.entries(page.users ?? {})) this.users.set(id, user);
    return page;
  }
}
