/** Where the daemon listens. Nothing is cached: it may start, stop or move while Pi runs. */
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { type JsonObject, readObject } from "./json.ts";

/** It names Pi's directory where PI_CODING_AGENT_DIR is Oh-My-Pi's. */
export const AGENT_VARIABLE = "OMWATCH_AGENT_DIR";
export const USUAL_AGENT_DIRECTORY = "~/.pi/agent";

/** The one whose archive is used. Pi applies `--agent-dir` by setting its variable, so the flag is covered too. */
export function agentDirectory(): string {
  return absolute(process.env[AGENT_VARIABLE] || process.env.PI_CODING_AGENT_DIR || USUAL_AGENT_DIRECTORY);
}

export function absolute(path: string): string {
  return resolve(path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : path);
}

export function stateDirectory(): string {
  return join(agentDirectory(), "observational-memory");
}

export function findSocket(): string | undefined {
  const socket = readEndpoint()?.socket;
  return typeof socket === "string" && isAbsolute(socket) ? socket : undefined;
}

export function daemonVersion(): string | undefined {
  const version = readEndpoint()?.version;
  return typeof version === "string" ? version : undefined;
}

/** Synchronous, so that requests reach the daemon in the order in which they were made. */
function readEndpoint(): JsonObject | undefined {
  return readObject(join(stateDirectory(), "omwatch.json"));
}
