/** Letting a command that the agent runs know whether its session is off, even if that has no file. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { asObject } from "./json.ts";
import { isOff } from "./off-switch.ts";
import { PERSISTENCE_VARIABLE } from "./session-state.ts";
import { leanContextArguments } from "./tool-calls.ts";

/** The hook changes a copy of the arguments: the ledger and the model keep the call as it was written. */
export function registerShellEnvironment(pi: ExtensionAPI): void {
  pi.on("tool_call", ({ toolName, input }, ctx) => {
    const args = asObject(input) ?? {};
    const [position, ofProcess] = [isOff(ctx) ? "off" : "on", process.env[PERSISTENCE_VARIABLE]];
    if (position === "on" && ofProcess === undefined) return;
    // Pi's own shell gets the process's environment, which follows the main session.
    if (toolName === "bash" && typeof args.command === "string" && position !== ofProcess) {
      args.command = `export ${PERSISTENCE_VARIABLE}=${position}; ${args.command}`;
    }
    // Lean Context's server keeps the environment that it was started with.
    const own = asObject(args.arguments) ?? args;
    if (leanContextArguments("shell", toolName, input)) {
      own.env = { ...asObject(own.env), [PERSISTENCE_VARIABLE]: position };
    }
  });
}
