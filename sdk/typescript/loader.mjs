// Node's module hooks: they find the SDK and the extension's packages, and read TypeScript.

import { readFileSync } from "node:fs";
import module from "node:module";
import { basename } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

let settings;

export function initialize(data) {
  settings = data;
}

const isOwn = (url) => url?.startsWith("file:") && !url.includes("/node_modules/");

export function resolve(specifier, context, next) {
  if (specifier === "tenon-sdk") return { url: new URL("index.mjs", import.meta.url).href, shortCircuit: true };
  const isPackage = !/^[./#]|:/.test(specifier);
  if (isPackage && settings.packages && isOwn(context.parentURL)) {
    return next(specifier, { ...context, parentURL: pathToFileURL(`${settings.packages}/`).href });
  }
  return next(specifier, context);
}

export function load(url, context, next) {
  const path = isOwn(url) ? fileURLToPath(url) : "";
  if (!/\.(ts|mts|mjs)$/i.test(path)) return next(url, context);
  const source = /\.mjs$/i.test(path) ? read(path) : withoutTypes(path);
  return { format: "module", source, shortCircuit: true };
}

function read(path) {
  const bytes = readFileSync(path);
  if (bytes[0] === 0xfe && bytes[1] === 0xff) bytes.swap16();
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

// Node does this itself from 22.13. For earlier versions, Tenon has sent the result along.
function withoutTypes(path) {
  // Node would tell the user at each start that this is experimental.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    if (module.stripTypeScriptTypes) return module.stripTypeScriptTypes(read(path));
    const { code, error } = settings.stripped?.[path] ?? { error: "it takes Node.js 22.13 or later" };
    if (code === undefined) throw new Error(error);
    return code;
  } catch (error) {
    throw new SyntaxError(`${basename(path)}: ${error.message}`);
  } finally {
    process.emitWarning = emitWarning;
  }
}
