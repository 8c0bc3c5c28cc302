// Bundles src/ into the working directory, which holds node_modules. cmake/web.cmake runs it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { URL, fileURLToPath } from "node:url";

const require = createRequire(resolve("package.json"));
const { buildSync } = require("esbuild");
const { dependencies } = require("./package.json");

const options = {
  entryPoints: [fileURLToPath(new URL("src/index.ts", import.meta.url))],
  outfile: "bundle.js",
  // An alias is looked up in the working directory. A plain import would first find the linters'
  // node_modules beside src/, which may be outdated or half installed.
  alias: Object.fromEntries(Object.keys(dependencies).map((name) => [name, name])),
  bundle: true,
  minify: true,
  globalName: "jobvitals",
  target: "es2020",
};

/** The licence of each package that has code in the bundle; each text once. */
function licences() {
  const { outputs } = buildSync({ ...options, write: false, metafile: true }).metafile;
  const names = new Map();
  for (const [path, { bytesInOutput }] of Object.entries(outputs["bundle.js"].inputs)) {
    const [folder, name] = /^.*node_modules\/([^/]+)/.exec(path) ?? [];
    if (!name || !bytesInOutput) continue;
    const text = readFileSync(`${folder}/LICENSE`, "utf8");
    names.set(text, (names.get(text) ?? new Set()).add(name));
  }
  return [...names].map(([text, set]) => `/* Includes ${[...set].join(", ")}.\n${text}*/`);
}

buildSync({ ...options, banner: { js: licences().join("\n") } });
