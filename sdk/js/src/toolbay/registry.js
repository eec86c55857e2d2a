// What the plugin declares as it is imported. A component holds one plugin, so there is one registry.

/** @import { Context } from "./context.js" */
/** @import { Output } from "./output.js" */
/** @import { Schema } from "./schema.js" */

import { finish } from "./output.js";
import { accepted, inputSchema, outputSchema } from "./schema.js";

/**
 * @typedef {object} Help What `get_tool_help` tells a model beyond the description. It is sent only on request.
 * @property {string} [whenToUse]
 * @property {string} [whenNotToUse]
 * @property {{ description: string, arguments: object, expectedResult?: string }[]} [examples]
 *   `toolbay check` holds each to the schema, and `toolbay test` runs it if the tool is read-only.
 * @property {string[]} [commonPatterns]
 * @property {Record<string, string>} [troubleshooting] Each problem, with its solution.
 * @property {Record<string, string>} [parameterDetails]
 */

/**
 * @template Arguments, Result
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {"read_only" | "write" | "destructive"} [effect] A tool that states none counts as destructive.
 * @property {boolean} [idempotent]
 * @property {string} [title]
 * @property {string} [category]
 * @property {Help} [help]
 * @property {Record<string, string>} [renamed] Each former name, which keeps working, and the version that drops it.
 * @property {Schema<Arguments>} [input]
 * @property {Schema<Result>} [output]
 * @property {(args: Arguments, context: Context) => Returned<NoInfer<Result>>} run
 */

/**
 * @template T
 * @typedef {T | Output<T> | Promise<T | Output<T>>} Returned
 */

const EFFECTS = { read_only: "read-only", write: "write", destructive: "destructive" };

/** @type {Map<string, (args: unknown, context: Context) => Promise<object>>} */
export const handlers = new Map();
/** @type {{ tools: object[], needs: object[], settingsSchema?: string }} */
export const declared = { tools: [], needs: [] };

/**
 * Serves a function as a tool.
 * @template Arguments, Result
 * @param {Tool<Arguments, Result>} definition
 */
export function tool(definition) {
  const { name, description = "", effect = "destructive", idempotent = false, title, category, ...rest } = definition;
  const { help, renamed = {}, input, output, run, ...unknown } = rest;
  if (typeof name !== "string" || typeof run !== "function") {
    throw new TypeError("a tool needs a `name` and a function `run`. Give both in one object");
  }
  refuseUnknown(unknown, name);
  if (!Object.hasOwn(EFFECTS, effect)) {
    throw new TypeError(`\`${effect}\` is no effect. Use read_only, write or destructive`);
  }

  const current = {
    name,
    title,
    description,
    inputSchema: JSON.stringify(inputSchema(input)),
    outputSchema: output && JSON.stringify(outputSchema(output)),
    effect: EFFECTS[effect],
    idempotent,
    category,
    help: help && JSON.stringify(extendedInfo(help)),
  };
  const retired = Object.entries(renamed).map(([former, removedIn]) => ({
    ...current,
    name: former,
    deprecated: { replacement: name, removedIn },
  }));
  for (const each of [current, ...retired]) {
    if (handlers.has(each.name)) throw new TypeError(`two tools are named \`${each.name}\`. Rename one`);
    declared.tools.push(each);
    // The host has checked the JSON Schema. The library adds its refinements and transforms.
    handlers.set(each.name, async (given, context) => {
      const args = input ? accepted(await input["~standard"].validate(given), "invalid_params") : given;
      return finish(await run(/** @type {Arguments} */ (args), context), output !== undefined);
    });
  }
}

/**
 * Asks for a host or a connection. The operator reads the reason in `toolbay grant`.
 * @param {"host" | "connection"} kind
 * @param {string} target
 * @param {string} reason
 * @param {{ optional?: boolean }} [options] Whether the plugin is useful without it.
 */
export function need(kind, target, reason, { optional = false } = {}) {
  if ([kind, target, reason].some((it) => typeof it !== "string")) {
    throw new TypeError('a need has three strings, as in need("connection", "shop", "To read orders.")');
  }
  declared.needs.push({ kind, target, reason, optional });
}

/**
 * Declares the schema that the operator's settings must fit, and returns it for `context.settings`.
 * @template T
 * @param {Schema<T>} schema
 */
export function settings(schema) {
  if (declared.settingsSchema) throw new TypeError("settings are declared twice. Merge the schemas");
  declared.settingsSchema = JSON.stringify(inputSchema(schema));
  return schema;
}

/** @param {Help} help */
function extendedInfo(help) {
  const { whenToUse, whenNotToUse, examples, commonPatterns, troubleshooting, parameterDetails, ...unknown } = help;
  refuseUnknown(unknown, "help");
  return {
    when_to_use: whenToUse,
    when_not_to_use: whenNotToUse,
    examples: examples?.map(({ expectedResult, ...example }) => ({ ...example, expected_result: expectedResult })),
    common_patterns: commonPatterns,
    troubleshooting: Object.entries(troubleshooting ?? {}).map(([problem, solution]) => ({ problem, solution })),
    parameter_details: parameterDetails,
  };
}

/**
 * @param {object} unknown
 * @param {string} owner
 */
function refuseUnknown(unknown, owner) {
  const [key] = Object.keys(unknown);
  if (key) throw new TypeError(`\`${owner}\` has the unknown member \`${key}\`. Correct its name, or remove it`);
}
