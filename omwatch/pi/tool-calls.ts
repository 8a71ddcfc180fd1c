/** Recognising the tool calls that read or write memory. */
import { asObject, type JsonObject } from "./json.ts";

export type MemoryCall = "lookup" | "remember" | "recall";

const LOOKUP_ACTIONS: ReadonlySet<unknown> = new Set(["recall", "search", "wakeup"]);

export function classifyCall(tool: string, input: unknown): MemoryCall | undefined {
  if (tool === "recall") return "recall";
  const args = knowledgeArguments(tool, input);
  if (args === undefined) return undefined;
  return LOOKUP_ACTIONS.has(args.action) ? "lookup" : "remember";
}

/** The pi-blackhole fork's `recall` has one argument, `query`, for both a search and an id. */
export function recalledId(input: unknown): unknown {
  const { id, query } = asObject(input) ?? {};
  return id ?? (typeof query === "string" ? /^[0-9a-f]{12}$/.exec(query.trim())?.[0] : undefined);
}

export function knowledgeArguments(tool: string, input: unknown): JsonObject | undefined {
  return leanContextArguments("ctx_knowledge", tool, input);
}

/** Lean Context's default tool list reaches most tools only through `ctx_call`. Users choose the prefixes. */
export function leanContextArguments(wanted: string, tool: string, given: unknown): JsonObject | undefined {
  const input = asObject(given) ?? {};
  if (tool.endsWith(wanted)) return input;
  if (tool.endsWith("ctx_call") && typeof input.name === "string" && input.name.endsWith(wanted)) {
    // Lean Context also takes the arguments beside `name` instead of under `arguments`.
    return { ...input, ...asObject(input.arguments) };
  }
  return undefined;
}
