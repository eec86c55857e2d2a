// Turns a bundle into a component, which holds the engine and a snapshot of the evaluated module.

import { mkdir, mkdtemp, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { componentize } from "@bytecodealliance/componentize-js";
import { relocate } from "./toolbay/trace.js";

/**
 * @param {import("./bundle.mjs").Bundle} bundle
 * @param {string} witPath
 * @param {string} home A directory for scratch files, on the same file system as `destination`.
 * @param {string} destination
 */
export async function writeComponent({ code, origins }, witPath, home, destination) {
  const scratch = await mkdtemp(join(home, "build-"));
  try {
    const sourcePath = join(scratch, "bundle.js");
    await writeFile(sourcePath, code);
    await writeFile(join(scratch, "origins.js"), `export default ${JSON.stringify(origins)};`);
    /** @type {Parameters<typeof componentize>[2] & { witWorld: string }} */
    const options = {
      sourcePath,
      witWorld: await readFile(witPath, "utf8"),
      worldName: "plugin",
      disableFeatures: ["fetch-event"],
    };
    const { component } = await componentize(options).catch((cause) => {
      const trace = relocate(cause.message, origins);
      throw new Error(`${trace}\nThe plugin failed while it was being imported. Correct the error above.`, { cause });
    });

    // The host may be serving the old file, so the new one takes its place whole.
    const staged = join(scratch, "component.wasm");
    await writeFile(staged, component);
    await mkdir(dirname(destination), { recursive: true });
    await rename(staged, destination);
  } finally {
    await rm(scratch, { recursive: true });
  }
}
