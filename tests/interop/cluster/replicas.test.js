// Two replicas behind nginx act as one host.

import assert from "node:assert/strict";
import { test } from "node:test";

import { ANSWER, connect, overHttp, WITH_SESSION } from "../harness/client.js";
import { until } from "../harness/system.js";
import { startCluster, TOKENS } from "./servers.js";
import { call, callForValue, callsOf, failureOf, metric, resultOf, returnedBy, send, times } from "./wire.js";

/** Limits that the load here can't reach, however slow the machine. */
const roomy = () => `
  ${TOKENS}
  limits = { timeout = "5m", caller_concurrency = 1000, caller_rate = "1000000/s" }`;

/** A call that has begun, and can't end until `release`. It is Bob's, so Ada's counter doesn't touch it. */
const hold = (url) => send(url, "await_count", { token: "bob", arguments: { count: 1 }, meta: { progressToken: 1 } });
const release = (url) => callForValue(url, "increment", { token: "bob" });

test("1,000 concurrent increments of one key end at exactly 1,000", async (t) => {
  const { url, replicas } = await startCluster(t, roomy);

  const counts = await Promise.all(times(1000, () => callForValue(url, "increment")));

  assert.equal(new Set(counts).size, 1000);
  assert.equal(await callForValue(url, "read_count"), 1000);
  assert.equal(await callForValue(url, "read_count", { token: "bob" }), 0);
  assert.ok(!(await callsOf("increment", replicas)).includes(0), "one replica took every call");
});

test("an elicitation begun on one replica ends on the other, for its own caller alone", async (t) => {
  const { url, replicas } = await startCluster(t);

  const { inputRequests, requestState } = await call(url, "greet");
  assert.equal(inputRequests.person.method, "elicitation/create");
  const answer = { inputResponses: { person: ANSWER }, requestState };
  assert.equal(await callForValue(url, "greet", answer), "Hello, Ada!");

  assert.deepEqual(await callsOf("greet", replicas), [1, 1]);
  await assert.rejects(call(url, "greet", { ...answer, token: "bob" }), /-32602/);
});

test("an older client's session stays on one replica", async (t) => {
  const { url, replicas } = await startCluster(t);
  const client = await connect(t, overHttp(url, "ada"), WITH_SESSION);

  for (let round = 0; round < 4; round++) {
    assert.equal(returnedBy(await client.callTool({ name: "greet" })), "Hello, Ada!");
  }
  assert.ok((await callsOf("greet", replicas)).includes(0));
});

test("nginx passes progress on while the call is still running", async (t) => {
  const { url } = await startCluster(t, roomy);

  const response = await hold(url);
  let received = "";
  response.on("data", (chunk) => (received += chunk));
  await until("progress arrives", () => received.includes("notifications/progress"));
  await release(url);
  await until("the result arrives", () => received.includes(`"success":true`));
});

test("nginx passes a large request on to the host, and keeps metrics in", async (t) => {
  const { url } = await startCluster(t);

  const found = await call(url, "recall", { arguments: { query: "x".repeat(2 << 20) } });
  assert.deepEqual(found.structuredContent.notes, []);
  assert.equal((await fetch(new URL("/metrics", url))).status, 404);
});

test("stopping a replica under load loses no accepted call", async (t) => {
  const { url, replicas } = await startCluster(t, roomy);
  const [leaving] = replicas;
  const held = [await hold(url), await hold(url)];
  assert.equal(await metric(leaving, "calls_running"), 1);

  const callers = 8;
  const answers = new Set();
  let notAccepted = 0;
  let isLoading = true;
  t.after(() => (isLoading = false));
  const keepCalling = async () => {
    while (isLoading) {
      const response = await send(url, "increment");
      // The system resets a connection that arrives just as the listener closes. The count shows that no such call ran.
      if (response.statusCode === 502) {
        notAccepted++;
      } else {
        answers.add(returnedBy(await resultOf(response)));
      }
    }
  };
  const answerMore = (more) => {
    const goal = answers.size + more;
    return until(`${goal} calls are answered`, () => answers.size >= goal);
  };
  const stopMidway = async () => {
    await answerMore(100);
    const exit = leaving.stop("SIGTERM");
    await leaving.says(/stopping/);
    await answerMore(100);
    await release(url);
    for (const response of held) assert.equal(returnedBy(await resultOf(response)), 1);
    assert.equal(await exit, 0);
    await answerMore(100);
    isLoading = false;
  };
  await Promise.all([stopMidway(), ...times(callers, keepCalling)]);

  t.diagnostic(`${answers.size} calls were answered, and ${notAccepted} not accepted`);
  assert.equal(await callForValue(url, "read_count"), answers.size);
  assert.ok(notAccepted <= callers, "nginx kept sending calls to the stopped replica");
});

test("a caller's rate is shared between the replicas", async (t) => {
  const allowance = 20;
  const { replicas } = await startCluster(t, () => `${TOKENS}\nlimits.caller_rate = "${allowance}/100h"`);
  const callUntilRefused = async ({ url }) => {
    for (let admitted = 0; admitted <= 2 * allowance; admitted++) {
      const result = await call(url, "whoami");
      if (!result.isError) continue;
      const { code, details } = failureOf(result);
      assert.equal(code, "rate_limited");
      assert.ok(details.retry_after_ms > 0);
      return admitted;
    }
    assert.fail("no call was refused");
  };

  assert.ok((await callUntilRefused(replicas[0])) >= allowance);
  // A replica counts a call by itself when the store is slow to answer, so a busy machine may let a few more in.
  assert.ok((await callUntilRefused(replicas[1])) < allowance / 2);
  assert.equal(await callForValue(replicas[1].url, "whoami", { token: "bob" }), "token:bob");
});
