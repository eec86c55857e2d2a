// Tools that reach the corners of the helper. `probes.py` has the same ones.

import { Output, tool } from "toolbay";
import * as z from "zod";

const Tree = z.object({ name: z.string(), children: z.lazy(() => z.array(Tree)).default([]) });
const count = (tree) => tree.children.reduce((sum, child) => sum + count(child), 1);

tool({
  name: "shapes",
  description: "Read arguments of several kinds.",
  effect: "read_only",
  renamed: { old_shapes: "2.0.0" },
  input: z.object({
    tree: Tree.describe("A tree."),
    day: z.iso.date().describe("A day."),
    size: z.enum(["small", "large"]).default("small").describe("A size."),
    note: z.string().optional().describe("A note."),
  }),
  output: z.record(z.string(), z.union([z.int(), z.string()])),
  run: ({ tree, day, size, note = "none" }) => ({ nodes: count(tree), year: new Date(day).getFullYear(), size, note }),
});

tool({
  name: "crash",
  description: "Fail with an exception that nothing catches.",
  effect: "read_only",
  async run() {
    throw new RangeError("out of tea");
  },
});

tool({
  name: "dice",
  description: "Draw from each source of randomness.",
  effect: "read_only",
  run: () => [String(Math.random()), crypto.randomUUID()],
});

tool({
  name: "late",
  description: "Use a package that nothing has imported yet.",
  effect: "read_only",
  run: async () => (await import("zod/mini")).string().parse("<tea/>"),
});

tool({
  name: "picture",
  description: "Return text with an image after it.",
  effect: "read_only",
  help: {
    examples: [{ description: "Draw", arguments: {}, expectedResult: "A dot" }],
    troubleshooting: { Blank: "Look closer" },
  },
  run: () => new Output("A dot", { media: [{ mimeType: "image/png", data: new Uint8Array([137, 80, 78, 71]) }] }),
});

tool({
  name: "shelve",
  description: "Use each method of the store.",
  input: z.object({ confirm: z.boolean().describe("Whether to."), key: z.string().describe("A key.") }),
  run({ confirm, key }, { ext }) {
    ext.set(key, { confirm });
    ext.set("shelf/gone", 1);
    ext.delete("shelf/gone");
    return { keys: [...ext.keys("shelf/")], value: ext.get(key) };
  },
});

tool({
  name: "send",
  description: "Make a request and return the reply.",
  effect: "write",
  input: z.object({ url: z.string().describe("Where to."), body: z.string().optional().describe("What to post.") }),
  async run({ url, body }) {
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { "X-Probe": "sent" } });
    return { status: response.status, seen: response.headers.get("X-Seen"), body: await response.text() };
  },
});
