// Write MCP tools as plain JavaScript functions, and build them into a toolbay plugin.

export { Context } from "./context.js";
export { ToolError } from "./error.js";
export { Output } from "./output.js";
export { need, settings, tool } from "./registry.js";
