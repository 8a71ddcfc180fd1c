/** The moments at which Pi flushes, and the results that it relays. Ordinary prompts and other tools send nothing. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { defaultTimeout } from "./client.ts";
import { flushAndWait, flushAtShutdown, flushInBackground } from "./flush.ts";
import { relay } from "./relay.ts";
import { classifyCall } from "./tool-calls.ts";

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

  pi.on("tool_call", async (event, ctx) => {
    const call = classifyCall(event.toolName, event.input);
    if (call === undefined) return;
    const deadline = performance.now() + defaultTimeout();
    if (!(await flushAndWait(ctx, call, ctx.signal))) {
      leftoverMs.set(event.toolCallId, Math.floor(deadline - performance.now()));
    }
  });
  pi.on("tool_result", (event, ctx) => relay(event, ctx, leftoverMs.get(event.toolCallId)));
  // A call that another extension blocks has no result, so entries cannot be removed one by one there.
  pi.on("turn_end", () => leftoverMs.clear());
}
