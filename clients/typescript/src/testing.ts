// A throwaway server for an app's own tests. Unlike the rest of the package, this needs Node.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { type Client, createClient } from "./client.js";

const FLAGS =
  "serve --ephemeral --until-stdin-closes --listen 127.0.0.1:0 --http-listen 127.0.0.1:0";
const READY = "Fanfold is serving HTTP on ";

/** A running `fanfold serve --ephemeral`. */
export interface TestServer {
  /** Its HTTP address, for the app's own configuration. */
  readonly url: string;
  /** Calls it, with FANFOLD_TOKEN if that is set. It is closed with the server. */
  readonly client: Client;
  /** Erases everything. Tests that call this cannot share a server in parallel. */
  reset(): Promise<void>;
  /** Returns once every write so far shows in the feeds. Fails if a background job has failed. */
  waitForFanout(): Promise<void>;
  /** Stops the server, and returns once its data is gone. */
  close(): Promise<void>;
}

/**
 * Starts a server, with these further flags of `fanfold serve`. The program is FANFOLD_BIN, or else
 * the `fanfold` on the PATH. It also stops when this process ends, however that ends.
 */
export async function startServer(...flags: string[]): Promise<TestServer> {
  const { url, stop } = await launch(flags);
  const client = createClient({ url });
  let closed: Promise<void> | undefined;
  return {
    url,
    client,
    async reset() {
      await client.testing.reset();
    },
    async waitForFanout() {
      const { setAsideJobs } = await client.admin.waitForFanout();
      if (setAsideJobs > 0) {
        throw new Error(`${setAsideJobs} of the server's jobs failed, and were dead-lettered`);
      }
    },
    close() {
      client.close();
      closed ??= stop();
      return closed;
    },
  };
}

async function launch(flags: string[]): Promise<{ url: string; stop(): Promise<void> }> {
  // Not a pipe, which would break under a server that is cleaning up after a killed test run.
  const log = unnamedFile();
  const server = spawn(process.env.FANFOLD_BIN || "fanfold", [...FLAGS.split(" "), ...flags], {
    stdio: ["pipe", "pipe", log],
  });
  const ended = new Promise<number | null>((resolve) => server.once("exit", resolve));
  try {
    await once(server, "spawn");
  } catch (cause) {
    closeSync(log);
    throw new Error("the Fanfold server is not installed; install it, or set FANFOLD_BIN", {
      cause,
    });
  }

  async function stop(): Promise<void> {
    server.stdin?.destroy();
    const status = await ended;
    const logged = Buffer.alloc(1 << 20);
    const size = readSync(log, logged, { position: 0 });
    closeSync(log);
    if (status !== 0) {
      throw new Error(`the Fanfold server failed:\n${logged.toString("utf8", 0, size)}`);
    }
  }

  for await (const line of createInterface(server.stdout as NodeJS.ReadableStream)) {
    if (line.startsWith(READY)) return { url: line.slice(READY.length), stop };
  }
  await stop();
  throw new Error("the Fanfold server ended before it served HTTP");
}

/** Opens a file that vanishes when it is closed. */
function unnamedFile(): number {
  const folder = mkdtempSync(join(tmpdir(), "fanfold-log-"));
  const file = openSync(join(folder, "log"), "w+");
  rmSync(folder, { recursive: true });
  return file;
}
