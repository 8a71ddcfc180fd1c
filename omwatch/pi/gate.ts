/** The permission gate. Unlike every other hook it fails closed: what cannot be judged is asked about. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { confirm } from "./consent.ts";
import { ask } from "./daemon.ts";
import { isOmp } from "./host.ts";
import { installedVersion, parts, runOmwatch } from "./installation.ts";
import { asObject, type JsonObject, parseObject } from "./json.ts";
import { isOff } from "./off-switch.ts";
import { ompShellCalls } from "./omp-shell-calls.ts";
import { describeSession } from "./session.ts";
import { shellCalls } from "./shell-calls.ts";
import { ShellFolder } from "./shell-folder.ts";

const CLI_TIMEOUT_MS = 10_000;
const SHOWN_LENGTH = 2000;
const DECISIONS: ReadonlySet<unknown> = new Set(["allow", "ask", "block"]);
const UNJUDGED: JsonObject = { decision: "ask", reason: "Neither the daemon nor the command line could judge it." };

export function registerGate(pi: ExtensionAPI): void {
  // Pi starts a session's MCP servers afresh whenever it runs the factory, so this lives as long as they do.
  const shells = new Map<string, ShellFolder>();

  function shellOf(server: string, ctx: ExtensionContext): ShellFolder {
    const shell = shells.get(server) ?? new ShellFolder(ctx.cwd);
    shells.set(server, shell);
    return shell;
  }

  pi.on("tool_call", async (event, ctx) => {
    const ofOmp = isOmp() ? ompShellCalls(event.toolName, event.input) : undefined;
    for (const call of ofOmp ?? shellCalls(event.toolName, event.input, () => parametersOf(pi, event.toolName))) {
      const shell = call.server === undefined ? undefined : shellOf(call.server, ctx);
      const folders = shell?.of(call) ?? [resolve(ctx.cwd, call.cwd ?? "")];
      const reason = isWanted() ? await objection(ctx, call.command, folders) : undefined;
      if (reason !== undefined) return { block: true, reason };
      shell?.begin(event.toolCallId, call);
    }
    return undefined;
  });
  // Unlike `tool_result`, this also fires for a call that a later extension blocks.
  pi.on("tool_execution_end", (event) => {
    for (const shell of shells.values()) shell.end(event.toolCallId, textOf(event.result), event.isError);
  });
}

/** False once the user has removed the guard, or all of omwatch. A manifest that cannot be read is no such wish. */
function isWanted(): boolean {
  return parts().includes("guard") || (installedVersion() === undefined && existsSync(new URL("install.json", import.meta.url)));
}

function parametersOf(pi: ExtensionAPI, tool: string): string[] {
  const schema = asObject(pi.getAllTools().find((each) => each.name === tool)?.parameters);
  return Object.keys(asObject(schema?.properties) ?? {});
}

function textOf(result: unknown): string {
  const content = asObject(result)?.content;
  return Array.isArray(content) ? content.map((block) => asObject(block)?.text ?? "").join("\n") : "";
}

/** Why the command may not run, if it may not. */
async function objection(ctx: ExtensionContext, command: string, folders: string[]): Promise<string | undefined> {
  const { decision, reason, ask_seconds } = await judge(ctx, command, folders);
  if (decision === "allow") return undefined;
  if (decision === "block") return `omwatch blocked this command. ${reason}`;
  const timeout = 1000 * (typeof ask_seconds === "number" ? ask_seconds : 60);
  const shown = command.length > SHOWN_LENGTH ? `${command.slice(0, SHOWN_LENGTH)}… (and more)` : command;
  if (await confirm(ctx, "Run this command?", `${shown}\n\n${reason}`, timeout, ctx.signal)) return undefined;
  return `omwatch blocked this command, since the user did not approve it. ${reason}`;
}

async function judge(ctx: ExtensionContext, command: string, [cwd, ...other_cwds]: string[]): Promise<JsonObject> {
  // Naming the session is what has the verdict logged.
  const { session_id, session_file } = (isOff(ctx) ? undefined : describeSession(ctx)) ?? {};
  const fields = { command, cwd, other_cwds, project: ctx.cwd, session_id, session_file };
  const reply = await ask(ctx, "judge", fields, { signal: ctx.signal });
  if (reply.ok && DECISIONS.has(reply.decision)) return reply;
  const session = session_id ? [`--session=${session_id}`, `--session-file=${session_file}`] : [];
  const others = other_cwds.map((each) => `--or-cwd=${each}`);
  const args = ["guard", "test", "-", "--json", `--cwd=${cwd}`, ...others, ...session];
  const run = await runOmwatch(args, { cwd: ctx.cwd, timeoutMs: CLI_TIMEOUT_MS, input: command, signal: ctx.signal });
  const verdict = parseObject(run?.out ?? "");
  return verdict && DECISIONS.has(verdict.decision) ? verdict : UNJUDGED;
}
