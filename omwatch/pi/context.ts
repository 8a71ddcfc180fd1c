/** The opt-in `context` part: core notes in the system prompt. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { lastBlock, rememberBlock } from "./core-notes.ts";
import { ask } from "./daemon.ts";
import { recovered, warnOfFailure } from "./notices.ts";
import { describePlace } from "./session.ts";

const SECTION = "core_notes";

export function registerContext(pi: ExtensionAPI): void {
  pi.on("before_agent_start", async (event, ctx) => {
    const reply = await ask(ctx, "context", describePlace(ctx), { signal: ctx.signal });
    if (!reply.ok) warnOfFailure(ctx, reply);
    else if (typeof reply.block === "string") {
      recovered("daemon");
      rememberBlock(ctx.cwd, reply.block);
    }
    // Pi forgets a section that is not set on every run, and keeps its prompt cache while the bytes are the same.
    const block = lastBlock(ctx.cwd);
    if (block) event.systemPromptOptions.sections[SECTION] = block;
  });
}
