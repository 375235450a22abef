// The real program, in a scratch folder and with none of this machine's environment.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startModel } from "./model.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const REPOSITORY = process.env.TENON_TEST_REPOSITORY ?? here("../../../../../");
const PROGRAM = process.env.TENON_TEST_PROGRAM ?? join(REPOSITORY, "target/debug/tenon");
/** A bundle's folder, in place of the embedded one. */
const BUNDLE = process.env.TENON_TEST_CONSOLE;

export const BOARD = ["board.rhai", "board.pages"].map((name) => join(REPOSITORY, "examples/extensions", name));
export const TROUBLE = ["trouble.rhai", "trouble.pages"].map((name) => here(`../extensions/${name}`));

const presets = (url) => `model = "main"

[models.main]
api = "chat-completions"
base_url = "${url}/v1"
name = "large-model"
context_window = 128000
price = { input = 3.0, output = 15.0, cache_read = 0.3 }

[models.quick]
api = "chat-completions"
base_url = "${url}/v1"
name = "small-model"
context_window = 32000
price = { input = 0.25, output = 1.0 }
`;

export async function startTenon({ config = "", extensions = [], files = {}, variables = {} } = {}) {
  const model = await startModel();
  const root = mkdtempSync(join(tmpdir(), "tenon-"));
  const token = "a-token-for-the-console-tests-only";
  const env = { PATH: process.env.PATH, HOME: root, TENON_HOME: join(root, "home"), TENON_TOKEN: token };
  const options = { cwd: join(root, "work"), env: { ...env, ...variables } };
  let child;

  const tenon = {
    model,
    token,
    /** Paths start with `home/` or `work/`. */
    read: (path) => readFileSync(join(root, path), "utf8"),
    write(path, text) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    },
    command: async (...args) => (await promisify(execFile)(PROGRAM, args, options)).stdout.trim(),
    async api(method, path, body, as = token) {
      const headers = { Authorization: `Bearer ${as}`, "Content-Type": "application/json" };
      const response = await fetch(tenon.url + path, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`);
      return text && JSON.parse(text);
    },
    /** Runs a message to its end, with no browser. */
    say: (session, text, as) => tenon.api("POST", `/api/sessions/${session}/messages`, { text }, as),
    /** The second time, it takes the same port. */
    async start() {
      const listen = tenon.url ? new URL(tenon.url).host : "127.0.0.1:0";
      child = spawn(
        PROGRAM,
        ["serve", "--json", "--listen", listen, ...(BUNDLE ? ["--console", BUNDLE] : [])],
        options,
      );
      let said = "";
      child.stderr.on("data", (piece) => (said += piece));
      const [line] = await Promise.race([once(createInterface(child.stdout), "line"), once(child, "close")]);
      if (typeof line !== "string") throw new Error(`tenon serve ended: ${said}`);
      ({ url: tenon.url, login: tenon.link } = JSON.parse(line));
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    async stop() {
      await tenon.kill();
      model.stop();
      rmSync(root, { recursive: true, force: true });
    },
  };

  mkdirSync(options.cwd);
  tenon.write("home/config.toml", `${presets(model.url)}\n${config}`);
  for (const path of extensions) cpSync(path, join(root, "home/extensions", basename(path)), { recursive: true });
  for (const [path, text] of Object.entries(files)) tenon.write(path, text);
  try {
    await tenon.start();
  } catch (error) {
    await tenon.stop();
    throw error;
  }
  return tenon;
}
