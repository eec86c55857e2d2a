// What a tool returns, and how it becomes MCP's result.

/** @typedef {{ mimeType: string, data: Uint8Array }} Media An image or a sound. */

/**
 * A tool's value with a suggested next step, or with media. A tool that needs neither returns the value alone.
 * @template T
 */
export class Output {
  /**
   * @param {T} value
   * @param {{ hint?: string, media?: Media[] }} [more]
   */
  constructor(value, { hint, media = [] } = {}) {
    this.value = value;
    this.hint = hint;
    this.media = media;
  }
}

/**
 * @param {unknown} returned
 * @param {boolean} hasSchema
 */
export function finish(returned, hasSchema) {
  const output = returned instanceof Output ? returned : new Output(returned);
  const { value, media } = output;
  // The bindings trap on a value of the wrong type, which would leave no trace.
  const hint = output.hint?.toString();
  const content = media.map(block);
  if (typeof value === "string" && !hasSchema) return { content: [text(value), ...content], hint };
  if (value === undefined && !hasSchema && content.length > 0) return { content, hint };

  const isRecord = Object.prototype.toString.call(value) === "[object Object]" && !value.toJSON;
  const structured = JSON.stringify({ success: true, ...(isRecord ? value : { result: value }) });
  // The host repeats the value as text only where there is no other content.
  return { content: content.length > 0 ? [text(structured), ...content] : [], structured, hint };
}

/** @param {string} val */
function text(val) {
  return { tag: "text", val };
}

/** @param {Media} media */
function block({ mimeType, data }) {
  const [tag] = mimeType.split("/");
  if (tag !== "image" && tag !== "audio") {
    throw new TypeError(`\`${mimeType}\` is not media. Give an image/ or audio/ type`);
  }
  return { tag, val: { mimeType, data: new Uint8Array(data) } };
}
