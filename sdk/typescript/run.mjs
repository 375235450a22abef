// How Tenon starts an extension: `node run.mjs FILE [ARGUMENTS]`.

import module from "node:module";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { describe, fail, start } from "./connection.mjs";
import { serve } from "./index.mjs";
import * as loader from "./loader.mjs";

try {
  process.argv.splice(1, 2, resolve(process.argv[2]));
  const data = { stripped: start.params.stripped, packages: start.params.packages };
  // `register` is deprecated in later versions, and `registerHooks` mishandles CommonJS in earlier ones.
  if (parseInt(process.versions.node) >= 25) {
    loader.initialize(data);
    module.registerHooks({ resolve: loader.resolve, load: loader.load });
  } else if (module.register) {
    module.register("./loader.mjs", import.meta.url, { data });
  } else {
    throw new Error(`Node.js ${process.versions.node} is too old: install 20.6 or later`);
  }
  await import(pathToFileURL(process.argv[1]).href);
  await serve();
} catch (error) {
  const isPackage = error?.code === "ERR_MODULE_NOT_FOUND" && !error.url;
  const hint = isPackage ? "; list it under `dependencies`, and run `tenon ext packages`" : "";
  // What it registered so far is not served: a guard may be among the rest.
  fail(start.id, describe(error) + hint);
}
