// The official conformance suite, with no expected failures.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { STATELESS, WITH_SESSION } from "../harness/client.js";
import { addPlugin, pluginDirectory, startHost } from "../harness/host.js";
import { newDirectory, PATIENCE_MS, run, serveHttp } from "../harness/system.js";

const SUITE = join(import.meta.dirname, "../node_modules/.bin/conformance");

/** How many scenarios each version requires, and those that it doesn't score but the host passes too. */
const EXPECTED = {
  [STATELESS]: {
    required: 37,
    unscored: ["http-custom-header-server-validation", "http-header-validation", "json-schema-2020-12"],
  },
  [WITH_SESSION]: { required: 30, unscored: ["json-schema-2020-12", "server-session-lifecycle"] },
};
/** Optional parts of MCP that the host doesn't offer: tasks, and closing a stream for the client to poll. */
const NOT_OFFERED = /^(tasks-|server-sse-polling$)/;

/** Serves the fixture. When it asks for a list to change, another plugin lands in the directory. */
async function startFixture(t) {
  let added = 0;
  const harness = await serveHttp(t, (request, response) => {
    addPlugin(directory, request.url === "/prompts" ? "cluster" : "notes", `added_${++added}`);
    response.end();
  });
  const config = `
    connections.harness.url = "${harness}"
    plugins.conformance = { connections = ["harness"], sampling = true }`;
  const directory = pluginDirectory(["conformance"], config);
  return startHost(t, directory, { args: ["--no-auth"] });
}

/** Each scenario's name and checks, and the suite's own complaint if it failed. */
async function runSuite(url, version) {
  const results = newDirectory();
  const args = ["server", "--url", url, "--requirements", version, "--output-dir", results, "--timeout", PATIENCE_MS];
  const complaint = await run(SUITE, args.map(String)).then(
    () => null,
    (error) => `${error.stdout.slice(-4000)}${error.stderr}`,
  );
  const scenarios = readdirSync(results).map((folder) => ({
    name: folder.match(/^server-(.+)-\d{4}-\d\d-\d\dT/)[1],
    checks: JSON.parse(readFileSync(join(results, folder, "checks.json"))),
  }));
  return { scenarios, complaint };
}

for (const [version, { required, unscored }] of Object.entries(EXPECTED)) {
  test(`the host passes all ${required} scenarios that ${version} requires, with no warning`, async (t) => {
    const host = await startFixture(t);
    const { scenarios, complaint } = await runSuite(host.url, version);

    const offered = scenarios.filter(({ name }) => !NOT_OFFERED.test(name));
    for (const { name, checks } of offered) {
      await t.test(unscored.includes(name) ? `${name} (not scored)` : name, () => {
        const faults = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
        assert.equal(faults.length, 0, JSON.stringify(faults, null, 2));
        const passed = checks.filter(({ status }) => status === "SUCCESS");
        assert.notEqual(passed.length, 0, "every check was skipped");
      });
    }
    assert.equal(complaint, null);
    assert.equal(offered.length, required + unscored.length);
  });
}
