// Each official client makes the same calls, over each transport and under each kind of MCP.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

import { ANSWER, connect, overHttp, STATELESS, VERSIONS } from "../harness/client.js";
import { pluginDirectory, startHost, TOOLBAY } from "../harness/host.js";
import { run } from "../harness/system.js";

const SAMPLE_TOOLS = ["count_text", "diff_text", "extract_matches", "forget", "hash_text", "recall", "remember"];
const TEXT = "Grüße, 世界 🍵";
const DIGEST = createHash("sha256").update(TEXT).digest("hex");
const NOTE = { key: "tea", text: TEXT };

const gives = (expected) => (result) => assert.deepEqual(result.structuredContent, { success: true, ...expected });
const says = (expected) => (result) => assert.equal(result.content[0].text, expected);
const fails = (code) => (result) => {
  assert.equal(result.isError, true);
  assert.equal(JSON.parse(result.content[0].text).code, code);
};

const STEPS = [
  ["hash_text", { text: TEXT }, gives({ algorithm: "sha256", digest: DIGEST })],
  ["hash_text", { text: 7 }, fails("invalid_params")],
  ["remember", NOTE, gives({ key: NOTE.key, previous: null })],
  ["recall", {}, gives({ notes: [NOTE] })],
  ["forget", { key: NOTE.key }, fails("confirmation_required")],
  ["forget", { key: NOTE.key, confirm: true }, gives(NOTE)],
  ["greet", {}, says(`Hello, ${ANSWER.content.name}!`)],
];
const calls = STEPS.map(([name, args]) => ({ name, arguments: args }));

const TRANSPORTS = {
  stdio(_, directory) {
    const env = { XDG_CACHE_HOME: process.env.XDG_CACHE_HOME };
    return { command: TOOLBAY, args: ["serve", directory], env };
  },
  async HTTP(t, directory) {
    const host = await startHost(t, directory);
    const [, tokenFile] = await host.says(/with the token in (.+)\n/);
    return { url: host.url, token: readFileSync(tokenFile, "utf8").trim() };
  },
};

const CLIENTS = {
  async TypeScript(t, server, version) {
    const transport = server.url ? overHttp(server.url, server.token) : new StdioClientTransport(server);
    const client = await connect(t, transport, version);
    const { tools } = await client.listTools();
    const results = [];
    for (const call of calls) results.push(await client.callTool(call));
    return { version: client.getNegotiatedProtocolVersion(), tools: tools.map((tool) => tool.name), results };
  },
  async Python(_, server, version) {
    const plan = { server, calls, answer: ANSWER, mode: version === STATELESS ? "auto" : "legacy" };
    const [python, script] = ["../.venv/bin/python", "python_client.py"].map((it) => join(import.meta.dirname, it));
    return JSON.parse(await run(python, [script, JSON.stringify(plan)]));
  },
};

for (const [language, converse] of Object.entries(CLIENTS)) {
  for (const [transport, offer] of Object.entries(TRANSPORTS)) {
    for (const version of VERSIONS) {
      test(`the ${language} client lists, calls and answers a form over ${transport}, under ${version}`, async (t) => {
        const server = await offer(t, pluginDirectory(["text", "notes", "cluster"]));
        const seen = await converse(t, server, version);

        assert.equal(seen.version, version);
        for (const tool of SAMPLE_TOOLS) assert.ok(seen.tools.includes(tool), `${tool} is not among ${seen.tools}`);
        for (const [index, [, , check]] of STEPS.entries()) check(seen.results[index]);
      });
    }
  }
}
