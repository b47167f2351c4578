export {
  durationFromMs,
  durationMs,
  timestampDate,
  timestampFromDate,
} from "@bufbuild/protobuf/wkt";
export { Code } from "@connectrpc/connect";
export { type Client, createClient } from "./client.js";
export { CursorExpiredError, FanfoldError } from "./errors.js";
export * from "./gen/fanfold/v1/admin_pb.js";
export * from "./gen/fanfold/v1/ads_pb.js";
export * from "./gen/fanfold/v1/feed_pb.js";
export * from "./gen/fanfold/v1/ranker_pb.js";
export * from "./gen/fanfold/v1/testing_pb.js";
export type { CallOptions, ClientOptions, Token } from "./options.js";
export type { Pager } from "./paging.js";
