/**
 * Keeping the daemon up to date with this session's file: when Pi flushes, and how. Nothing here throws or rejects.
 *
 * Ordinary prompts, and tools that have nothing to do with memory, send nothing.
 */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { defaultTimeout, type Reply } from "./client.ts";
import { ask, type AskOptions } from "./daemon.ts";
import { recovered, warnOfFailure, warnOnce } from "./notices.ts";
import { type Additions, relay } from "./relay.ts";
import { describeSession } from "./session.ts";
import { classifyCall, type MemoryCall } from "./tool-calls.ts";

type Reason = MemoryCall | "compact" | "tree" | "start" | "shutdown";

const SHUTDOWN_TIMEOUT_MS = 200;

export function registerSync(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, ctx) => flushInBackground(ctx, "start"));
  pi.on("session_before_compact", async (event, ctx) => {
    await flushAndWait(ctx, "compact", event.signal);
  });
  pi.on("session_before_tree", async (event, ctx) => {
    await flushAndWait(ctx, "tree", event.signal);
  });
  // A tree move writes nothing to the ledger, so only this flush can name the new leaf.
  pi.on("session_tree", (_event, ctx) => flushInBackground(ctx, "tree"));
  pi.on("session_shutdown", (_event, ctx) => flushAtShutdown(ctx));
  registerToolHooks(pi);
}

/**
 * After a failed flush, the relay gets only what is left of that flush's deadline. So a frozen daemon
 * costs one wait, while one that is merely behind can still answer from what it has.
 */
function registerToolHooks(pi: ExtensionAPI): void {
  const leftoverMs = new Map<string, number>();
  const additions: Additions = new Map();

  pi.on("tool_call", async (event, ctx) => {
    const call = classifyCall(event.toolName, event.input);
    if (call === undefined) return;
    const deadline = performance.now() + defaultTimeout();
    if (!(await flushAndWait(ctx, call, ctx.signal))) {
      leftoverMs.set(event.toolCallId, Math.floor(deadline - performance.now()));
    }
  });
  pi.on("tool_result", (event, ctx) => relay(event, ctx, additions, leftoverMs.get(event.toolCallId)));
  // A call that another extension blocks has no result, so entries cannot be removed one by one there.
  // Not at `turn_end`: while that has any handler, Pi copies and indexes the whole branch on every turn.
  pi.on("turn_start", () => {
    leftoverMs.clear();
    additions.clear();
  });
}

/** False if the flush failed. */
export async function flushAndWait(ctx: ExtensionContext, reason: Reason, signal?: AbortSignal): Promise<boolean> {
  const reply = await flush(ctx, reason, { signal });
  if (reply === undefined) return true;
  if (!reply.ok) {
    warnOfFailure(ctx, reply);
    return false;
  }
  recovered("daemon");
  if (reply.knowledge === "failed") {
    warnOnce(ctx, "knowledge", "Lean Context could not be updated, so its facts may be stale. `omwatch status` says why.");
  } else if (reply.knowledge !== "pending") {
    recovered("knowledge");
  }
  return true;
}

/** A write that went through clears no warning: a frozen daemon's socket accepts it too. */
function flushInBackground(ctx: ExtensionContext, reason: Reason): void {
  void flush(ctx, reason, { until: "written", atSessionStart: reason === "start" }).then((reply) => {
    if (reply?.ok === false) warnOfFailure(ctx, reply);
  });
}

/** Pi loses a write that was not awaited when it quits. */
async function flushAtShutdown(ctx: ExtensionContext): Promise<void> {
  await flush(ctx, "shutdown", { until: "written", timeoutMs: SHUTDOWN_TIMEOUT_MS });
}

/** Undefined if there is no ledger to flush. */
export async function flush(ctx: ExtensionContext, reason: Reason, options?: AskOptions): Promise<Reply | undefined> {
  const session = describeSession(ctx);
  return session && ask(ctx, "flush", { ...session, reason }, options);
}
