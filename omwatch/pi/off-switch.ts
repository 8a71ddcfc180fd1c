/**
 * Turning persistence off and on. The switch is an entry in the ledger, so it needs no daemon.
 *
 * The nearest switch among an entry's ancestors governs it. So wherever Pi's leaf lands, the branch
 * must be brought to agree with the state here before anything else is written on it.
 */
import type { ExtensionAPI, ExtensionContext, SessionBeforeTreeEvent, SessionEntry } from "@earendil-works/pi-coding-agent";
import { asObject } from "./json.ts";
import { say } from "./notices.ts";

const SWITCH = "omwatch.persistence";

// Module state outlives a fork, which has to keep it.
let off = false;

export function isOff(_ctx: ExtensionContext): boolean {
  return off;
}

/** False, with a warning, if the switch could not be written. */
export function turn(pi: ExtensionAPI, ctx: ExtensionContext, position: "off" | "on"): boolean {
  const wanted = position === "off";
  try {
    if (endsOff(ctx.sessionManager.getBranch()) !== wanted) pi.appendEntry(SWITCH, { enabled: !wanted });
  } catch (error) {
    say(ctx, `persistence could not be turned ${position} on this branch: ${(error as Error).message}`, "warning");
    return false;
  }
  off = wanted;
  return true;
}

export function registerOffSwitch(pi: ExtensionAPI): void {
  let summaryWasCut = false;

  pi.on("session_start", (event, ctx) => {
    if (event.reason === "fork") {
      turn(pi, ctx, off ? "off" : "on");
      return;
    }
    // A reload has lost the state by now, so there only the branch can tell.
    const wasOff = off || endsOff(ctx.sessionManager.getBranch());
    // A warning, because Pi writes its own line about the reload or the resume over a plain notice.
    if (turn(pi, ctx, "on") && wasOff) {
      say(ctx, "persistence is on again. `/om:leanctx-sync off` turns it off.", "warning");
    }
  });
  pi.on("session_before_tree", (event, ctx) => {
    summaryWasCut = keepOffSpansOutOfSummary(event, ctx);
  });
  pi.on("session_tree", (_event, ctx) => {
    turn(pi, ctx, off ? "off" : "on");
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
