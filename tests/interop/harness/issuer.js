// A real OAuth server, oidc-provider, with one machine client and one user, who agrees to everything.

import { randomUUID } from "node:crypto";

import { exportJWK, generateKeyPair } from "jose";
import Provider from "oidc-provider";

import { serveHttp } from "./system.js";

export const MACHINE = { id: "robot", secret: "s3cret with/reserved+characters%" };
export const USER = "ada";
export const SCOPE = "tools";

export async function startIssuer(t) {
  let respond;
  const url = await serveHttp(t, (request, response) => respond(request, response));
  const issuer = {
    url,
    /** Signs with a new key from now on, and withdraws the old one. */
    async rotate() {
      const { privateKey } = await generateKeyPair("RS256", { extractable: true });
      issuer.key = { ...(await exportJWK(privateKey)), kid: randomUUID(), alg: "RS256" };
      const provider = new Provider(url, configuration(issuer.key));
      const endpoints = provider.callback();
      respond = (request, response) =>
        request.url.startsWith("/interaction/") ? agree(provider, request, response) : endpoints(request, response);
    },
    /** An access token of the machine client. */
    async token(resource) {
      const credentials = btoa(`${MACHINE.id}:${encodeURIComponent(MACHINE.secret)}`);
      const reply = await fetch(`${url}/token`, {
        method: "POST",
        headers: { authorization: `Basic ${credentials}` },
        body: new URLSearchParams({ grant_type: "client_credentials", scope: SCOPE, resource }),
      });
      if (!reply.ok) throw new Error(`The issuer gave no token: ${await reply.text()}`);
      return (await reply.json()).access_token;
    },
  };
  await issuer.rotate();
  return issuer;
}

/** Plays the user's browser from an authorization URL on, and gives the URL at which it leaves the issuer. */
export async function browse(start) {
  const cookies = new Map();
  let url = start;
  while (url.origin === start.origin) {
    const cookie = [...cookies].map((pair) => pair.join("=")).join("; ");
    const reply = await fetch(url, { redirect: "manual", headers: { cookie } });
    if (!reply.headers.has("location")) throw new Error(`Sign-in stopped at ${url}: ${await reply.text()}`);
    for (const line of reply.headers.getSetCookie()) cookies.set(...line.match(/^([^=]+)=([^;]*)/).slice(1));
    url = new URL(reply.headers.get("location"), url);
  }
  return url;
}

async function agree(provider, request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const grant = new provider.Grant({ accountId: USER, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  grant.addResourceScope(params.resource, params.scope);
  const result = { login: { accountId: USER }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}

function configuration(key) {
  const lasting = ["AccessToken", "ClientCredentials", "Grant", "Interaction", "RefreshToken", "Session"];
  return {
    jwks: { keys: [key] },
    cookies: { keys: [randomUUID()] },
    scopes: ["openid", "offline_access", SCOPE],
    ttl: Object.fromEntries(lasting.map((kind) => [kind, 3600])),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    clients: [
      { client_id: MACHINE.id, client_secret: MACHINE.secret, grant_types: ["client_credentials"], response_types: [] },
    ],
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({ audience, scope: SCOPE, accessTokenFormat: "jwt" }),
      },
    },
  };
}
