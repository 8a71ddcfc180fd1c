/** Running this installation's `omwatch` under a deadline. Never rejects. */
import { execFile } from "node:child_process";
import { omwatchCommand } from "./manifest.ts";

export interface Run {
  cwd: string;
  timeoutMs: number;
  input?: string;
  signal?: AbortSignal;
}

/** What it printed, whatever its exit code, or undefined if it could not run to its end. */
export function runOmwatch(args: string[], run: Run): Promise<{ out: string; err: string } | undefined> {
  const [program, ...leading] = omwatchCommand();
  if (program === undefined) return Promise.resolve(undefined);
  const options = { cwd: run.cwd, timeout: run.timeoutMs, signal: run.signal, killSignal: "SIGKILL" as const };
  return new Promise((resolve) => {
    try {
      const child = execFile(program, [...leading, ...args], options, (error, out, err) => {
        resolve(error && typeof error.code !== "number" ? undefined : { out, err });
      });
      child.stdin?.on("error", () => {}).end(run.input ?? "");
    } catch {
      resolve(undefined);
    }
  });
}
