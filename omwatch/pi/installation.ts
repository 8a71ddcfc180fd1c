/**
 * The omwatch that installed these files, as its manifest describes it. A copy loaded with `pi -e` has no manifest.
 * The package has none of its own, and goes by the one in the agent directory.
 *
 * Nothing is cached: an upgrade or an uninstall must reach a Pi that is already running.
 */
import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { agentDirectory } from "./endpoint.ts";
import { asStrings, type JsonObject, readObject } from "./json.ts";

const DEFAULT_PARTS = ["tools"];

export interface Run {
  cwd: string;
  timeoutMs: number;
  input?: string;
  env?: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

let isPackage = false;

export function actAsPackage(): void {
  isPackage = true;
}

/** Where `omwatch install` puts the extension, and any installation its manifest. */
function installedFolder(): string {
  return join(agentDirectory(), "extensions", "omwatch");
}

export function privateFolder(): string {
  return join(agentDirectory(), "omwatch");
}

/** Whether it is the package that installs omwatch here, into a private environment. */
export function isPrivate(): boolean {
  return isPackage && !asStrings(readManifest()?.files)?.length;
}

/** With each quoted `omwatch` command spelt so that it works when it is typed. */
export function runnable(advice: string): string {
  if (!isPrivate()) return advice;
  const [, home = "", path = ""] = /^(~\/)?(.*)$/s.exec(shorten(join(privateFolder(), "omwatch"))) ?? [];
  const typed = home + (/^[\w@%+=:,./-]+$/.test(path) ? path : `'${path.replaceAll("'", `'"'"'`)}'`);
  return advice.replaceAll("`omwatch ", () => `\`${typed} `);
}

export function shorten(path: string): string {
  return path.startsWith(`${homedir()}/`) ? `~${path.slice(homedir().length)}` : path;
}

export function installedVersion(): string | undefined {
  const version = readManifest()?.version;
  return typeof version === "string" ? version : undefined;
}

export function isOlder(version: string, other: string): boolean {
  return version.localeCompare(other, "en", { numeric: true }) < 0;
}

/** The program and the arguments that run this installation's `omwatch`; empty if there is none. */
export function omwatchCommand(): string[] {
  return asStrings(readManifest()?.command) ?? [];
}

export function parts(): readonly string[] {
  return asStrings(readManifest()?.parts) ?? DEFAULT_PARTS;
}

/** What it printed, whatever its exit code, or undefined if it could not run to its end. Never rejects. */
export function runOmwatch(args: string[], run: Run): Promise<{ out: string; err: string } | undefined> {
  const [program, ...leading] = omwatchCommand();
  if (program === undefined) return Promise.resolve(undefined);
  const options = { cwd: run.cwd, env: run.env, timeout: run.timeoutMs, signal: run.signal, killSignal: "SIGKILL" as const };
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

function readManifest(): JsonObject | undefined {
  return readObject(isPackage ? join(installedFolder(), "install.json") : new URL("install.json", import.meta.url));
}
