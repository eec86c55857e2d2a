import { ToolError, tool } from "toolbay";
import * as z from "zod";

tool({
  name: "top_words",
  description: "List the most frequent words of a text, with exact counts.",
  effect: "read_only",
  idempotent: true,
  input: z.object({
    text: z.string().describe("The text to read."),
    limit: z.int().min(1).max(100).default(10).describe("The most words to list."),
  }),
  output: z.object({
    total: z.int().describe("How many words the text has."),
    words: z.array(z.object({ word: z.string(), count: z.int() })),
  }),
  help: {
    whenToUse: "To see what a text dwells on, or which words it overuses.",
    whenNotToUse: "For a language that puts no spaces between its words.",
    examples: [
      {
        description: "Find the top word",
        arguments: { text: "tea for tea", limit: 1 },
        expectedResult: "`tea`, twice",
      },
    ],
  },
  run({ text, limit }) {
    const found = text.toLowerCase().match(/[^\s.,;:!?"()]+/g);
    if (!found) throw new ToolError("no_words", "The text has no words.", { hint: "Give some prose." });
    /** @type {Map<string, number>} */
    const counts = new Map();
    for (const word of found.sort()) counts.set(word, (counts.get(word) ?? 0) + 1);
    const words = [...counts].map(([word, count]) => ({ word, count })).sort((a, b) => b.count - a.count);
    return { total: found.length, words: words.slice(0, limit) };
  },
});
