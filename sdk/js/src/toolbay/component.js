// The component's exports. The module is evaluated once, at build time, and every call starts from a snapshot of that.

/** @import { AppContext, Failure } from "toolbay:plugin/host@0.1.0" */

import { Context } from "./context.js";
import { ToolError } from "./error.js";
import { declared, handlers } from "./registry.js";
import { ownPlace, relocate } from "./trace.js";

/**
 * @param {{ version: string, description: string }} about
 * @param {string} origins Where the bundle's lines came from.
 */
export function serve(about, origins) {
  if (handlers.size === 0) throw new Error("the plugin has no tool. Call tool({...}) in the module that `main` names");
  return {
    describe: () => ({ ...about, ...declared }),

    /**
     * @param {string} name
     * @param {string} args
     * @param {AppContext} appContext
     */
    async call(name, args, appContext) {
      try {
        const handler = handlers.get(name);
        if (!handler) throw new ToolError("not_found", `This plugin has no tool named \`${name}\`.`);
        return { tag: "done", val: await handler(JSON.parse(args), new Context(appContext)) };
      } catch (error) {
        // The bindings return a thrown `payload` as the error of the result.
        throw { payload: report(error, origins) };
      }
    },
  };
}

/**
 * @param {unknown} error
 * @param {string} origins
 * @returns {Failure}
 */
function report(error, origins) {
  if (error instanceof ToolError) {
    const { code, message, hint, details } = error;
    return { code: String(code), message, hint: hint?.toString(), details: JSON.stringify(details) };
  }
  // The engine gives no more than this for any request that gets no reply. The host adds what it denied.
  if (error instanceof TypeError && error.message.startsWith("NetworkError")) {
    return { code: "http_error", message: "A request got no reply: it was denied, or the service is out of reach." };
  }
  const trace = error instanceof Error ? relocate(error.stack ?? "", origins) : "";
  // What a plugin prints reaches the host's log and not the client.
  console.error(`${String(error)}\n${trace}`);
  const place = ownPlace(trace);
  return { code: "internal_error", message: `${String(error)}${place ? ` (at ${place})` : ""}` };
}
