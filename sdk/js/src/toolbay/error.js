/** A failure that the model can read and recover from. */
export class ToolError extends Error {
  name = "ToolError";

  /**
   * @param {string} code Stable and in snake_case, such as `invalid_params` or `not_found`.
   * @param {string} message
   * @param {{ hint?: string, details?: unknown }} [more] What to try next, and facts that a program could act on.
   */
  constructor(code, message, { hint, details } = {}) {
    super(message);
    this.code = code;
    this.hint = hint;
    this.details = details;
  }
}
