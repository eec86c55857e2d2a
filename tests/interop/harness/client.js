// The official TypeScript client, with a user who answers every form.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

export const STATELESS = "2026-07-28";
export const WITH_SESSION = "2025-11-25";
export const VERSIONS = [STATELESS, WITH_SESSION];
export const ANSWER = { action: "accept", content: { name: "Ada" } };

export async function connect(t, transport, version) {
  const versionNegotiation = { mode: version === STATELESS ? { pin: version } : "legacy" };
  const client = new Client(
    { name: "interop", version: "1.0.0" },
    { capabilities: { elicitation: { form: {} } }, versionNegotiation },
  );
  client.setRequestHandler("elicitation/create", () => ANSWER);
  t.after(() => client.close());
  await client.connect(transport);
  return client;
}

export function overHttp(url, token) {
  return new StreamableHTTPClientTransport(url, { requestInit: { headers: { authorization: `Bearer ${token}` } } });
}
