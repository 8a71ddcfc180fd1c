/** The project checks as tools. They read whole trees, so they run in a process of their own and not in the daemon. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { runOmwatch } from "./installation.ts";
import { registerTools, type Tool } from "./tool-kit.ts";

const TIMEOUT_MS = 60_000;
const MAX_LENGTH = 12_000;

export function registerGuardTools(pi: ExtensionAPI): void {
  registerTools(pi, () => [
    tool("guard_check", "Check the project's plan, versions, files, import boundaries, owners and secrets", ["check"]),
    tool("guard_brief", "Sum up today's checks, new memories and trouble", ["brief"]),
    tool("guard_next", "Get the most pressing failed check or unticked plan item", ["next"]),
    tool("guard_integrity", "Check that omwatch's archive and notes are intact", ["check", "--only", "integrity"]),
  ]);
}

function tool(name: string, label: string, args: string[]): Tool {
  return {
    name,
    label,
    description: `${label}. It only reads, and runs none of the project's code.`,
    properties: {},
    async run(_input, ctx, signal) {
      const done = await runOmwatch(["guard", ...args], { cwd: ctx.cwd, timeoutMs: TIMEOUT_MS, signal });
      if (done?.out) return { ok: true, text: done.out.slice(0, MAX_LENGTH).trimEnd() };
      const message = done?.err.trim() || `\`omwatch guard ${args[0]}\` could not run, or took over a minute.`;
      return { ok: false, error: { code: "command", message } };
    },
  };
}
