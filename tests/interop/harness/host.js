// The binary under test, and the plugins that `run` built for it.

import { copyFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { newDirectory, start, until } from "./system.js";

export const { TOOLBAY, TOOLBAY_INTEROP_PLUGINS } = process.env;
if (!TOOLBAY_INTEROP_PLUGINS) throw new Error("Start the suites with tests/interop/run.");

export function addPlugin(directory, plugin, name = plugin) {
  const partial = join(directory, ".partial");
  copyFileSync(join(TOOLBAY_INTEROP_PLUGINS, `${plugin}.wasm`), partial);
  renameSync(partial, join(directory, `${name}.wasm`));
}

export function pluginDirectory(plugins, config) {
  const directory = newDirectory();
  for (const plugin of plugins) addPlugin(directory, plugin);
  if (config) writeFileSync(join(directory, "toolbay.toml"), config, { mode: 0o600 });
  return directory;
}

/** Serves a directory over HTTP, once its plugins have loaded. */
export async function startHost(t, directory, { args = [], env } = {}) {
  const serve = ["serve", directory, "--http", "127.0.0.1:0", ...args];
  const host = await start(t, TOOLBAY, serve, { ready: /listening at (\S+);/, env });
  const url = new URL(host.greeting[1]);
  await until("the host is ready", async () => (await fetch(new URL("/readyz", url))).ok);
  return { ...host, url };
}
