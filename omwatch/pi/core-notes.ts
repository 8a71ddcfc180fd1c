/** The last block of core notes, kept on disk so that a new Pi has it too when the daemon is away. */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stateDirectory } from "./endpoint.ts";

// omwatch deletes the files when notes change. This Pi keeps its own copy, and so its prompt cache.
const seen = new Map<string, string>();

export function rememberBlock(cwd: string, block: string): void {
  seen.set(cwd, block);
  if (block === stored(cwd)) return;
  try {
    const [file, draft] = [fileFor(cwd), `${fileFor(cwd)}.${process.pid}`];
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, block, { mode: 0o600 });
    renameSync(draft, file);
  } catch {
    // The copy in memory still serves this Pi.
  }
}

export function lastBlock(cwd: string): string {
  return seen.get(cwd) ?? stored(cwd);
}

function stored(cwd: string): string {
  try {
    return readFileSync(fileFor(cwd), "utf8");
  } catch {
    return "";
  }
}

function fileFor(cwd: string): string {
  return join(stateDirectory(), "last-blocks", createHash("sha256").update(cwd).digest("hex").slice(0, 24));
}
