import assert from "node:assert/strict";
import { createHmac, randomBytes } from "node:crypto";
import type { TestContext } from "node:test";
import { type ClientOptions, Code, createClient, FanfoldError } from "../src/index.js";
import { startServer } from "../src/testing.js";
import { FaultyProxy } from "./proxy.js";

/** An API key with every scope. */
export const KEY = randomBytes(16).toString("hex");
const JWT_SECRET = randomBytes(32).toString("hex");

Object.assign(process.env, {
  FANFOLD_READ_KEYS: KEY,
  FANFOLD_WRITE_KEYS: KEY,
  FANFOLD_ADMIN_KEYS: KEY,
  FANFOLD_JWT_SECRETS: JWT_SECRET,
  FANFOLD_TOKEN: KEY,
});

export const server = await startServer();

/** Calls the server with no proxy between. */
export const direct = server.client;

/** The limit only stops a hang. */
export const PATIENT = { timeout: 120_000 };

/** A client that reaches the server through a proxy of its own. */
export async function proxied(t: TestContext, options: ClientOptions = {}) {
  const proxy = await FaultyProxy.start(server.url);
  const client = createClient({ url: proxy.url, timeoutMs: 60_000, ...options });
  t.after(() => {
    client.close();
    proxy.close();
  });
  return { proxy, client };
}

/** Tests share the server, so each needs IDs of its own. */
export function newUser(): string {
  return `user-${randomBytes(6).toString("hex")}`;
}

/** A new user who has made these posts, in this order. */
export async function authorOf(...texts: string[]): Promise<string> {
  const authorId = newUser();
  await publish(authorId, ...texts);
  return authorId;
}

export async function publish(authorId: string, ...texts: string[]): Promise<void> {
  for (const text of texts) await direct.createPost({ authorId, text });
}

export function jwtFor(sub: string): string {
  const signed = [{ alg: "HS256" }, { sub, exp: Math.floor(Date.now() / 1000) + 3600 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${createHmac("sha256", JWT_SECRET).update(signed).digest("base64url")}`;
}

export function texts(items: { post?: { text: string } }[]) {
  return items.map((item) => item.post?.text);
}

export async function all<T>(values: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const value of values) found.push(value);
  return found;
}

export async function next<T>(values: AsyncIterator<T, void>): Promise<T> {
  const result = await values.next();
  assert.ok(!result.done, "it has ended");
  return result.value;
}

/** Returns the error of a call that must fail with this code. */
export async function failure(call: Promise<unknown>, code: Code): Promise<FanfoldError> {
  const error = await call.then(
    () => assert.fail("the call succeeded"),
    (thrown: unknown) => thrown,
  );
  assert.ok(error instanceof FanfoldError, String(error));
  assert.equal(Code[error.code], Code[code], error.message);
  return error;
}
