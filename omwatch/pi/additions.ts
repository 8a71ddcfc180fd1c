/**
 * Text that goes to the model with a prompt: a briefing, related history or a handoff.
 *
 * It is stored as a custom entry, which neither observational memory nor a compaction reads, so it cannot become a new
 * memory. Each request then gets it back as a message before the same prompt, which keeps the prompt cache.
 */
import type { ContextEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { asObject } from "./json.ts";

const ENTRY = "omwatch.context";
const HANDOFF = /^\s*(<omwatch_context>\n[^<]*<\/omwatch_context>)\s*(\S[\s\S]*)$/;

type Message = ContextEvent["messages"][number];

const extensions = new WeakMap<object, ExtensionAPI>();
const restoring = new WeakSet<ExtensionAPI>();

export function registerAdditions(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, ctx) => {
    extensions.set(ctx.sessionManager, pi);
    if (ctx.sessionManager.getEntries().some((entry) => entry.type === "custom" && entry.customType === ENTRY)) restore(pi);
  });
  // `omwatch session handoff --to pi` puts its text in the first prompt.
  pi.on("input", ({ text }, ctx) => {
    const [, handoff, rest] = HANDOFF.exec(text) ?? [];
    if (handoff === undefined || rest === undefined) return undefined;
    addToNextPrompt(ctx, handoff);
    return { action: "transform", text: rest };
  });
}

export function addToNextPrompt(ctx: ExtensionContext, text: string, pi = extensions.get(ctx.sessionManager)): void {
  if (pi === undefined) return;
  pi.appendEntry(ENTRY, { text });
  restore(pi);
}

/** While this event has a handler, Pi copies all messages for each request. So only a session that needs one gets it. */
function restore(pi: ExtensionAPI): void {
  if (restoring.has(pi)) return;
  restoring.add(pi);
  pi.on("context", ({ messages }, ctx) => ({ messages: withAdditions(messages, ctx) }));
}

function withAdditions(messages: Message[], ctx: ExtensionContext): Message[] {
  const byPromptTime = new Map<number, string[]>();
  let waiting: string[] = [];
  for (const entry of ctx.sessionManager.getBranch()) {
    const text = entry.type === "custom" && entry.customType === ENTRY ? asObject(entry.data)?.text : undefined;
    if (typeof text === "string") waiting.push(text);
    if (entry.type === "message" && entry.message.role === "user" && waiting.length > 0) {
      byPromptTime.set(entry.message.timestamp, waiting);
      waiting = [];
    }
  }
  // The newest prompt may not be in the session yet.
  const newest = messages.findLast(({ role }) => role === "user");
  if (newest && waiting.length > 0) byPromptTime.set(newest.timestamp, [...(byPromptTime.get(newest.timestamp) ?? []), ...waiting]);
  return messages.flatMap((message): Message[] => {
    const texts = message.role === "user" ? byPromptTime.get(message.timestamp) : undefined;
    if (texts === undefined) return [message];
    return [{ role: "custom", customType: ENTRY, content: texts.join("\n"), display: false, timestamp: message.timestamp }, message];
  });
}
