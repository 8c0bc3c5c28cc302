// Bundles src/ into the working directory, which holds node_modules. cmake/web.cmake runs it.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import { URL, fileURLToPath } from "node:url";

const { buildSync } = createRequire(resolve("package.json"))("esbuild");

buildSync({
  entryPoints: [fileURLToPath(new URL("src/index.ts", import.meta.url))],
  outfile: "bundle.js",
  nodePaths: [resolve("node_modules")],
  bundle: true,
  minify: true,
  globalName: "jobvitals",
  target: "es2020",
  banner: { js: `/* Includes uPlot.\n${readFileSync("node_modules/uplot/LICENSE", "utf8")}*/` },
});
