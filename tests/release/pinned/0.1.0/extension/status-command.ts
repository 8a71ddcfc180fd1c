/** `/omwatch`. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { UNREADABLE } from "./client.ts";
import { ask } from "./daemon.ts";
import { reportFailure, show } from "./notices.ts";
import { isOff } from "./off-switch.ts";

const OFF = "This session: persistence is off. `/om:leanctx-sync on` turns it on.";

export function registerStatusCommand(pi: ExtensionAPI): void {
  pi.registerCommand("omwatch", {
    description: "Show the state of the memory daemon",
    handler: async (_text, ctx) => {
      const reply = await ask(ctx, "status", { project: ctx.cwd, text: true });
      if (!reply.ok) reportFailure(ctx, reply);
      else if (typeof reply.text !== "string") reportFailure(ctx, UNREADABLE);
      else show(ctx, isOff() ? `${reply.text}\n${OFF}` : reply.text, reply.healthy ? "info" : "warning");
    },
  });
}
