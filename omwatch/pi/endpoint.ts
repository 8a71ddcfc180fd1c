/** Where the daemon listens. Nothing is cached: it may start, stop or move while Pi runs. */
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";
import { parseObject } from "./json.ts";

/** Pi applies `--agent-dir` by setting this variable, so the flag is covered too. */
export function agentDirectory(): string {
  const named = process.env.PI_CODING_AGENT_DIR || "~/.pi/agent";
  return named === "~" || named.startsWith("~/") ? join(homedir(), named.slice(1)) : named;
}

export function findSocket(): string | undefined {
  try {
    // Synchronous, so that requests reach the daemon in the order in which they were made.
    const text = readFileSync(join(agentDirectory(), "observational-memory", "omwatch.json"), "utf8");
    const socket = parseObject(text)?.socket;
    return typeof socket === "string" && isAbsolute(socket) ? socket : undefined;
  } catch {
    return undefined;
  }
}
