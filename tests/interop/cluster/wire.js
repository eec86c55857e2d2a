// Calls under 2026-07-28, one request each. A client library would retry, and hide what these tests look for.

import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

import { STATELESS } from "../harness/client.js";

async function request(url, options, body) {
  const sent = (url.protocol === "https:" ? https : http).request(url, { agent: false, ...options });
  return (await once(sent.end(body), "response"))[0];
}

/** Sends a call, and gives the HTTP response as soon as it begins. */
export function send(url, name, { token = "ada", signal, meta, ...params } = {}) {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": { elicitation: {} },
    ...meta,
  };
  const headers = {
    accept: "application/json, text/event-stream",
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    "mcp-method": "tools/call",
    "mcp-name": name,
    "mcp-protocol-version": STATELESS,
  };
  const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, _meta, ...params } };
  return request(url, { method: "POST", headers, signal }, JSON.stringify(message));
}

/** The result that ends a response, streamed or not. Anything else is thrown. */
export async function resultOf(response) {
  const body = await text(response);
  assert.equal(response.statusCode, 200, `${response.statusCode}: ${body}`);
  const isStream = response.headers["content-type"].startsWith("text/event-stream");
  const { result } = JSON.parse(isStream ? body.match(/(?<=^data:).+/gm).at(-1) : body);
  assert.ok(result, body);
  return result;
}

/** What a tool returned: its number or its text. */
export function returnedBy(result) {
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent?.result ?? result.content[0].text;
}

export function failureOf(result) {
  assert.equal(result.isError, true, JSON.stringify(result));
  return JSON.parse(result.content[0].text);
}

export const call = async (...args) => resultOf(await send(...args));
export const callForValue = async (...args) => returnedBy(await call(...args));

/** The sum of one host's samples of a metric, over those whose labels hold `label`. */
export async function metric(host, name, label = "") {
  const response = await request(new URL("/metrics", host.url), { headers: { authorization: "Bearer ada" } });
  assert.equal(response.statusCode, 200);
  const samples = (await text(response)).matchAll(new RegExp(`^toolbay_${name}(\\{.*\\})? (\\S+)$`, "gm"));
  return [...samples].reduce((sum, [, labels = "", value]) => sum + (labels.includes(label) ? Number(value) : 0), 0);
}

/** How many calls of a tool each replica has answered. */
export const callsOf = (tool, replicas) => Promise.all(replicas.map((it) => metric(it, "calls_total", `"${tool}"`)));

export const times = (count, make) => Array.from({ length: count }, make);
