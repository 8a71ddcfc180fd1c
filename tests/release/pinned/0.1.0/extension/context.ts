/** The opt-in `context` part: core notes in the system prompt, and a hint when the agent is stuck. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { lastBlock, rememberBlock } from "./core-notes.ts";
import { ask } from "./daemon.ts";
import type { JsonObject } from "./json.ts";
import { recovered, warnOfFailure } from "./notices.ts";
import { isOff } from "./off-switch.ts";
import { describePlace, describeSession } from "./session.ts";

const SECTION = "core_notes";
const ERROR_END_LENGTH = 4000;

export function registerContext(pi: ExtensionAPI): void {
  pi.on("before_agent_start", async (event, ctx) => {
    const { block, hint } = await fetchContext(ctx);
    if (typeof block === "string") rememberBlock(ctx.cwd, block);
    // Pi forgets a section that is not set on every run, and keeps its prompt cache while the bytes are the same.
    const current = typeof block === "string" ? block : lastBlock(ctx.cwd);
    if (current) event.systemPromptOptions.sections[SECTION] = current;
    // A message, since a change to the system prompt would lose that cache.
    return typeof hint === "string" ? { message: { customType: "omwatch.hint", content: hint, display: true } } : undefined;
  });

  pi.on("tool_result", async ({ isError, content, structuredContent, toolCallId }, ctx) => {
    if (!isError || isOff()) return undefined;
    const text = content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
    const error = text.length > 2 * ERROR_END_LENGTH ? `${text.slice(0, ERROR_END_LENGTH)}\n${text.slice(-ERROR_END_LENGTH)}` : text;
    const { hint } = await fetchContext(ctx, { error, call_id: toolCallId });
    return typeof hint === "string" ? { content: [...content, { type: "text", text: hint }], structuredContent } : undefined;
  });
}

/** Empty if the daemon gave no answer. Without a session file it gives no hint. */
async function fetchContext(ctx: ExtensionContext, fields: JsonObject = {}): Promise<JsonObject> {
  const session_file = isOff() ? undefined : describeSession(ctx)?.session_file;
  const debug = process.env.OMWATCH_DEBUG === "1";
  const reply = await ask(ctx, "context", { ...fields, ...describePlace(ctx), session_file, debug }, { signal: ctx.signal });
  if (reply.ok) recovered("daemon");
  else warnOfFailure(ctx, reply);
  return reply.ok ? reply : {};
}
