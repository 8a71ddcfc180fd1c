/** The opt-in `context` part: core notes in the system prompt, and a hint when the agent is stuck. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ExtensionAPI, ExtensionContext, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import { ask } from "./daemon.ts";
import { stateDirectory } from "./endpoint.ts";
import type { JsonObject } from "./json.ts";
import { recovered, warnOfFailure } from "./notices.ts";
import { isOff } from "./off-switch.ts";
import { describePlace, describeSession } from "./session.ts";

const SECTION = "core_notes";
const END_LENGTH = 4000;
const MAY_RUN_COMMANDS = /(?:^bash|shell|^codemode|^eval|lean_ctx|ctx_call|ctx_execute)$/;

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

  // The model never sees the result of a call that a script made, so its trouble waits for the script's own result.
  const insideScripts = new Map<string, JsonObject>();

  pi.on("tool_result", async (event, ctx) => {
    if (isOff(ctx)) return undefined;
    const { content, structuredContent, toolCallId, parentToolCallId } = event;
    const inside = insideScripts.get(toolCallId);
    const trouble = inside && !event.isError ? inside : troubleIn(event);
    if (trouble === undefined) return undefined;
    if (parentToolCallId !== undefined) {
      insideScripts.set(parentToolCallId, together(insideScripts.get(parentToolCallId), trouble));
      return undefined;
    }
    const { hint } = await fetchContext(ctx, { ...trouble, call_id: toolCallId });
    return typeof hint === "string" ? { content: [...content, { type: "text", text: hint }], structuredContent } : undefined;
  });
  pi.on("turn_start", () => insideScripts.clear());
}

/** A failure, or output that may show one, as when a command is piped to `tail`. The daemon decides whether it does. */
function troubleIn({ isError, content, toolName }: ToolResultEvent): JsonObject | undefined {
  if (!isError && !MAY_RUN_COMMANDS.test(toolName)) return undefined;
  const text = ends(content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n"));
  return isError ? { error: text } : { tool: toolName, output: text };
}

/** The latest error, and all of the output. */
function together(earlier: JsonObject | undefined, later: JsonObject): JsonObject {
  return { ...earlier, ...later, output: ends([earlier?.output, later.output].filter(Boolean).join("\n")) };
}

function ends(text: string): string {
  return text.length > 2 * END_LENGTH ? `${text.slice(0, END_LENGTH)}\n${text.slice(-END_LENGTH)}` : text;
}

/** Empty if the daemon gave no answer. Without a session file it gives no hint. */
async function fetchContext(ctx: ExtensionContext, fields: JsonObject = {}): Promise<JsonObject> {
  const session_file = isOff(ctx) ? undefined : describeSession(ctx)?.session_file;
  const debug = process.env.OMWATCH_DEBUG === "1";
  const reply = await ask(ctx, "context", { ...fields, ...describePlace(ctx), session_file, debug }, { signal: ctx.signal });
  if (reply.ok) recovered("daemon");
  else warnOfFailure(ctx, reply);
  return reply.ok ? reply : {};
}

/**
 * For when the daemon is away. It is a file, so that a new Pi has it too, and so that omwatch can withdraw it
 * when a core note is closed or hidden.
 */
function rememberBlock(cwd: string, block: string): void {
  if (block === lastBlock(cwd)) return;
  try {
    const [file, draft] = [blockFile(cwd), `${blockFile(cwd)}.${process.pid}`];
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, block, { mode: 0o600 });
    renameSync(draft, file);
  } catch {
    // A disk that cannot be written shows in `omwatch status`, and must not fail the run.
  }
}

function lastBlock(cwd: string): string {
  try {
    return readFileSync(blockFile(cwd), "utf8");
  } catch {
    return "";
  }
}

function blockFile(cwd: string): string {
  return join(stateDirectory(), "last-blocks", createHash("sha256").update(cwd).digest("hex").slice(0, 24));
}
