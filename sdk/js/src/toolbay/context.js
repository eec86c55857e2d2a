// What the host gives a tool during a call.

/// <reference path="./wit.d.ts" />
/** @import { AppContext, Failure, Level, Store } from "toolbay:plugin/host@0.1.0" */
/** @import { Schema } from "./schema.js" */

import * as host from "toolbay:plugin/host@0.1.0";
import { ToolError } from "./error.js";
import { accepted } from "./schema.js";

/** The `_appContext` of one call. */
export class Context {
  #given;
  #deadline;

  /** @param {AppContext} given */
  constructor(given) {
    this.#given = given;
    this.#deadline = Date.now() + Number(given.timeLeftMs);
    this.requestId = given.requestId;
    /** Who is calling, as verified by the host. */
    this.caller = given.caller;
    this.ext = new Ext(given.ext);
  }

  /** @returns {{ protocolVersion?: string, capabilities?: object, info?: object }} As the client reports them. */
  get client() {
    return JSON.parse(this.#given.client);
  }

  /** @returns {string | undefined} The W3C trace context of the call. */
  get traceparent() {
    return JSON.parse(this.#given.extra).traceparent;
  }

  /** Milliseconds until the host ends this call. */
  get timeLeft() {
    return Math.max(0, this.#deadline - Date.now());
  }

  /**
   * The operator's settings.
   * @template T
   * @param {Schema<T>} declared What was given to `settings`.
   * @returns {T}
   */
  settings(declared) {
    const result = declared["~standard"].validate(JSON.parse(this.#given.settings));
    if (result instanceof Promise) throw new TypeError("the settings' schema is async. Remove its async checks");
    return accepted(result, "invalid_settings");
  }

  /**
   * A service that the operator has connected. The host adds its credentials to each request under `url`.
   * @param {string} name
   */
  connection(name) {
    const found = this.#given.connections.find((connection) => connection.name === name);
    if (found) return found;
    const hint = "Ask the operator to grant it with `toolbay grant`.";
    throw new ToolError("denied", `This plugin has no connection named \`${name}\`.`, { hint });
  }

  /**
   * Writes to the host's log, and to a client that asked for this level.
   * @param {Level} level
   * @param {unknown} message
   */
  log(level, message) {
    host.log(level, String(message));
  }

  /**
   * Tells the client how far the call has come.
   * @param {number} done It must rise.
   * @param {number} [total]
   * @param {string} [message]
   */
  progress(done, total, message) {
    host.progress(done, total, message);
  }
}

/**
 * A durable map from strings to JSON, private to one plugin and one caller.
 * It throws a `ToolError` with the code `quota_exceeded`, `unavailable` or `invalid_params`.
 */
class Ext {
  #store;

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
  }

  /**
   * @param {string} key
   * @returns {unknown} The value, or undefined where there is none.
   */
  get(key) {
    return parse(ask(() => this.#store.get(key)));
  }

  /**
   * @param {string} key
   * @param {unknown} value Storing undefined removes the key.
   */
  set(key, value) {
    const json = JSON.stringify(value);
    ask(() => (json === undefined ? this.#store.delete(key) : this.#store.set(key, json)));
  }

  /** @param {string} key */
  delete(key) {
    this.set(key, undefined);
  }

  /** The keys that start with `prefix`, in order, fetched a page at a time. */
  *keys(prefix = "") {
    /** @type {string[]} */
    let page = [];
    do {
      page = ask(() => this.#store.keys(prefix, page.at(-1)));
      yield* page;
    } while (page.length > 0);
  }

  /**
   * Stores and returns what `change` makes of the value. No concurrent write is lost: where another
   * call gets in between, `change` runs again.
   * @template T
   * @param {string} key
   * @param {(old: T | undefined) => T} change
   * @returns {T}
   */
  update(key, change) {
    for (;;) {
      const old = ask(() => this.#store.get(key));
      const value = change(parse(old));
      if (value instanceof Promise) throw new TypeError("`change` is async. Await what it needs beforehand");
      if (ask(() => this.#store.swap(key, old, JSON.stringify(value)))) return value;
    }
  }
}

/** @param {string | undefined} json */
function parse(json) {
  return json === undefined ? undefined : JSON.parse(json);
}

/**
 * @template T
 * @param {() => T} request
 */
function ask(request) {
  try {
    return request();
  } catch (error) {
    const { payload } = /** @type {{ payload?: Failure }} */ (error);
    if (!payload) throw error;
    throw new ToolError(payload.code, payload.message, { hint: payload.hint, details: parse(payload.details) });
  }
}
