// A deployment: nginx with the documented configuration, two replicas, and Valkey.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";

import { pluginDirectory, startHost } from "../harness/host.js";
import { freePort, newDirectory, run, start } from "../harness/system.js";

const EXAMPLE = join(import.meta.dirname, "../../../docs/examples/nginx.conf");

/** Each caller's token is its name. */
export const TOKENS = `http.tokens = [{ subject = "ada", token = "ada" }, { subject = "bob", token = "bob" }]`;

/** A private CA, and a certificate from it for 127.0.0.1. */
export async function makeCertificates() {
  const directory = newDirectory();
  const [ca, caKey, cert, key] = ["ca", "ca-key", "cert", "key"].map((name) => join(directory, `${name}.pem`));
  // An empty configuration keeps the system's own from adding extensions.
  const request = "req -x509 -config /dev/null -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(" ");
  const issue = (...args) => run("openssl", [...request, ...args]);
  await issue("-subj", "/CN=Test CA", "-addext", "basicConstraints=critical,CA:TRUE", "-out", ca, "-keyout", caKey);
  const signed = ["-CA", ca, "-CAkey", caKey, "-out", cert, "-keyout", key];
  await issue("-subj", "/CN=Test server", "-addext", "subjectAltName=IP:127.0.0.1", ...signed);
  return { ca, cert, key };
}

export const certificates = await makeCertificates();
tls.setDefaultCACertificates([readFileSync(certificates.ca, "utf8")]);

/** Valkey, with a password. It logs each write before it replies, so a kill loses none. */
export async function startStore(t, { secure = false } = {}) {
  const port = await freePort();
  const { cert, key } = certificates;
  const listening = secure
    ? { port: 0, "tls-port": port, "tls-cert-file": cert, "tls-key-file": key, "tls-auth-clients": "no" }
    : { port };
  const keeping = { dir: newDirectory(), save: "", appendonly: "yes", appendfsync: "no" };
  const settings = Object.entries({ bind: "127.0.0.1", requirepass: "store-password", ...listening, ...keeping });
  const args = settings.flatMap(([name, value]) => [`--${name}`, `${value}`]);

  let server;
  const store = {
    url: `${secure ? "rediss" : "redis"}://:store-password@127.0.0.1:${port}`,
    start: async () => (server = await start(t, "valkey-server", args, { ready: /Ready to accept connections/ })),
    kill: () => server.stop("SIGKILL"),
  };
  await store.start();
  return store;
}

/** A host with a directory of its own, so that it shares only the store and the signing key. */
export function startReplica(t, store, { config = TOKENS, env } = {}) {
  const shared = `
    state.url = "${store.url}"
    http.signing_key = "a key that the replicas have in common"
    ${config}`;
  return startHost(t, pluginDirectory(["cluster", "notes"], shared), { env });
}

/** `configure` gives the replicas' further settings, from the cluster's public URL. */
export async function startCluster(t, configure = () => TOKENS) {
  const store = await startStore(t);
  const url = new URL(`https://127.0.0.1:${await freePort()}/mcp`);
  const replicas = await Promise.all([1, 2].map(() => startReplica(t, store, { config: configure(url) })));
  await startProxy(t, url, replicas);
  return { url, store, replicas };
}

async function startProxy(t, url, replicas) {
  const substitutions = {
    "listen 443": `listen ${url.host}`,
    "127.0.0.1:8081": replicas[0].url.host,
    "127.0.0.1:8082": replicas[1].url.host,
    "/etc/ssl/toolbay/cert.pem": certificates.cert,
    "/etc/ssl/toolbay/key.pem": certificates.key,
  };
  let site = readFileSync(EXAMPLE, "utf8");
  for (const [written, actual] of Object.entries(substitutions)) {
    assert.ok(site.includes(written), `${EXAMPLE} no longer has ${written}`);
    site = site.replaceAll(written, actual);
  }

  const directory = newDirectory();
  const temporary = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"].map((kind) => `${kind}_temp_path ${kind};`);
  // As one process, nginx leaves no worker behind when it is killed.
  const main = `
    daemon off;
    master_process off;
    pid nginx.pid;
    error_log stderr notice;
    events { worker_connections 4096; }
    http { access_log off; ${temporary.join(" ")} include site.conf; }`;
  writeFileSync(join(directory, "site.conf"), site);
  writeFileSync(join(directory, "nginx.conf"), main);
  // It names its version once it is listening.
  await start(t, "nginx", ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], { ready: /: nginx\/\d/ });
}
