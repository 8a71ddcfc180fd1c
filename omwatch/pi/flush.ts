/** Asking the daemon to catch up with this session's ledger. Nothing here throws or rejects. */
import { resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Reply, request, type RequestOptions } from "./client.ts";
import type { JsonObject } from "./json.ts";
import { recovered, warnOfFailure, warnOnce } from "./notices.ts";
import type { MemoryCall } from "./tool-calls.ts";

export type Reason = MemoryCall | "compact" | "tree" | "start" | "shutdown";

const SHUTDOWN_TIMEOUT_MS = 200;

export async function flushAndWait(ctx: ExtensionContext, reason: Reason, signal?: AbortSignal): Promise<void> {
  const reply = await flush(ctx, reason, { signal });
  if (reply === undefined) return;
  if (!reply.ok) return warnOfFailure(ctx, reply);
  recovered("daemon");
  if (reply.knowledge === "failed") {
    warnOnce(ctx, "knowledge", "Lean Context could not be updated, so its facts may be stale. `omwatch status` says why.");
  } else if (reply.knowledge !== "pending") {
    recovered("knowledge");
  }
}

/** A write that went through ends no spell of trouble: a frozen daemon's socket accepts it too. */
export function flushInBackground(ctx: ExtensionContext, reason: Reason): void {
  void flush(ctx, reason, { until: "written" }).then((reply) => {
    if (reply?.ok === false) warnOfFailure(ctx, reply);
  });
}

/** Pi loses a write that was not awaited when it quits. */
export async function flushAtShutdown(ctx: ExtensionContext): Promise<void> {
  await flush(ctx, "shutdown", { until: "written", timeoutMs: SHUTDOWN_TIMEOUT_MS });
}

async function flush(ctx: ExtensionContext, reason: Reason, options: RequestOptions): Promise<Reply | undefined> {
  const session = describeSession(ctx);
  return session && request("flush", { ...session, reason }, options);
}

/** Undefined under `--no-session`, which has no ledger, and for a replaced session, whose context throws. */
function describeSession(ctx: ExtensionContext): JsonObject | undefined {
  try {
    const file = ctx.sessionManager.getSessionFile();
    if (!file) return undefined;
    return {
      // A relative `sessionDir` gives a relative path, which Pi opens from its own working directory.
      session_file: resolve(file),
      leaf_id: ctx.sessionManager.getLeafId(),
      session_id: ctx.sessionManager.getSessionId(),
      cwd: ctx.cwd,
    };
  } catch {
    return undefined;
  }
}
