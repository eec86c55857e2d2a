// Reads YAML exactly, and edits it without losing its comments.

import { ToolError, tool } from "toolbay";
import { isCollection, isNode, parseAllDocuments } from "yaml";
import * as z from "zod";

const place = {
  yaml: z.string().max(1_000_000).describe("The YAML text."),
  document: z.int().min(0).default(0).describe("Which document, from 0, where the text holds several."),
};
const steps = z.array(z.union([z.string(), z.int().min(0)]));

tool({
  name: "read_yaml",
  description: "Check YAML and return it, or one part of it, as JSON, with anchors and merge keys resolved.",
  effect: "read_only",
  idempotent: true,
  input: z.object({ ...place, path: steps.default([]).describe("The keys and list positions that lead to the part.") }),
  output: z.object({ value: z.unknown(), documents: z.int().describe("How many documents the text holds.") }),
  help: {
    whenToUse: "To find a syntax error, or to learn what a value really is once anchors and quoting are applied.",
    whenNotToUse: "On a template such as a Helm chart, which is not YAML until it is rendered.",
    examples: [
      {
        description: "Read a port",
        arguments: { yaml: "ports: [80, 443]", path: ["ports", 1] },
        expectedResult: "443",
      },
    ],
    troubleshooting: { "`no` is a string.": "That is YAML 1.2. Start the text with `%YAML 1.1` and `---` for 1.1." },
  },
  run({ yaml, document, path }) {
    const { all, chosen } = parse(yaml, document);
    let value = asInvalidYaml(() => JSON.parse(JSON.stringify(chosen)));
    for (const [depth, step] of path.entries()) {
      const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
      if (!keys.includes(String(step))) throw nothingAt(path.slice(0, depth + 1), { keys: keys.slice(0, 50) });
      value = value[step];
    }
    return { value, documents: all.length };
  },
});

tool({
  name: "edit_yaml",
  description: "Set or remove one value in YAML and return the new text, keeping comments, order and quoting.",
  effect: "read_only",
  idempotent: true,
  input: z.object({
    ...place,
    path: steps.min(1).describe("The keys and list positions that lead to the value. Missing parents are made."),
    value: z.unknown().optional().describe("The new value, as any JSON. Leave it out to remove what is there."),
  }),
  help: {
    whenToUse: "To change a configuration file without disturbing the rest of it.",
    whenNotToUse: "Where every byte must stay: indentation is written afresh, with two spaces.",
    examples: [
      {
        description: "Raise a count",
        arguments: { yaml: "replicas: 1 # at least one", path: ["replicas"], value: 3 },
        expectedResult: "replicas: 3 # at least one",
      },
    ],
    commonPatterns: ["To add to a list, end the path with the list's length."],
  },
  run({ yaml, document, path, value }) {
    const { all, chosen } = parse(yaml, document);
    for (const depth of path.keys()) {
      const parent = chosen.getIn(path.slice(0, depth), true);
      if (isNode(parent) && !isCollection(parent)) {
        const message = `${JSON.stringify(path.slice(0, depth))} is not a map or a list.`;
        throw new ToolError("invalid_params", message, { hint: "Replace it whole or, for an alias, edit its anchor." });
      }
    }
    if (value === undefined && !chosen.hasIn(path)) throw nothingAt(path);
    return asInvalidYaml(() => {
      if (value === undefined) chosen.deleteIn(path);
      else chosen.setIn(path, value);
      return all.map((each) => each.toString({ lineWidth: 0, flowCollectionPadding: false })).join("");
    });
  },
});

/**
 * @param {string} yaml
 * @param {number} index
 */
function parse(yaml, index) {
  const all = parseAllDocuments(yaml, { merge: true, logLevel: "error" });
  const [error] = all.flatMap((document) => document.errors);
  if (error) {
    const details = { line: error.linePos?.[0].line, column: error.linePos?.[0].col };
    throw new ToolError("invalid_yaml", error.message, { details, hint: "Correct the text at that place." });
  }
  if (index >= all.length) {
    const hint = "Documents are counted from 0, and empty text has none.";
    throw new ToolError("not_found", `There is no document ${index}; the text holds ${all.length}.`, { hint });
  }
  return { all, chosen: all[index] };
}

/**
 * The library finds some faults, such as an alias with no anchor, only as it writes a document out.
 * @template T
 * @param {() => T} write
 */
function asInvalidYaml(write) {
  try {
    return write();
  } catch (error) {
    throw new ToolError("invalid_yaml", /** @type {Error} */ (error).message);
  }
}

/**
 * @param {(string | number)[]} path
 * @param {object} [details]
 */
function nothingAt(path, details) {
  const hint = "Call read_yaml with a shorter path to see what is there.";
  return new ToolError("not_found", `There is nothing at ${JSON.stringify(path)}.`, { hint, details });
}
