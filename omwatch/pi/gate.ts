/** The permission gate. Unlike every other hook it fails closed: what cannot be judged is asked about. */
import { resolve } from "node:path";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { confirm } from "./consent.ts";
import { ask } from "./daemon.ts";
import { runOmwatch } from "./installation.ts";
import { type JsonObject, parseObject } from "./json.ts";
import { isOff } from "./off-switch.ts";
import { describeSession } from "./session.ts";
import { shellArguments } from "./tool-calls.ts";

const CLI_TIMEOUT_MS = 10_000;
const SHOWN_LENGTH = 2000;
const DECISIONS: ReadonlySet<unknown> = new Set(["allow", "ask", "block"]);
const UNJUDGED: JsonObject = { decision: "ask", reason: "Neither the daemon nor the command line could judge it." };

export function registerGate(pi: ExtensionAPI): void {
  pi.on("tool_call", async (event, ctx) => {
    const { command, cwd } = shellArguments(event.toolName, event.input) ?? {};
    if (typeof command !== "string") return undefined;
    const { decision, reason, ask_seconds } = await judge(ctx, command, resolve(ctx.cwd, typeof cwd === "string" ? cwd : ""));
    if (decision === "allow") return undefined;
    if (decision === "block") return { block: true, reason: `omwatch blocked this command. ${reason}` };
    const timeout = 1000 * (typeof ask_seconds === "number" ? ask_seconds : 60);
    const shown = command.length > SHOWN_LENGTH ? `${command.slice(0, SHOWN_LENGTH)}… (and more)` : command;
    if (await confirm(ctx, "Run this command?", `${shown}\n\n${reason}`, timeout, ctx.signal)) return undefined;
    return { block: true, reason: `omwatch blocked this command, since the user did not approve it. ${reason}` };
  });
}

async function judge(ctx: ExtensionContext, command: string, cwd: string): Promise<JsonObject> {
  // Naming the session is what has the verdict logged.
  const { session_id, session_file } = (isOff(ctx) ? undefined : describeSession(ctx)) ?? {};
  const reply = await ask(ctx, "judge", { command, cwd, project: ctx.cwd, session_id, session_file }, { signal: ctx.signal });
  if (reply.ok && DECISIONS.has(reply.decision)) return reply;
  const session = session_id ? [`--session=${session_id}`, `--session-file=${session_file}`] : [];
  const args = ["guard", "test", "-", "--json", `--cwd=${cwd}`, ...session];
  const run = await runOmwatch(args, { cwd: ctx.cwd, timeoutMs: CLI_TIMEOUT_MS, input: command, signal: ctx.signal });
  const verdict = parseObject(run?.out ?? "");
  return verdict && DECISIONS.has(verdict.decision) ? verdict : UNJUDGED;
}
