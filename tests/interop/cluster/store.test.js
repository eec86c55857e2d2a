// The hosts and their shared store.

import assert from "node:assert/strict";
import { test } from "node:test";

import { until } from "../harness/system.js";
import { certificates, makeCertificates, startCluster, startReplica, startStore } from "./servers.js";
import { call, callForValue, failureOf } from "./wire.js";

async function assertUnavailable(url) {
  const failure = failureOf(await call(url, "increment"));
  assert.equal(failure.code, "unavailable");
  assert.doesNotMatch(JSON.stringify(failure), /store-password/);
}

test("while the store is down only the calls that need it fail, and the hosts recover by themselves", async (t) => {
  const { url, store, replicas } = await startCluster(t);
  for (const replica of replicas) await callForValue(replica.url, "increment");

  await store.kill();
  for (const replica of replicas) {
    await assertUnavailable(replica.url);
    assert.equal(await callForValue(replica.url, "whoami"), "token:ada");
  }

  await store.start();
  for (const replica of replicas) await until("the replica recovers", () => callForValue(replica.url, "read_count"));
  assert.deepEqual([await callForValue(url, "increment"), await callForValue(url, "increment")], [3, 4]);
});

test("a host starts without its store, and uses it once it is there", async (t) => {
  const store = await startStore(t);
  await store.kill();
  const { url } = await startReplica(t, store);
  await assertUnavailable(url);

  await store.start();
  assert.equal(await until("the host finds the store", () => callForValue(url, "increment")), 1);
});

test("rediss:// reaches a store whose CA the host trusts, and no other", async (t) => {
  const store = await startStore(t, { secure: true });
  const trusting = ({ ca }) => startReplica(t, store, { env: { SSL_CERT_FILE: ca } });

  await assertUnavailable((await trusting(await makeCertificates())).url);
  assert.equal(await callForValue((await trusting(certificates)).url, "increment"), 1);
});
