/** This session, as the daemon needs to know it. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { absolute } from "./endpoint.ts";

export type Session = {
  session_file: string;
  /** With it, a flush that is read late cannot name a leaf that later appends have outranked. Absent with no file. */
  session_bytes: number | undefined;
  leaf_id: string | null;
  session_id: string;
  cwd: string;
};

/** Undefined under `--no-session`, which has no ledger, and for a replaced session, whose context throws. */
export function describeSession(ctx: ExtensionContext): Session | undefined {
  try {
    const file = ctx.sessionManager.getSessionFile();
    if (!file) return undefined;
    return {
      // A relative `sessionDir` gives a relative path, which Pi opens from its own working directory.
      session_file: resolve(file),
      session_bytes: sizeOf(file),
      leaf_id: ctx.sessionManager.getLeafId(),
      session_id: ctx.sessionManager.getSessionId(),
      cwd: ctx.cwd,
    };
  } catch {
    return undefined;
  }
}

function sizeOf(file: string): number | undefined {
  try {
    return statSync(file).size;
  } catch {
    return undefined;
  }
}

/** What every request about memories and notes needs: whose they are, and where this shell keeps its notes. */
export function describePlace(ctx: ExtensionContext): { project: string; store: string | undefined } {
  const store = process.env.OMWATCH_STORE;
  return { project: ctx.cwd, store: store ? absolute(store) : undefined };
}
