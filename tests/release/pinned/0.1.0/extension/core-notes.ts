/**
 * The last block of core notes, for when the daemon is away.
 *
 * It is a file, so that a new Pi has it too, and so that omwatch can withdraw it when a core note is closed or hidden.
 */
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stateDirectory } from "./endpoint.ts";

export function rememberBlock(cwd: string, block: string): void {
  if (block === lastBlock(cwd)) return;
  try {
    const [file, draft] = [fileFor(cwd), `${fileFor(cwd)}.${process.pid}`];
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, block, { mode: 0o600 });
    renameSync(draft, file);
  } catch {
    // A disk that cannot be written shows in `omwatch status`, and must not fail the run.
  }
}

export function lastBlock(cwd: string): string {
  try {
    return readFileSync(fileFor(cwd), "utf8");
  } catch {
    return "";
  }
}

function fileFor(cwd: string): string {
  return join(stateDirectory(), "last-blocks", createHash("sha256").update(cwd).digest("hex").slice(0, 24));
}
