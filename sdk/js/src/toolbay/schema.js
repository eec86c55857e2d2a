// Schemas come from any library that implements Standard Schema and Standard JSON Schema, such as Zod.

import { ToolError } from "./error.js";

/** @typedef {Record<string, any>} JsonSchema */
/** @typedef {{ message: string, path?: readonly (PropertyKey | { key: PropertyKey })[] }} Issue */
/**
 * @template T
 * @typedef {{ value: T, issues?: undefined } | { issues: readonly Issue[] }} Validation
 */
/**
 * @template T
 * @typedef {{ "~standard": {
 *   validate(value: unknown): Validation<T> | Promise<Validation<T>>,
 *   jsonSchema: Record<"input" | "output", (options: { target: "draft-2020-12" }) => JsonSchema>,
 * } }} Schema
 */

/** The formats of JSON Schema 2020-12. Strict validators refuse any other. */
const FORMAT =
  /^(date|date-time|time|duration|(idn-)?(email|hostname)|ipv[46]|[iu]ri(-reference)?|uri-template|uuid|regex|(relative-)?json-pointer)$/;
const HOLD_ONE = ["items", "contains", "not", "propertyNames", "additionalProperties"];
const HOLD_A_LIST = ["anyOf", "oneOf", "allOf", "prefixItems"];
const HOLD_A_MAP = ["properties", "patternProperties"];

/**
 * @template T
 * @param {Validation<T>} result
 * @param {string} code The code of the error, where the value does not fit.
 */
export function accepted(result, code) {
  if (!result.issues) return result.value;
  const reasons = result.issues.map(({ path = [], message }) => {
    const at = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return at ? `\`${at}\`: ${message}` : message;
  });
  throw new ToolError(code, reasons.join("; "));
}

/**
 * The JSON Schema of arguments or settings.
 * @param {Schema<unknown> | undefined} schema
 */
export function inputSchema(schema) {
  /** @type {JsonSchema} */
  const json = schema ? jsonSchema(schema, "input") : { type: "object" };
  if (json.type !== "object") throw new TypeError("arguments and settings must be one object. Wrap them in z.object");
  return { ...json, properties: json.properties ?? {} };
}

/**
 * The JSON Schema of a result once `success` has been added to it.
 * @param {Schema<unknown>} schema
 */
export function outputSchema(schema) {
  const value = jsonSchema(schema, "output");
  // With no type, only the value shows whether it is an object or goes under `result`.
  const wrapper = value.type ? { properties: { result: value }, required: ["result"] } : {};
  /** @type {JsonSchema} */
  const { propertyNames: _, ...json } = value.type === "object" ? value : { type: "object", ...wrapper };
  return {
    ...json,
    // A map may have a key `success` of its own, with any value.
    properties: { success: json.properties ? { type: "boolean" } : {}, ...json.properties },
    required: [...new Set(["success", ...(json.required ?? [])])],
  };
}

/**
 * @param {Schema<unknown>} schema
 * @param {"input" | "output"} side
 */
function jsonSchema(schema, side) {
  const convert = schema["~standard"]?.jsonSchema?.[side];
  if (!convert) throw new TypeError("this is not a Standard JSON Schema. Use one such as Zod's z.object({...})");
  const root = convert({ target: "draft-2020-12" });
  return portable(root, root, ["#"]);
}

/**
 * Rewrites a schema into forms that no client rejects.
 * @param {JsonSchema | boolean} given
 * @param {JsonSchema} root
 * @param {string[]} open The references that are being written out.
 * @returns {JsonSchema}
 */
function portable(given, root, open) {
  if (typeof given === "boolean") return given ? {} : { not: {} };
  const { $schema: _dialect, $defs: _defs, id: _id, $ref, ...schema } = given;
  if ($ref) {
    const target = $ref === "#" ? root : root.$defs?.[$ref.replace("#/$defs/", "")];
    if (!target) throw new TypeError(`the reference ${$ref} is not in the schema's $defs. Write it out in place`);
    // Where a type holds itself, the schema keeps only its JSON type, and the library checks the rest.
    const inlined = open.includes($ref) ? { type: target.type } : target;
    return portable({ ...inlined, ...schema }, root, [...open, $ref]);
  }

  const rewrite = (/** @type {JsonSchema | boolean} */ child) => portable(child, root, open);
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLD_ONE.includes(keyword) && value !== false) schema[keyword] = rewrite(value);
    if (HOLD_A_LIST.includes(keyword)) schema[keyword] = value.map(rewrite);
    if (HOLD_A_MAP.includes(keyword)) {
      schema[keyword] = Object.fromEntries(Object.entries(value).map(([name, child]) => [name, rewrite(child)]));
    }
  }
  // Zod gives every integer these bounds, which tell a model nothing.
  if (schema.minimum === Number.MIN_SAFE_INTEGER) delete schema.minimum;
  if (schema.maximum === Number.MAX_SAFE_INTEGER) delete schema.maximum;
  if (!FORMAT.test(schema.format)) delete schema.format;
  if (schema.type === "array") schema.items ||= {};
  if (!Array.isArray(schema.type)) return schema;
  const { type: types, ...rest } = schema;
  return { ...rest, anyOf: types.map((type) => rewrite({ type })) };
}
