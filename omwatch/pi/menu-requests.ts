/** Asking the daemon and the command line on behalf of the user, who may see what is private. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { OTHER_AGENTS } from "./agents.ts";
import { defaultTimeout, type Failure, type Reply } from "./client.ts";
import { ask } from "./daemon.ts";
import { agentDirectory } from "./endpoint.ts";
import { omwatchCommand, runOmwatch } from "./installation.ts";
import { asObject, type JsonObject, parseObject } from "./json.ts";
import { whileShowing } from "./menu-dialogs.ts";
import { inert } from "./menu-text.ts";
import { REINSTALL, reportFailure, say } from "./notices.ts";
import { missingPython } from "./runnable.ts";
import { PERSISTENCE_VARIABLE, stateOf } from "./session-state.ts";
import { describePlace } from "./session.ts";
import { setUpTrouble } from "./set-up.ts";
import { flush } from "./sync.ts";
import { OUTAGES } from "./tools.ts";

/** Longer than a hook's, since the user is waiting for this and for nothing else. */
const PATIENCE_MS = 15_000;
const MAX_ERROR_LENGTH = 600;
/** An agent's shell has one of these, and a Pi that the user started has none. */
const AGENT_SHELLS = ["PI_SESSION_ID", ...Object.values(OTHER_AGENTS).flatMap((agent) => agent.shellVariables)];
const AGENT_SHELLS_UNLESS_TYPED = ["CLAUDECODE", "OMPCODE"];
/** These describe Pi's own process, and must reach neither the user's command nor a daemon that it starts. */
const SET_BY_PI = ["PI_CODING_AGENT", PERSISTENCE_VARIABLE, ...AGENT_SHELLS_UNLESS_TYPED];

/** False if an agent started this Pi, as with `pi -p "/omwatch search ..."`, and so reads what it prints. */
function isOwner(ctx: ExtensionContext): boolean {
  const names = [...AGENT_SHELLS, ...(process.stdout.isTTY ? [] : AGENT_SHELLS_UNLESS_TYPED)];
  return !stateOf(ctx).isSubagent && names.every((name) => ["", "0", "false"].includes(process.env[name] ?? ""));
}

/** The answer, of the shape that docs/reference/socket.md gives it. Undefined once the user has been told of a failure. */
export async function query<T>(ctx: ExtensionContext, op: string, fields: JsonObject, timeoutMs?: number): Promise<T | undefined> {
  const reply = await send(ctx, op, fields, timeoutMs);
  if (reply.ok) return reply as T;
  explain(ctx, reply);
  return undefined;
}

export function send(ctx: ExtensionContext, op: string, fields: JsonObject, timeoutMs = PATIENCE_MS): Promise<Reply> {
  const all = { ...describePlace(ctx), ...fields, in_pi: !isOwner(ctx) };
  return whileShowing(ctx, "working", () => ask(ctx, op, all, { timeoutMs: Math.max(timeoutMs, defaultTimeout()) }));
}

/** A refusal comes with the daemon's own advice. */
export function explain(ctx: ExtensionContext, failure: Failure): void {
  if (OUTAGES.has(failure.error.code)) reportFailure(ctx, failure);
  else say(ctx, inert(failure.error.message), "warning");
}

/** So that what was just said counts. If this fails, the request that follows says why. */
export async function catchUp(ctx: ExtensionContext): Promise<void> {
  await flush(ctx, "recall");
}

/** What `omwatch ... --json` printed. Undefined once the user has been told of a failure. */
export async function run<T>(ctx: ExtensionContext, doing: string, args: string[], timeoutMs: number): Promise<T | undefined> {
  const env = {
    ...process.env,
    ...(isOwner(ctx) && Object.fromEntries(SET_BY_PI.map((name) => [name, undefined]))),
    // A relative one is relative to where Pi was started, which need not be this session's folder.
    ...(process.env.PI_CODING_AGENT_DIR && { PI_CODING_AGENT_DIR: agentDirectory() }),
  };
  const done = await whileShowing(ctx, doing, () => runOmwatch([...args, "--json"], { cwd: ctx.cwd, timeoutMs, env }));
  const printed = parseObject(done?.out ?? "");
  if (printed && printed.ok !== false) return printed as T;
  const said = asObject(printed?.error)?.message ?? done?.err.trim().slice(-MAX_ERROR_LENGTH);
  say(ctx, inert(said ? String(said) : whyNotRun(args)), "warning");
  return undefined;
}

function whyNotRun([command]: string[]): string {
  const trouble = setUpTrouble()?.error.message ?? missingPython();
  if (trouble) return trouble;
  if (omwatchCommand().length === 0) return `this copy of the extension was not installed, so it has no command to run. ${REINSTALL}`;
  return `the command could not run, or took too long. Try \`omwatch ${command}\` in a terminal.`;
}
