/** Telling the user about trouble: once when a spell of it begins, and not again until it has ended. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Failure } from "./client.ts";

export type Subject = "daemon" | "knowledge";

const MAX_CAUSE_LENGTH = 300;

// Module state outlives a new, resumed or forked session, and so does the trouble.
const told = new Set<Subject>();

export function warnOnce(ctx: ExtensionContext, subject: Subject, text: string): void {
  if (told.has(subject)) return;
  try {
    if (ctx.hasUI) ctx.ui.notify(`omwatch: ${text}`, "warning");
    else console.error(`omwatch: ${text}`);
    told.add(subject);
  } catch {
    // The context of a replaced session throws, and in the background that would end Pi.
    // The next request finds the same trouble and has a live context to tell it in.
  }
}

export function recovered(subject: Subject): void {
  told.delete(subject);
}

export function warnOfFailure(ctx: ExtensionContext, { error }: Failure): void {
  if (error.code === "aborted") return;
  const cause = error.message.slice(0, MAX_CAUSE_LENGTH).replace(/\p{Cc}+/gu, " ").replace(/[.\s]+$/, "");
  const fix = error.code === "absent" ? "Start it with `omwatch run`." : "`omwatch status` says more.";
  warnOnce(ctx, "daemon", `${cause}. Memory lookups may miss recent records. ${fix}`);
}
