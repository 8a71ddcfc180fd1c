/** The agent's memory tools. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { defaultTimeout, type Reply } from "./client.ts";
import { ask } from "./daemon.ts";
import { flushAndWait } from "./flush.ts";
import type { JsonObject } from "./json.ts";
import { parts } from "./manifest.ts";
import { registerTools, type Tool } from "./tool-kit.ts";

export function registerMemoryTools(pi: ExtensionAPI): void {
  registerTools(pi, () => (parts().includes("tools") ? [memorySearch(pi)] : []));
}

function memorySearch(pi: ExtensionAPI): Tool {
  return {
    name: "memory_search",
    label: "Search what earlier sessions learnt",
    description:
      "Search all of this project's memories, from every session. Use it before answering about the user or the " +
      "project's past, and say so if it finds nothing. Give `id` instead of `query` to get a hit's evidence.",
    guidelines: [
      "Call memory_search before answering about the user or the project's past: decisions, conventions, earlier work.",
      "If memory_search finds nothing, say so rather than guess. Memories tell what was true; files tell what is.",
    ],
    properties: {
      query: { type: "string", description: "A question or keywords. Identifiers, paths and error text work well." },
      id: { type: "string", description: "The id of a hit, to see its evidence." },
      scope: { type: "string", enum: ["project", "all"], description: "`all` looks in the user's other projects too." },
      as_of: { type: "string", description: "YYYY-MM-DD: only what was known on that day." },
      limit: { type: "integer", minimum: 1, maximum: 20 },
    },
    run({ query, id, scope, as_of, limit }, ctx, signal) {
      if (id) return afterFlush(ctx, "recall", { id, scope }, signal);
      const has_recall = pi.getActiveTools().includes("recall");
      return afterFlush(ctx, "search", { query, scope, as_of, limit, has_recall }, signal);
    },
  };
}

/** The flush and the request share one deadline, so a frozen daemon costs one wait. */
async function afterFlush(ctx: ExtensionContext, op: string, fields: JsonObject, signal?: AbortSignal): Promise<Reply> {
  const deadline = performance.now() + defaultTimeout();
  await flushAndWait(ctx, "recall", signal);
  const timeoutMs = Math.max(1, Math.floor(deadline - performance.now()));
  return ask(ctx, op, { ...fields, agent: true, project: ctx.cwd }, { signal, timeoutMs });
}
