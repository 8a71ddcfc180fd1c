/** Passing the result of a memory tool through the daemon, which decides what the agent sees. */
import type { ExtensionContext, ToolResultEvent, ToolResultEventResult } from "@earendil-works/pi-coding-agent";
import type { Success } from "./client.ts";
import { withConsent } from "./consent.ts";
import { ask } from "./daemon.ts";
import { asObject, type JsonObject } from "./json.ts";
import { recovered, warnOfFailure } from "./notices.ts";
import { describePlace, describeSession } from "./session.ts";
import { classifyCall, knowledgeArguments, recalledId } from "./tool-calls.ts";

// JSON takes up to six bytes for a character, and a request may have 1 MiB.
const MAX_TEXT_LENGTH = 64_000;
const MAX_ARGUMENT_LENGTH = 2000;
const SHORTEST_USEFUL_MS = 20;
const MAX_ADDITIONS = 8;
const MEMORY_KEY = /om:(observation|reflection):/;

type Json = NonNullable<ToolResultEvent["structuredContent"]>;

/** By the id of a running script's call: what was added to the results of the lookups that it made. */
export type Additions = Map<string, Set<string>>;

/** `leftoverMs` is given if the flush before this call failed, which the user has heard of already. */
export async function relay(
  event: ToolResultEvent,
  ctx: ExtensionContext,
  additions: Additions,
  leftoverMs?: number,
): Promise<ToolResultEventResult | undefined> {
  const { text, details, append, withheld } = (await askDaemon(event, ctx, leftoverMs)) ?? ({} as JsonObject);
  if (typeof text === "string") return replace(event, text, asObject(details), withheld === true);
  const added = typeof append === "string" ? [append] : unprinted(event, additions.get(event.toolCallId));
  if (added.length === 0) return undefined;
  const parent = event.parentToolCallId;
  if (parent) additions.set(parent, new Set([...(additions.get(parent) ?? []), ...added].slice(0, MAX_ADDITIONS)));
  return extend(event, added);
}

async function askDaemon(event: ToolResultEvent, ctx: ExtensionContext, leftoverMs?: number): Promise<Success | undefined> {
  const fields = describeResult(event);
  if (fields === undefined || (leftoverMs ?? Infinity) < SHORTEST_USEFUL_MS) return undefined;
  const options = { signal: ctx.signal, timeoutMs: leftoverMs };
  const asker = { session_file: describeSession(ctx)?.session_file, ...describePlace(ctx) };
  const send = ({ confirmed }: JsonObject) => ask(ctx, "relay", { ...fields, confirmed, ...asker }, options);
  const reply = await withConsent(ctx, send, ctx.signal);
  if (leftoverMs === undefined) {
    if (reply.ok) {
      recovered("daemon");
      recovered("relay");
    } else {
      // A subject of its own, or each good flush would clear the warning and each relay would repeat it.
      warnOfFailure(ctx, reply, "relay");
    }
  }
  if (!reply.ok) return undefined;
  if (typeof fields.text !== "string" || typeof reply.text === "string") return reply;
  // Memories in the end of a long result, which the daemon did not see, may be ones to withhold.
  const unseen = textOf(event).slice(MAX_TEXT_LENGTH);
  return MEMORY_KEY.test(unseen) ? { ok: true, text: `${fields.text}\n[omwatch] The rest was cut.`, withheld: true } : reply;
}

function describeResult(event: ToolResultEvent): JsonObject | undefined {
  const { toolName, input } = event;
  const call = classifyCall(toolName, input);
  if (call === "recall") {
    const id = bounded(recalledId(input));
    return id === undefined ? undefined : { tool: "recall", id };
  }
  if (call !== "lookup") return undefined;
  const query = bounded(knowledgeArguments(toolName, input)?.query);
  return { tool: "ctx_knowledge", text: textOf(event).slice(0, MAX_TEXT_LENGTH), query };
}

/** What the caller reads. Pi cuts the middle out of a long `content`, but gives a script the MCP result whole. */
function textOf(event: ToolResultEvent): string {
  const blocks = (event.parentToolCallId ? mcpBlocks(event) : undefined) ?? event.content;
  return blocks.flatMap((block) => (asObject(block)?.type === "text" ? [asObject(block)?.text] : [])).join("\n");
}

/** A codemode script sees only an MCP tool's `structuredContent`, which is the server's own result. */
function mcpBlocks({ structuredContent }: ToolResultEvent): Json[] | undefined {
  const blocks = asObject(structuredContent)?.content;
  return Array.isArray(blocks) ? blocks : undefined;
}

/** The model reads only what a script prints, which is often just the first block of a result. */
function unprinted(event: ToolResultEvent, added: Set<string> | undefined): string[] {
  if (added === undefined) return [];
  const printed = textOf(event);
  return [...added].filter((text) => !printed.includes(text) && !printed.includes(JSON.stringify(text).slice(1, -1)));
}

function bounded(argument: unknown): string | undefined {
  return typeof argument === "string" ? argument.slice(0, MAX_ARGUMENT_LENGTH) : undefined;
}

function replace(event: ToolResultEvent, text: string, details: JsonObject | undefined, withheld: boolean): ToolResultEventResult {
  const content = [{ type: "text" as const, text }];
  const structuredContent = mcpBlocks(event) ? { content } : withheld ? undefined : event.structuredContent;
  // OM's renderer shows the text when the details are falsy. Pi takes null and undefined for "as they were".
  return { content, details: details?.asText ? false : details, structuredContent, isError: false };
}

function extend(event: ToolResultEvent, texts: string[]): ToolResultEventResult {
  const added = texts.map((text) => ({ type: "text" as const, text }));
  const blocks = mcpBlocks(event);
  // Pi drops it when `content` comes alone, and a script would then get a string instead of an MCP result.
  const structuredContent = blocks ? { ...(event.structuredContent as object), content: [...blocks, ...added] } : event.structuredContent;
  return { content: [...event.content, ...added], structuredContent };
}
