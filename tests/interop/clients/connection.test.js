// The host as an OAuth client: it signs in to a real issuer, for a plugin that never sees the token.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createRemoteJWKSet, jwtVerify } from "jose";

import { connect, overHttp, STATELESS } from "../harness/client.js";
import { pluginDirectory, startHost } from "../harness/host.js";
import { MACHINE, SCOPE, startIssuer } from "../harness/issuer.js";
import { serveHttp } from "../harness/system.js";

/** A service that answers with the claims of a valid token, and a function that has a plugin call it. */
async function connectToService(t, secret) {
  const issuer = await startIssuer(t);
  const service = await serveHttp(t, async (request, response) => {
    const token = request.headers.authorization?.replace("Bearer ", "");
    const keys = createRemoteJWKSet(new URL("/jwks", issuer.url));
    const verified = await jwtVerify(token, keys, { issuer: issuer.url, audience: service }).catch(() => null);
    response.writeHead(verified ? 200 : 401).end(JSON.stringify({ claims: verified?.payload }));
  });
  const config = `
    plugins.cluster.connections = ["service"]
    http.tokens = [{ subject = "test", token = "test" }]

    [connections.service]
    url = "${service}"

    [connections.service.auth]
    type = "client_credentials"
    token_url = "${issuer.url}/token"
    client_id = "${MACHINE.id}"
    client_secret = "${secret}"
    scope = "${SCOPE}"
    resource = "${service}"`;
  const host = await startHost(t, pluginDirectory(["cluster"], config));
  const client = await connect(t, overHttp(host.url, "test"), STATELESS);
  return { issuer, host, call: () => client.callTool({ name: "call_service" }) };
}

function claimsOf(result) {
  assert.ok(!result.isError, result.content[0].text);
  return result.structuredContent.claims;
}

test("a client_credentials connection signs in once, and again when the service refuses its token", async (t) => {
  const { issuer, call } = await connectToService(t, MACHINE.secret);

  const first = claimsOf(await call());
  assert.deepEqual([first.client_id, first.scope], [MACHINE.id, SCOPE]);
  assert.equal(claimsOf(await call()).jti, first.jti);

  await issuer.rotate();
  assert.notEqual(claimsOf(await call()).jti, first.jti);
});

test("a wrong client secret fails the call, and the log has the issuer's reason", async (t) => {
  const { host, call } = await connectToService(t, "not-the-secret");

  const result = await call();
  assert.equal(result.isError, true);
  assert.match(result.content[0].text, /could not sign in to the connection `service`/);
  const { input: log } = await host.says(/invalid_client/);
  assert.doesNotMatch(JSON.stringify(result) + log, /not-the-secret/);
});
