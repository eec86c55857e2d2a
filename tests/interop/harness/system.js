// Processes, ports and directories that last as long as one test, and waiting without guessing at times.

import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** Only a failing test waits this long. */
export const PATIENCE_MS = 120_000;

// A file that runs out of time gets a signal, and no hook of its tests runs.
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** The first truthy value of `probe`. An exception counts as "not yet". */
export async function until(what, probe) {
  const deadline = Date.now() + PATIENCE_MS;
  let cause;
  while (Date.now() < deadline) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    await sleep(25);
  }
  throw new Error(`Gave up waiting until ${what}`, { cause });
}

/** Runs a program to its end, and gives its standard output. */
export async function run(program, args) {
  const running = promisify(execFile)(program, args, { maxBuffer: 64 << 20 });
  children.add(running.child);
  return (await running).stdout;
}

/** Starts a server, and waits for its output to match `ready`. A test that fails shows the end of that output. */
export async function start(t, program, args, { ready, env }) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  children.add(child);
  let output = "";
  let hasEnded = false;
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  const ended = once(child, "close").finally(() => (hasEnded = true));

  /** Gives the exit code. */
  const stop = async (signal) => {
    child.kill(signal);
    return (await ended)[0];
  };
  const says = async (pattern) => {
    await until(`${program} says ${pattern}`, () => hasEnded || pattern.test(output));
    if (!pattern.test(output)) throw new Error(`${program} ended without saying ${pattern}:\n${output}`);
    return output.match(pattern);
  };
  t.after(async () => {
    await stop("SIGKILL");
    if (!t.passed) t.diagnostic(`${basename(program)} said:\n${output.slice(-2000)}`);
  });
  return { stop, says, greeting: await says(ready) };
}

/** Serves HTTP from this process, and gives the server's origin. */
export async function serveHttp(t, handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** For a program that can't choose its own. It is below the ports that the system hands out, so it stays free. */
export function freePort() {
  return until("a port is free", async () => {
    const port = randomInt(20_000, 32_000);
    const server = net.createServer().listen(port, "127.0.0.1");
    await once(server, "listening");
    await once(server.close(), "close");
    return port;
  });
}

/** `run` removes it, with the rest of its temporary directory. */
export function newDirectory() {
  return mkdtempSync(join(tmpdir(), "test-"));
}
