/**
 * What omwatch knows of each session in this process. There is more than one when an extension runs a subagent.
 *
 * Pi shares a module between sessions in one folder, and loads it afresh for another folder. So module variables
 * neither keep sessions apart nor let them see each other, and this hangs on `globalThis` instead.
 */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";

/** It is `off` for the processes that an off session starts. */
export const PERSISTENCE_VARIABLE = "OMWATCH_PERSISTENCE";

export interface SessionState {
  readonly ctx: ExtensionContext;
  /** Pi does not say who started a session, so this is any that began while a main session was open. */
  readonly isSubagent: boolean;
  /** Undefined until the session has begun. `inherited` is off, because whoever started it was. */
  persistence?: "on" | "off" | "inherited";
  /** Turns it off. Only a subagent of Oh-My-Pi has this, since it can be sent more work long after it began. */
  followOff?: () => void;
}

interface Sessions {
  byManager: WeakMap<object, SessionState>;
  /** Weak, since a subagent is often dropped with no shutdown. */
  known: Set<WeakRef<SessionState>>;
  /** The files of off sessions whose replacement has not begun yet. */
  leftOff: Set<string>;
  /** Whether an off session started this process. */
  launchedOff: boolean;
}

const KEY = Symbol.for("omwatch.sessions.v1");

export const sessions = ((globalThis as { [KEY]?: Sessions })[KEY] ??= {
  byManager: new WeakMap(),
  known: new Set(),
  leftOff: new Set(),
  launchedOff: process.env[PERSISTENCE_VARIABLE] === "off",
});

/** Throws if the session has been replaced, as its context does. */
export function stateOf(ctx: ExtensionContext): SessionState {
  const known = sessions.byManager.get(ctx.sessionManager);
  // A reload keeps the manager, and so does a fork under `--no-session`.
  if (known && isOpen(known)) return known;
  const state = { ctx, isSubagent: openSessions().some((each) => !each.isSubagent) };
  sessions.byManager.set(ctx.sessionManager, state);
  sessions.known.add(new WeakRef(state));
  return state;
}

export function openSessions(): SessionState[] {
  return [...sessions.known].flatMap((reference) => {
    const state = reference.deref();
    if (state && isOpen(state)) return [state];
    sessions.known.delete(reference);
    return [];
  });
}

/** For Oh-My-Pi, whose contexts never throw. The session keeps its state for any hook that still comes. */
export function close(ctx: ExtensionContext): void {
  const state = sessions.byManager.get(ctx.sessionManager);
  for (const reference of sessions.known) if (reference.deref() === state) sessions.known.delete(reference);
}

/** `dispose()` fires no hook. All that it changes for an extension is that the context throws. */
function isOpen({ ctx }: SessionState): boolean {
  try {
    ctx.isIdle();
    return true;
  } catch {
    return false;
  }
}
