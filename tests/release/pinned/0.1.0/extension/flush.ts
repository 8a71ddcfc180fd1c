/** Asking the daemon to catch up with this session's ledger. Nothing here throws or rejects. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Reply } from "./client.ts";
import { ask, type AskOptions } from "./daemon.ts";
import { recovered, warnOfFailure, warnOnce } from "./notices.ts";
import { describeSession } from "./session.ts";
import type { MemoryCall } from "./tool-calls.ts";

export type Reason = MemoryCall | "compact" | "tree" | "start" | "shutdown";

const SHUTDOWN_TIMEOUT_MS = 200;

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

/** A write that went through ends no spell of trouble: a frozen daemon's socket accepts it too. */
export function flushInBackground(ctx: ExtensionContext, reason: Reason): void {
  void flush(ctx, reason, { until: "written", atSessionStart: reason === "start" }).then((reply) => {
    if (reply?.ok === false) warnOfFailure(ctx, reply);
  });
}

/** Pi loses a write that was not awaited when it quits. */
export async function flushAtShutdown(ctx: ExtensionContext): Promise<void> {
  await flush(ctx, "shutdown", { until: "written", timeoutMs: SHUTDOWN_TIMEOUT_MS });
}

/** Undefined if there is no ledger to flush. */
export async function flush(ctx: ExtensionContext, reason: Reason, options?: AskOptions): Promise<Reply | undefined> {
  const session = describeSession(ctx);
  return session && ask(ctx, "flush", { ...session, reason }, options);
}
