// One caller can't starve another.

import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { test } from "node:test";

import { until } from "../harness/system.js";
import { startReplica, startStore, TOKENS } from "./servers.js";
import { call, callForValue, failureOf, metric, send, times } from "./wire.js";

/** The default of `limits.caller_concurrency`. */
const SHARE = 32;
const QUICK_CALLS = 200;

async function timeQuickCalls(url) {
  const durations = [];
  while (durations.length < QUICK_CALLS) {
    const start = performance.now();
    assert.equal(await callForValue(url, "whoami", { token: "bob" }), "token:bob");
    durations.push(performance.now() - start);
  }
  durations.sort((a, b) => a - b);
  return [50, 99].map((it) => `p${it} ${durations[(QUICK_CALLS * it) / 100 - 1].toFixed(1)} ms`).join(", ");
}

test("while one caller floods a host with spinning calls, another's quick calls are answered", async (t) => {
  // No spinning call ends by itself, so a quick one that waited for them would never be answered.
  const host = await startReplica(t, await startStore(t), { config: `${TOKENS}\nlimits.timeout = "10m"` });
  const running = () => metric(host, "calls_running");
  t.diagnostic(`quick calls on an idle host: ${await timeQuickCalls(host.url)}`);

  const flood = new AbortController();
  const { signal } = flood;
  setMaxListeners(SHARE, signal);
  t.after(() => flood.abort());
  const spinning = Promise.allSettled(times(SHARE, () => send(host.url, "spin", { signal })));
  await until("the flood has its whole share", async () => (await running()) === SHARE);

  let isMeasuring = true;
  const keepFlooding = async () => {
    while (isMeasuring) assert.equal(failureOf(await call(host.url, "spin")).code, "rate_limited");
  };
  const measured = timeQuickCalls(host.url).finally(() => (isMeasuring = false));
  const [percentiles] = await Promise.all([measured, keepFlooding()]);
  t.diagnostic(`quick calls beside ${SHARE} spinning ones: ${percentiles}`);
  assert.equal(await running(), SHARE);

  flood.abort();
  await spinning;
  await until("hanging up has stopped every spinning call", async () => (await running()) === 0);
});
