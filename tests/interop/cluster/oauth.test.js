// The cluster as an OAuth resource server, with tokens from a real issuer.

import assert from "node:assert/strict";
import { test } from "node:test";

import { StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";
import { decodeJwt, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";

import { connect, VERSIONS } from "../harness/client.js";
import { browse, MACHINE, SCOPE, startIssuer, USER } from "../harness/issuer.js";
import { until } from "../harness/system.js";
import { startCluster } from "./servers.js";
import { callForValue, returnedBy, send } from "./wire.js";

async function startWithIssuer(t) {
  const issuer = await startIssuer(t);
  const configure = (url) => `
    http.oauth = { issuer = "${issuer.url}", audience = "${url}" }
    http.scopes.${SCOPE} = ["cluster:whoami"]`;
  return { issuer, ...(await startCluster(t, configure)) };
}

async function assertRefused(url, token, reason) {
  const { statusCode, headers } = (await send(url, "whoami", { token })).resume();
  assert.equal(statusCode, 401);
  assert.match(headers["www-authenticate"], /error="invalid_token"/);
  assert.match(headers["www-authenticate"], reason);
}

/** What an application gives the client: a place to keep things, and a way to open a browser. It knows no issuer. */
function application() {
  const kept = {};
  // The browser stops at this address, and never requests it.
  const redirectUrl = "http://127.0.0.1/callback";
  return {
    kept,
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => (kept.discovery = discovery),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    redirectToAuthorization: async (url) => (kept.callback = await browse(url)),
  };
}

for (const version of VERSIONS) {
  test(`the official client signs a user in, starting from the challenge, under ${version}`, async (t) => {
    const { url, issuer } = await startWithIssuer(t);
    const authProvider = application();
    const transport = () => new StreamableHTTPClientTransport(url, { authProvider });

    const challenged = transport();
    await assert.rejects(connect(t, challenged, version), UnauthorizedError);
    await challenged.finishAuth(authProvider.kept.callback.searchParams);
    const client = await connect(t, transport(), version);

    assert.equal(returnedBy(await client.callTool({ name: "whoami" })), `oauth:${issuer.url}#${USER}`);
    await assert.rejects(client.callTool({ name: "increment" }), { code: -32602 }, "the scope doesn't reach it");
  });
}

test("a token is refused for any one fault", async (t) => {
  const { url, issuer } = await startWithIssuer(t);
  const claims = decodeJwt(await issuer.token(url));
  const sign = (changes, key = issuer.key) =>
    new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg: "RS256", kid: issuer.key.kid }).sign(key);
  assert.equal(await callForValue(url, "whoami", { token: await sign({}) }), `oauth:${issuer.url}#${MACHINE.id}`);

  for (const [fault, token, reason] of [
    ["expired", await sign({ exp: claims.iat - 60 }), /expired/],
    ["for another audience", await issuer.token("https://other.example/mcp"), /another audience/],
    ["from another issuer", await sign({ iss: "https://other.example" }), /another issuer/],
    ["unsigned", new UnsecuredJWT(claims).encode(), /not a signed JWT/],
    ["signed by another key", await sign({}, (await generateKeyPair("RS256")).privateKey), /no key of the issuer/],
  ]) {
    await t.test(fault, () => assertRefused(url, token, reason));
  }
});

test("each replica follows the issuer to a new key, and drops the old one", async (t) => {
  const { url, issuer, replicas } = await startWithIssuer(t);
  const old = await issuer.token(url);
  for (const replica of replicas) await callForValue(replica.url, "whoami", { token: old });

  await issuer.rotate();
  const token = await issuer.token(url);
  for (const replica of replicas) {
    await until("the new key is accepted", () => callForValue(replica.url, "whoami", { token }));
    await assertRefused(replica.url, old, /no key of the issuer/);
  }
});
