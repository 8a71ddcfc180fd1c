/** What omwatch's own tools have in common: each one passes its arguments to the daemon and returns its words. */
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { Reply } from "./client.ts";
import { asObject, type JsonObject } from "./json.ts";
import { recovered, warnOfFailure } from "./notices.ts";

export interface Tool {
  name: string;
  label: string;
  /** Holds the rule in short, since a custom system prompt drops `guidelines`. */
  description: string;
  guidelines?: string[];
  properties: JsonObject;
  required?: string[];
  run(input: JsonObject, ctx: ExtensionContext, signal?: AbortSignal): Promise<Reply>;
}

const OUTAGES = new Set(["absent", "starting", "timeout", "disconnected", "bad_reply", "bad_version", "unknown_op"]);

/** In `session_start`, where a duplicate name would silently shadow another extension's tool. */
export function registerTools(pi: ExtensionAPI, tools: () => Tool[]): void {
  pi.on("session_start", () => {
    const taken = new Set(pi.getAllTools().map((tool) => tool.name));
    for (const tool of tools()) if (!taken.has(tool.name)) pi.registerTool(definition(tool));
  });
}

function definition({ name, label, description, guidelines, properties, required = [], run }: Tool): ToolDefinition {
  return {
    name,
    label,
    description,
    promptSnippet: label,
    promptGuidelines: guidelines,
    parameters: { type: "object", properties, required } as ToolDefinition["parameters"],
    async execute(_id, input, signal, _onUpdate, ctx) {
      const reply = await run(asObject(input) ?? {}, ctx, signal);
      if (reply.ok) {
        recovered("daemon");
        return { content: [{ type: "text", text: String(reply.text) }], details: { id: reply.id } };
      }
      // A refusal is the daemon's own advice on how to correct the call.
      if (!OUTAGES.has(reply.error.code)) throw new Error(reply.error.message);
      warnOfFailure(ctx, reply);
      const text = `${name} got no result: ${reply.error.message}. This says nothing about what is in memory, and it is safe to repeat later.`;
      return { content: [{ type: "text", text }], details: {} };
    },
  };
}
