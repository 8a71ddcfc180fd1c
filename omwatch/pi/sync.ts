/** The moments at which Pi flushes. Ordinary prompts and other tools send nothing. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { flushAndWait, flushAtShutdown, flushInBackground } from "./flush.ts";
import { classifyCall } from "./tool-calls.ts";

export function registerSync(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, ctx) => flushInBackground(ctx, "start"));
  pi.on("session_before_compact", (event, ctx) => flushAndWait(ctx, "compact", event.signal));
  pi.on("session_before_tree", (event, ctx) => flushAndWait(ctx, "tree", event.signal));
  // A tree move writes nothing to the ledger, so only this flush can name the new leaf.
  pi.on("session_tree", (_event, ctx) => flushInBackground(ctx, "tree"));
  pi.on("session_shutdown", (_event, ctx) => flushAtShutdown(ctx));
  pi.on("tool_call", async (event, ctx) => {
    const call = classifyCall(event.toolName, event.input);
    if (call !== undefined) await flushAndWait(ctx, call, ctx.signal);
  });
}
