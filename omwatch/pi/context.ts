/** What the model gets unasked: the core notes, and with the part `context` a briefing, related history and hints. */
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ExtensionAPI, ExtensionContext, ToolResultEvent } from "@earendil-works/pi-coding-agent";
import { addToNextPrompt, registerAdditions } from "./additions.ts";
import { defaultTimeout } from "./client.ts";
import { ask } from "./daemon.ts";
import { stateDirectory } from "./endpoint.ts";
import { parts, runOmwatch } from "./installation.ts";
import { type JsonObject, parseObject } from "./json.ts";
import { isMain, recovered, say, warnOfFailure } from "./notices.ts";
import { isOff } from "./off-switch.ts";
import { describePlace, describeSession } from "./session.ts";

const SECTION = "core_notes";
const DEADLINE_MS = 1000;
const PROMPT_LENGTH = 20_000;
const END_LENGTH = 4000;
const MAY_RUN_COMMANDS = /(?:^bash|shell|^codemode|^eval|lean_ctx|ctx_call|ctx_execute)$/;

export function registerContext(pi: ExtensionAPI): void {
  const hasPart = parts().includes("context");
  registerAdditions(pi);
  pi.on("before_agent_start", async (event, ctx) => {
    if (!hasPart && !hasCoreNotes()) return undefined;
    const start = !ctx.sessionManager.getEntries().some((entry) => entry.type === "message" && entry.message.role === "user");
    const only_core = !hasPart || isOff(ctx);
    const session_id = isOff(ctx) ? undefined : ctx.sessionManager.getSessionId();
    const prompt = "prompt" in event && !only_core ? event.prompt.slice(0, PROMPT_LENGTH) : undefined;
    // A subagent has its task from a session that was briefed.
    const asked = isMain(ctx) ? { start, prompt } : {};
    const { block, hint, text, notice } = await fetchContext(ctx, { ...asked, session_id, only_core });
    if (typeof text === "string" && text) addToNextPrompt(ctx, text, pi);
    if (typeof notice === "string" && notice && isMain(ctx)) say(ctx, notice);
    if (typeof block === "string") rememberBlock(ctx.cwd, block);
    // Pi forgets a section that is not set on every run, and keeps its prompt cache while the bytes are the same.
    const current = typeof block === "string" ? block : lastBlock(ctx.cwd);
    if (current) event.systemPromptOptions.sections[SECTION] = current;
    // A message, since a change to the system prompt would lose that cache.
    return typeof hint === "string" ? { message: { customType: "omwatch.hint", content: hint, display: true } } : undefined;
  });
  if (hasPart) registerHints(pi);
}

function hasCoreNotes(): boolean {
  try {
    return readdirSync(join(stateDirectory(), "core-notes")).length > 0;
  } catch {
    return false;
  }
}

function registerHints(pi: ExtensionAPI): void {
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

/** Empty if there is no answer in time. Without a session file it gives no hint. */
async function fetchContext(ctx: ExtensionContext, given: JsonObject): Promise<JsonObject> {
  const session_file = isOff(ctx) ? undefined : describeSession(ctx)?.session_file;
  const fields = { ...given, ...describePlace(ctx), session_file, debug: process.env.OMWATCH_DEBUG === "1" };
  const timeoutMs = Number(process.env.OMWATCH_TIMEOUT_MS) ? defaultTimeout() : DEADLINE_MS;
  const reply = await ask(ctx, "context", fields, { signal: ctx.signal, timeoutMs });
  if (reply.ok) {
    recovered("daemon");
    return reply;
  }
  warnOfFailure(ctx, reply);
  if (!given.start || !["absent", "starting"].includes(reply.error.code)) return {};
  // The first prompt often comes before the daemon is up.
  const run = { cwd: ctx.cwd, timeoutMs, input: JSON.stringify(fields), signal: ctx.signal };
  return parseObject((await runOmwatch(["hook", "pi", `--deadline=${Math.min(60, Math.max(0.1, timeoutMs / 1000))}`], run))?.out ?? "") ?? {};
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
