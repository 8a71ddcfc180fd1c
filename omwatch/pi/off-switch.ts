/**
 * Turning persistence off and on. The switch is an entry in the ledger, so it needs no daemon.
 *
 * The nearest switch among an entry's ancestors governs it. So wherever Pi's leaf lands, the branch
 * must be brought to agree with the state here before anything else is written on it.
 */
import type {
  ExtensionAPI,
  ExtensionContext,
  SessionBeforeTreeEvent,
  SessionEntry,
  SessionStartEvent,
} from "@earendil-works/pi-coding-agent";
import { turnBridgeOff } from "./bridge.ts";
import { isOmp } from "./host.ts";
import { asObject } from "./json.ts";
import { say } from "./notices.ts";
import { close, openSessions, PERSISTENCE_VARIABLE, sessions, type SessionState, stateOf } from "./session-state.ts";

const SWITCH = "omwatch.persistence";
const ON_AGAIN = "persistence is on again. `/omwatch off` turns it off.";

/** True also of a session that has been replaced, for which nothing should be kept. */
export function isOff(ctx: ExtensionContext): boolean {
  try {
    return (stateOf(ctx).persistence ?? "on") !== "on";
  } catch {
    return true;
  }
}

/** False, with a warning, if the switch could not be written. */
export function turn(pi: ExtensionAPI, ctx: ExtensionContext, position: "off" | "on"): boolean {
  if (!writeSwitch(pi, ctx, position === "off")) return false;
  setPersistence(pi, stateOf(ctx), position);
  if (position === "off" && !stateOf(ctx).isSubagent) for (const each of openSessions()) each.followOff?.();
  return true;
}

function writeSwitch(pi: ExtensionAPI, ctx: ExtensionContext, off: boolean): boolean {
  try {
    if (endsOff(ctx.sessionManager.getBranch()) !== off) pi.appendEntry(SWITCH, { enabled: !off });
    return true;
  } catch (error) {
    say(ctx, `persistence could not be turned ${off ? "off" : "on"} on this branch: ${(error as Error).message}`, "warning");
    return false;
  }
}

function setPersistence(pi: ExtensionAPI, state: SessionState, persistence: "on" | "off" | "inherited"): void {
  state.persistence = persistence;
  if (!state.isSubagent) {
    // For the agent's commands, and for a subagent that runs as a Pi of its own.
    if (persistence !== "on") process.env[PERSISTENCE_VARIABLE] = "off";
    else if (PERSISTENCE_VARIABLE in process.env) process.env[PERSISTENCE_VARIABLE] = "on";
  }
  if (persistence !== "on") turnBridgeOff(pi);
}

/** Whether a session that begins now may have been started by one that is off. A finished subagent starts none. */
function anOffSessionMayBeStarting(): boolean {
  return openSessions().some(({ persistence, ctx }) => persistence === "off" || (persistence === "inherited" && !ctx.isIdle()));
}

function begin(pi: ExtensionAPI, ctx: ExtensionContext, event: Partial<SessionStartEvent>, createdOff: boolean): void {
  const state = stateOf(ctx);
  // A host may bind its extensions more than once.
  if (state.persistence !== undefined) return;
  const { reason = "startup", previousSessionFile = "" } = event;
  const replacesOff = reason !== "startup" && reason !== "reload" && sessions.leftOff.delete(previousSessionFile);
  const inherits =
    ((state.isSubagent || reason === "startup") && (createdOff || anOffSessionMayBeStarting())) ||
    (!state.isSubagent && reason === "startup" && sessions.launchedOff) ||
    // Oh-My-Pi puts an idle subagent away, and later opens it again from its file.
    (state.isSubagent && isOmp() && endsOff(ctx.sessionManager.getBranch()));
  const persistence = inherits ? "inherited" : replacesOff && reason === "fork" ? "off" : "on";
  // A reload or a new process has only the branch to go by.
  const wasOff = reason !== "fork" && (replacesOff || endsOff(ctx.sessionManager.getBranch()));
  const written = writeSwitch(pi, ctx, persistence !== "on");
  setPersistence(pi, state, persistence === "inherited" && !state.isSubagent ? "off" : persistence);
  if (state.isSubagent && isOmp()) state.followOff = () => followOff(pi, state);
  if (!written || state.isSubagent) return;
  // Warnings, because Pi writes its own line about the reload or the resume over a plain notice.
  if (inherits && ctx.hasUI) {
    say(ctx, "persistence is off, as it is in the session that started this one. `/omwatch on` turns it on.", "warning");
  } else if (!inherits && wasOff) {
    say(ctx, ON_AGAIN, "warning");
  }
}

function followOff(pi: ExtensionAPI, state: SessionState): void {
  state.persistence = "inherited";
  writeSwitch(pi, state.ctx, true);
}

/** Oh-My-Pi changes sessions in place, also by itself to carry out a plan. So there the state outlasts the session. */
function carryOver(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const [off, wasOff] = [isOff(ctx), endsOff(ctx.sessionManager.getBranch())];
  if (!writeSwitch(pi, ctx, off)) return;
  if (off) say(ctx, "persistence is still off. `/omwatch on` turns it on.", "warning");
  else if (wasOff) say(ctx, ON_AGAIN, "warning");
}

function registerOmpHooks(pi: ExtensionAPI): void {
  pi.on("session_start", ({ reason }, ctx) => {
    if (reason !== undefined) carryOver(pi, ctx);
  });
  // A retry, and the `rewind` tool, move the leaf with no hook, maybe to above the switch.
  pi.on("turn_start", (_event, ctx) => {
    if (isOff(ctx) || PERSISTENCE_VARIABLE in process.env) writeSwitch(pi, ctx, isOff(ctx));
  });
  pi.on("session_shutdown", (_event, ctx) => close(ctx));
}

export function registerOffSwitch(pi: ExtensionAPI): void {
  // By the first prompt of a subagent that waited in a queue, the session that made it may be on again.
  const createdOff = anOffSessionMayBeStarting();
  let summaryWasCut = false;

  pi.on("session_start", (event, ctx) => begin(pi, ctx, event, createdOff));
  // `createAgentSession` fires no `session_start` unless its caller binds the extensions, and a run that a
  // custom message triggers has only the second of these.
  pi.on("before_agent_start", (_event, ctx) => begin(pi, ctx, {}, createdOff));
  pi.on("agent_start", (_event, ctx) => begin(pi, ctx, {}, createdOff));
  pi.on("session_shutdown", ({ reason }, ctx) => {
    const isReplaced = reason === "new" || reason === "resume" || reason === "fork";
    if (isReplaced && isOff(ctx)) sessions.leftOff.add(ctx.sessionManager.getSessionFile() ?? "");
  });
  if (isOmp()) registerOmpHooks(pi);
  pi.on("session_before_tree", (event, ctx) => {
    summaryWasCut = keepOffSpansOutOfSummary(event, ctx);
  });
  pi.on("session_tree", (_event, ctx) => {
    writeSwitch(pi, ctx, isOff(ctx));
    if (!summaryWasCut) return;
    // Pi clears the chat once this hook has returned.
    setTimeout(() => say(ctx, "what was said while persistence was off is left out of the branch summary.", "warning"));
  });
}

/**
 * Pi hangs the summary directly under the target, before any hook can put a switch there. Under a target
 * that is on, a later record could cite it and so archive it. True if anything had to be left out.
 */
function keepOffSpansOutOfSummary({ preparation }: SessionBeforeTreeEvent, ctx: ExtensionContext): boolean {
  if (!preparation.userWantsSummary || endsOff(ctx.sessionManager.getBranch(preparation.targetId))) return false;
  const withheld = withheldIds(ctx.sessionManager.getBranch());
  const entries = preparation.entriesToSummarize;
  const kept = entries.filter((entry) => !withheld.has(entry.id));
  if (kept.length === entries.length) return false;
  // Pi goes on to summarise this very array, and writes no summary if it is empty.
  entries.length = 0;
  for (const entry of kept) entries.push(entry);
  return true;
}

function withheldIds(branch: SessionEntry[]): Set<string> {
  const ids = new Set<string>();
  let enabled = true;
  for (const entry of branch) {
    enabled = positionOf(entry) ?? enabled;
    // A compaction retells all that came before it.
    if (!enabled || (entry.type === "compaction" && ids.size > 0)) ids.add(entry.id);
  }
  return ids;
}

function endsOff(branch: SessionEntry[]): boolean {
  return branch.map(positionOf).findLast((enabled) => enabled !== undefined) === false;
}

function positionOf(entry: SessionEntry): boolean | undefined {
  const enabled = entry.type === "custom" && entry.customType === SWITCH ? asObject(entry.data)?.enabled : undefined;
  return typeof enabled === "boolean" ? enabled : undefined;
}
