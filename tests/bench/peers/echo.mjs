import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const server = new McpServer({ name: "echo", version: "1.0.0" });
const definition = { description: "Return the text unchanged.", inputSchema: z.object({ text: z.string() }) };
server.registerTool("echo", definition, ({ text }) => ({ content: [{ type: "text", text }] }));
await server.connect(new StdioServerTransport());
