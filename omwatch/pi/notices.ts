/** Notices for the user. Each kind of trouble is reported once, and not again until it has cleared. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Failure } from "./client.ts";
import { forHost } from "./host.ts";
import { runnable } from "./installation.ts";
import { missingPython } from "./runnable.ts";
import { stateOf } from "./session-state.ts";

/** `version` and `bridge` are never cleared here: their fix includes a reload, which resets this module. */
export type Subject = "bridge" | "daemon" | "knowledge" | "relay" | "version";

export const REINSTALL = "Run `omwatch install`, then /reload.";

const MAX_CAUSE_LENGTH = 300;
const FIXES = new Map([
  ["absent", "Start it with `omwatch start`."],
  ["starting", "Try again in a moment; if it does not come up, run `omwatch start`."],
  ["bad_version", REINSTALL],
]);

// The trouble is the daemon's and not a session's, so it is not told again in a new, resumed or forked one.
const told = new Set<Subject>();

/** False if the session has been replaced. Its context throws, and in the background that would end Pi. */
export function show(ctx: ExtensionContext, text: string, level: "info" | "warning" = "info"): boolean {
  try {
    if (ctx.hasUI) ctx.ui.notify(text, level);
    // A subagent's standard error is its parent's screen.
    else if (isMain(ctx)) console.error(text);
    return true;
  } catch {
    return false;
  }
}

export function say(ctx: ExtensionContext, text: string, level: "info" | "warning" = "info"): boolean {
  return show(ctx, `omwatch: ${forHost(runnable(text))}`, level);
}

export function warnOnce(ctx: ExtensionContext, subject: Subject, text: string): void {
  // If it cannot be said now, the next request finds the same trouble and has a live context to tell it in.
  if (!told.has(subject) && isMain(ctx) && say(ctx, text, "warning")) told.add(subject);
}

/** A subagent must not use up the one notice, nor repeat it. */
export function isMain(ctx: ExtensionContext): boolean {
  try {
    return !stateOf(ctx).isSubagent;
  } catch {
    return false;
  }
}

export function recovered(subject: Subject): void {
  told.delete(subject);
}

/** For a hook, which the user did not ask to run. */
export function warnOfFailure(ctx: ExtensionContext, failure: Failure, subject: Subject = "daemon"): void {
  const { code } = failure.error;
  if (code === "aborted" || code === "starting" || code === "set_up") return;
  if (code === "bad_version") {
    warnOnce(ctx, "version", `the extension and the daemon are of different versions. ${REINSTALL}`);
  } else {
    const text = `${cause(failure)}. Memory lookups may miss recent records. ${fix(failure)}`;
    warnOnce(ctx, code === "absent" ? "daemon" : subject, text);
  }
}

/** For a command, which gets an answer every time. */
export function reportFailure(ctx: ExtensionContext, failure: Failure): void {
  say(ctx, `${cause(failure)}. ${fix(failure)}`.trim(), "warning");
}

function cause({ error }: Failure): string {
  return error.message.slice(0, MAX_CAUSE_LENGTH).replace(/\p{Cc}+/gu, " ").replace(/[.\s]+$/, "");
}

function fix({ error }: Failure): string {
  if (error.code === "set_up") return "";
  return missingPython() ?? FIXES.get(error.code) ?? "`omwatch status` says more.";
}
