// Builds the project in the working directory into `dist/NAME.wasm`, and prints that path.
// toolbay extracts this directory to `.toolbay/sdk` and runs this script.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";

const SDK = import.meta.dirname;
const HOME = resolve(".toolbay");
const MANIFESTS = ["package.json", "package-lock.json"];

async function main() {
  if (!SDK) throw new Error("Building a plugin needs Node.js 22 or later. Put one on PATH as `node`.");
  const project = readProject();
  const component = join("dist", `${basename(project.name)}.wasm`);
  const compiler = () => contents(MANIFESTS.map((file) => join(SDK, file)));

  await refresh("compiler", join(HOME, "node_modules"), compiler, () => {
    console.error("Installing componentize-js and esbuild");
    for (const file of MANIFESTS) copyFileSync(join(SDK, file), join(HOME, file));
    npm(["ci", "--ignore-scripts"], HOME, "Can't install the compiler. Check npm's connection to its registry.");
  });
  if (project.dependencies || project.devDependencies) {
    const wanted = () => contents(MANIFESTS);
    await refresh("packages", "node_modules", wanted, () => {
      console.error("Installing the dependencies in package.json");
      npm(["install"], ".", "Can't install the dependencies. Correct them in package.json.");
    });
  }

  // These import what the first step installs.
  const { bundle } = await import("./bundle.mjs");
  const bundled = await bundle(project);
  const witPath = join(SDK, "wit/plugin.wit");
  const sources = () => [bundled, compiler(), contents([witPath, join(SDK, "componentize.mjs")])];
  await refresh("component", component, sources, async () => {
    console.error(`Building ${component}`);
    const { writeComponent } = await import("./componentize.mjs");
    await writeComponent(bundled, witPath, HOME, component);
  });
  console.log(component);
}

/** @returns {import("./bundle.mjs").Project & { name: string, dependencies?: object, devDependencies?: object }} */
function readProject() {
  let project;
  try {
    project = JSON.parse(readFileSync("package.json", "utf8"));
  } catch (error) {
    throw new Error(`package.json can't be read: ${error}`);
  }
  for (const key of ["name", "version", "main"]) {
    if (typeof project?.[key] !== "string") throw new Error(`package.json has no \`${key}\`. Add one.`);
  }
  return project;
}

/**
 * Runs `make` unless `product` was made from these inputs. No two builds of a component have the same
 * bytes, so skipping one also spares the host from compiling it again.
 * @param {string} step
 * @param {string} product
 * @param {() => unknown} inputs Read again afterwards, since npm rewrites its lock file.
 * @param {() => unknown} make
 */
async function refresh(step, product, inputs, make) {
  const stamp = join(HOME, `${step}.stamp`);
  const digest = () => createHash("sha256").update(JSON.stringify(inputs())).digest("hex");
  if (existsSync(product) && contents([stamp])[0] === digest()) return;
  mkdirSync(HOME, { recursive: true });
  rmSync(stamp, { force: true });
  await make();
  writeFileSync(stamp, digest());
}

/** @param {string[]} paths */
function contents(paths) {
  return paths.map((path) => existsSync(path) && readFileSync(path, "utf8"));
}

/**
 * @param {string[]} command
 * @param {string} cwd
 * @param {string} failure
 */
function npm(command, cwd, failure) {
  const quiet = ["--no-audit", "--no-fund", "--loglevel=error"];
  const { error, status } = spawnSync("npm", [...command, ...quiet], { cwd, stdio: ["ignore", 2, 2] });
  if (error) throw new Error(`Can't run \`npm\` (${error.message}). Install it.`);
  if (status !== 0) throw new Error(failure);
}

await main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
