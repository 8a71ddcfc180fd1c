/** Starting a daemon that is missing. Nothing here waits or throws. */
import { spawn } from "node:child_process";
import { existsSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { agentDirectory, stateDirectory } from "./endpoint.ts";
import { omwatchCommand } from "./installation.ts";
import { PERSISTENCE_VARIABLE } from "./session-state.ts";

const INTERVAL_MS = 30_000;

/** `throttled`: some Pi has just tried. `declined`: not installed, stopped on purpose, or impossible. */
export type Attempt = "launched" | "throttled" | "declined";

/** Only a launched attempt calls `onEnd`. */
export function autostart(onEnd: (started: boolean) => void): Attempt {
  try {
    const [program, ...args] = omwatchCommand();
    if (!program || existsSync(join(stateDirectory(), "omwatch.stopped"))) return "declined";
    if (!takeTurn()) return "throttled";
    spawn(program, [...args, "start", "--auto"], {
      cwd: "/",
      env: { ...process.env, PI_CODING_AGENT_DIR: agentDirectory(), [PERSISTENCE_VARIABLE]: undefined },
      detached: true,
      stdio: "ignore",
    })
      .on("error", () => onEnd(false))
      .on("exit", (code) => onEnd(code === 0))
      .unref();
    return "launched";
  } catch {
    return "declined";
  }
}

/** Two that find the stamp expired in the same instant may both get a turn; the daemon's lock settles that. */
function takeTurn(): boolean {
  const stamp = join(stateDirectory(), "omwatch.autostart");
  const last = statSync(stamp, { throwIfNoEntry: false });
  // A clock that was set back must not hold off every start until it has caught up.
  if (last && Math.abs(Date.now() - last.mtimeMs) < INTERVAL_MS) return false;
  if (last) rmSync(stamp, { force: true });
  mkdirSync(stateDirectory(), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(stamp, "", { flag: "wx", mode: 0o600 });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
