// Joins the author's modules, their dependencies and the helper into one module.

import { SourceMap } from "node:module";
import { join, resolve } from "node:path";
import { build } from "esbuild";

/** @typedef {{ main: string, version: string, description?: string }} Project */
/** @typedef {{ code: string, origins: string }} Bundle */

/**
 * @param {Project} project
 * @returns {Promise<Bundle>}
 */
export async function bundle({ main, version, description = "" }) {
  const helper = join(import.meta.dirname, "toolbay");
  const contents = `
    import origins from "./origins.js";
    import { serve } from ${JSON.stringify(join(helper, "component.js"))};
    import ${JSON.stringify(resolve(main))};
    export const tools = serve(${JSON.stringify({ version, description })}, origins);
  `;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: resolve(".toolbay"), sourcefile: "entry.js" },
    alias: { toolbay: join(helper, "index.js") },
    external: ["toolbay:*", "./origins.js"],
    bundle: true,
    format: "esm",
    target: "es2023",
    // The engine has the web's APIs without a DOM, as a worker does.
    platform: "browser",
    conditions: ["worker", "module"],
    // A package.json that says `sideEffects: false` would otherwise drop the tools.
    ignoreAnnotations: true,
    // Zod compiles a validator at first use, which here is each call, and that doubles the cost of a small one.
    banner: { js: "globalThis.__zod_globalConfig = { jitless: true };" },
    outfile: "bundle.js",
    sourcemap: "external",
    sourcesContent: false,
    write: false,
  }).catch((cause) => {
    throw new Error("The plugin can't be bundled. Correct the error above.", { cause });
  });
  const [map, code] = outputFiles.map((file) => file.text);
  return { code, origins: originsOf(code, new SourceMap(JSON.parse(map))) };
}

/**
 * Where each line of the bundle came from, in the form that `toolbay/trace.js` reads. It is far
 * smaller than the source map, and the plugin needs no library to use it.
 * @param {string} code
 * @param {SourceMap} map
 */
function originsOf(code, map) {
  const files = map.payload.sources;
  const lines = code.split("\n").map((text, line) => {
    const entry = map.findEntry(line, text.search(/\S|$/));
    return "originalSource" in entry ? [files.indexOf(entry.originalSource), entry.originalLine + 1] : null;
  });
  return JSON.stringify({ files, lines });
}
