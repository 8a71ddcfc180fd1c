/** Letting a command that the agent runs know whether its session is off, even if that has no file. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { AGENT_VARIABLE } from "./endpoint.ts";
import { isOmp } from "./host.ts";
import { asObject, type JsonObject } from "./json.ts";
import { isOff } from "./off-switch.ts";
import { PERSISTENCE_VARIABLE } from "./session-state.ts";
import { isShellCode } from "./shell-calls.ts";
import { leanContextArguments } from "./tool-calls.ts";

/** The hook changes a copy of the arguments: the ledger and the model keep the call as it was written. */
export function registerShellEnvironment(pi: ExtensionAPI): void {
  pi.on("tool_call", ({ toolName, input }, ctx) => {
    const args = asObject(input) ?? {};
    const [position, ofProcess] = [isOff(ctx) ? "off" : "on", process.env[PERSISTENCE_VARIABLE]];
    const isUntouched = position === "on" && ofProcess === undefined;
    const told = { [PERSISTENCE_VARIABLE]: isUntouched ? undefined : position, [AGENT_VARIABLE]: process.env[AGENT_VARIABLE] };
    if (isOmp() && tellOmpTool(toolName, args, told)) return;
    if (isUntouched) return;
    const setting = `export ${PERSISTENCE_VARIABLE}=${position}`;
    // Pi's own shell gets the process's environment, which follows the main session.
    if (toolName === "bash" && typeof args.command === "string" && position !== ofProcess) {
      args.command = `${setting}; ${args.command}`;
    }
    // Lean Context's server keeps the environment that it was started with, and only `ctx_shell` takes an `env`.
    const own = asObject(args.arguments) ?? args;
    if (leanContextArguments("ctx_shell", toolName, input)) {
      own.env = { ...asObject(own.env), [PERSISTENCE_VARIABLE]: position };
    } else if (/(^|_)shell$/.test(toolName.endsWith("ctx_call") ? String(args.name) : toolName)) {
      if (typeof own.command === "string") own.command = afterLeadingCd(setting, own.command);
    } else if (leanContextArguments("ctx_execute", toolName, input) && isShellCode(own)) {
      own.code = `${setting}; ${own.code}`;
    }
  });
}

/** Oh-My-Pi's shell and kernels keep the environment that they began with. False for a tool that is none of those. */
function tellOmpTool(tool: string, args: JsonObject, variables: Record<string, string | undefined>): boolean {
  const set = Object.fromEntries(Object.entries(variables).filter(([, value]) => value !== undefined));
  if (tool !== "bash" && tool !== "eval" && (tool !== "hub" || args.op !== "start")) return false;
  if (Object.keys(set).length === 0) return true;
  if (tool !== "eval") {
    args.env = { ...asObject(args.env), ...set };
  } else if (typeof args.code === "string" && args.code.includes("omwatch")) {
    // A cell takes no `env`. Only one that may run omwatch is changed, since this moves its line numbers.
    const json = JSON.stringify(set);
    const setting = args.language === "js" ? `Object.assign(process.env, ${json});` : `__import__("os").environ.update(${json})`;
    args.code = `${setting}\n${args.code}`;
  }
  return true;
}

/** Lean Context's shell remembers a `cd` only if that is the command's first word. */
function afterLeadingCd(setting: string, command: string): string {
  if (!/^\s*cd\b/.test(command)) return `${setting}; ${command}`;
  const cd = /^(?:[^;&|\n#$`\\'"]|'[^']*'|"[^"$`\\]*")*(&&|;|\n)/;
  return command.replace(cd, (first, separator) => `${first} ${setting} ${separator} `);
}
