import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { startServer } from "../src/testing.js";
import { all, authorOf, direct, PATIENT, server } from "./support.js";

describe("the test server", PATIENT, () => {
  it("forgets everything at a reset", async () => {
    const authorId = await authorOf("Soon gone");

    await server.reset();

    assert.deepEqual(await all(direct.iterProfileFeed({ authorId })), []);
  });

  it("says why it did not start", async () => {
    await assert.rejects(startServer("--no-such-flag"), /no-such-flag/);
  });

  it("says that it is not installed", async (t) => {
    const { FANFOLD_BIN = "" } = process.env;
    t.after(() => Object.assign(process.env, { FANFOLD_BIN }));
    process.env.FANFOLD_BIN = "./no-such-program";

    await assert.rejects(startServer(), /set FANFOLD_BIN/);
  });
});
