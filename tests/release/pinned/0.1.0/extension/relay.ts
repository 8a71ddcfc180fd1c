/** Passing the result of a memory tool through the daemon, which decides what the agent sees. */
import type { ExtensionContext, ToolResultEvent, ToolResultEventResult } from "@earendil-works/pi-coding-agent";
import type { Success } from "./client.ts";
import { withConsent } from "./consent.ts";
import { ask } from "./daemon.ts";
import { asObject, type JsonObject } from "./json.ts";
import { recovered, warnOfFailure } from "./notices.ts";
import { describePlace } from "./session.ts";
import { classifyCall, knowledgeArguments } from "./tool-calls.ts";

// JSON takes up to six bytes for a character, and a request may have 1 MiB.
const MAX_TEXT_LENGTH = 64_000;
const MAX_ARGUMENT_LENGTH = 2000;
const SHORTEST_USEFUL_MS = 20;

/** `leftoverMs` is given if the flush before this call failed, which the user has heard of already. */
export async function relay(
  event: ToolResultEvent,
  ctx: ExtensionContext,
  leftoverMs?: number,
): Promise<ToolResultEventResult | undefined> {
  const fields = describeResult(event);
  if (fields === undefined || (leftoverMs ?? Infinity) < SHORTEST_USEFUL_MS) return undefined;
  const options = { signal: ctx.signal, timeoutMs: leftoverMs };
  const send = ({ confirmed }: JsonObject) => ask(ctx, "relay", { ...fields, confirmed, ...describePlace(ctx) }, options);
  const reply = await withConsent(ctx, send, ctx.signal);
  if (leftoverMs === undefined) {
    if (reply.ok) {
      recovered("daemon");
      recovered("relay");
    } else {
      // A subject of its own, or each good flush would end the spell and each relay begin a new one.
      warnOfFailure(ctx, reply, "relay");
    }
  }
  return reply.ok ? patch(event, reply) : undefined;
}

function describeResult({ toolName, input, content }: ToolResultEvent): JsonObject | undefined {
  const call = classifyCall(toolName, input);
  if (call === "recall") {
    const id = bounded(asObject(input)?.id);
    return id === undefined ? undefined : { tool: "recall", id };
  }
  if (call !== "lookup") return undefined;
  const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
  const query = bounded(knowledgeArguments(toolName, input)?.query);
  return { tool: "ctx_knowledge", text: text.slice(0, MAX_TEXT_LENGTH), query };
}

function bounded(argument: unknown): string | undefined {
  return typeof argument === "string" ? argument.slice(0, MAX_ARGUMENT_LENGTH) : undefined;
}

function patch(event: ToolResultEvent, { text, details, append, withheld }: Success): ToolResultEventResult | undefined {
  // Pi drops it when `content` comes alone, and a script would then get a string instead of an MCP result.
  const structuredContent = withheld ? undefined : event.structuredContent;
  if (typeof text === "string") {
    return { content: [{ type: "text", text }], details: asObject(details), structuredContent, isError: false };
  }
  if (typeof append === "string") {
    return { content: [...event.content, { type: "text", text: append }], structuredContent };
  }
  return undefined;
}
