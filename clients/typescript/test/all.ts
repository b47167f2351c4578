// Runs every test file in one process, so that they share one server.

import { readdirSync } from "node:fs";
import { after } from "node:test";
import { server } from "./support.js";

after(() => server.close());

for (const name of readdirSync(new URL(".", import.meta.url))) {
  if (name.endsWith(".test.js")) await import(`./${name}`);
}
