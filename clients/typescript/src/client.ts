// The client's methods and their types, both derived from the services' descriptors.

import type {
  DescMessage,
  DescMethodServerStreaming,
  DescMethodUnary,
  DescService,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { Batcher } from "./batching.js";
import { Channel } from "./channel.js";
import { AdminService } from "./gen/fanfold/v1/admin_pb.js";
import { FeedService, type NewPosts } from "./gen/fanfold/v1/feed_pb.js";
import { TestingService } from "./gen/fanfold/v1/testing_pb.js";
import { type CallOptions, type ClientOptions, ownOptions, withDefaults } from "./options.js";
import { type Page, Pager } from "./paging.js";
import { ownCopy } from "./requests.js";
import { attempts, replies, watch } from "./streams.js";
import { unary } from "./unary.js";

type Rpc = { methodKind: string; input: DescMessage; output: DescMessage };
type Reply<R extends Rpc> = MessageShape<R["output"]>;
type Method<R extends Rpc, Result> = (
  request?: MessageInitShape<R["input"]>,
  options?: CallOptions,
) => Result;

type Calls<Rpcs extends Record<string, Rpc>> = {
  [Name in keyof Rpcs]: Method<
    Rpcs[Name],
    Rpcs[Name]["methodKind"] extends "unary"
      ? Promise<Reply<Rpcs[Name]>>
      : AsyncGenerator<Name extends "watchHomeFeed" ? NewPosts : Reply<Rpcs[Name]>, void>
  >;
};

type PagerName<Name> = Name extends `${"get" | "list"}${infer Rest}`
  ? `iter${Rest}`
  : `iter${Capitalize<Name & string>}`;

type Pagers<Rpcs extends Record<string, Rpc>> = {
  [Name in keyof Rpcs as Reply<Rpcs[Name]> extends Page ? PagerName<Name> : never]: Method<
    Rpcs[Name],
    Reply<Rpcs[Name]> extends infer P extends Page ? Pager<P> : never
  >;
};

type Methods<Service extends DescService> = Calls<Service["method"]> & Pagers<Service["method"]>;

/**
 * Has a method for each RPC of FeedService. A paged RPC also has one that returns a Pager:
 * `iterHomeFeed` for `getHomeFeed`, `iterFollowers` for `listFollowers`, and so on.
 */
export interface Client extends Methods<typeof FeedService> {
  admin: Methods<typeof AdminService>;
  /** Served only by `fanfold serve --ephemeral`, which `fanfold/testing` runs. */
  testing: Methods<typeof TestingService>;
  /** Ends every call and watch with the code Canceled, and refuses new ones. */
  close(): void;
}

/** Returns a client, which connects at its first call. Make one and share it. */
export function createClient(options: ClientOptions = {}): Client {
  const channel = new Channel(withDefaults(options));
  const batcher = new Batcher(channel);
  return {
    ...methodsOf(FeedService, channel, batcher),
    admin: methodsOf(AdminService, channel, batcher),
    testing: methodsOf(TestingService, channel, batcher),
    close: () => channel.close(),
  };
}

function methodsOf<Service extends DescService>(
  service: Service,
  channel: Channel,
  batcher: Batcher,
): Methods<Service> {
  const methods: Record<string, Method<Rpc, unknown>> = {};
  for (const rpc of service.methods) {
    const { localName: name, input, output } = rpc;
    if (rpc.methodKind !== "unary") {
      methods[name] = (init, given) => {
        const [request, options] = [ownCopy(input, init), ownOptions(given)];
        const tries = attempts(channel, rpc as DescMethodServerStreaming, request, options);
        return name.startsWith("watch") ? watch(tries, request, output) : replies(tries);
      };
      continue;
    }
    const send: Method<Rpc, Promise<unknown>> = async (request, options) =>
      unary(channel, batcher, rpc as DescMethodUnary, ownCopy(input, request), ownOptions(options));
    methods[name] = send;
    if (output.field.nextPageToken) {
      methods[`iter${rpc.name.replace(/^(Get|List)/, "")}`] = (request, given) => {
        const first: object = ownCopy(input, request);
        const options = ownOptions(given);
        const fetchPage = (pageToken: string) => send({ ...first, pageToken }, options);
        return new Pager(output, first, fetchPage as (pageToken: string) => Promise<Page>);
      };
    }
  }
  return methods as Methods<Service>;
}
