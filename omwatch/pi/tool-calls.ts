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

/** Lean Context's default tool list reaches `ctx_knowledge` only through `ctx_call`. Users choose the prefixes. */
export function knowledgeArguments(tool: string, given: unknown): JsonObject | undefined {
  const input = asObject(given) ?? {};
  if (tool.endsWith("ctx_knowledge")) return input;
  if (tool.endsWith("ctx_call") && typeof input.name === "string" && input.name.endsWith("ctx_knowledge")) {
    // Lean Context also takes the arguments beside `name` instead of under `arguments`.
    return { ...input, ...asObject(input.arguments) };
  }
  return undefined;
}
