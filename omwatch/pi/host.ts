/** Which agent has loaded these files: Pi, or Oh-My-Pi. */
import { existsSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { absolute, AGENT_VARIABLE, agentDirectory, USUAL_AGENT_DIRECTORY } from "./endpoint.ts";
import { readObject } from "./json.ts";

/** Oh-My-Pi keeps its own settings in YAML, and its credentials in a database. */
const SIGNS_OF_PI = ["settings.json", "auth.json", "observational-memory"];

let hostIsOmp = false;

export function isOmp(): boolean {
  return hostIsOmp;
}

/** An entry point calls this first, since in Oh-My-Pi it settles what `agentDirectory` gives. */
export function recogniseHost(pi: ExtensionAPI): void {
  // The runtime does not tell: Pi has a build for Bun too.
  hostIsOmp = "pi" in pi && "typebox" in pi;
  if (!hostIsOmp || process.env[AGENT_VARIABLE]) return;
  const shared = piDirectory();
  if (shared !== agentDirectory()) process.env[AGENT_VARIABLE] = shared;
}

/** Oh-My-Pi has no `/reload`. */
export function forHost(advice: string): string {
  return hostIsOmp ? advice.replace(/(?<= )\/reload\b/g, "/restart") : advice;
}

/** The host's own agent directory, whose extensions it loads. */
export function hostDirectory(): string {
  return absolute(process.env.PI_CODING_AGENT_DIR || (hostIsOmp ? join(ompRoot(), "agent") : USUAL_AGENT_DIRECTORY));
}

/** Oh-My-Pi obeys PI_CODING_AGENT_DIR too, and sets it for a profile. So that may name Pi's directory, or its own. */
function piDirectory(): string {
  const own = hostDirectory();
  const installed = readObject(join(own, "extensions", "omwatch", "install.json"));
  if (installed) return typeof installed.serves === "string" ? installed.serves : own;
  const isShared = !`${dirname(own)}${sep}`.startsWith(`${ompRoot()}${sep}`) && SIGNS_OF_PI.some((name) => existsSync(join(own, name)));
  return isShared ? own : absolute(USUAL_AGENT_DIRECTORY);
}

function ompRoot(): string {
  return absolute(`~/${process.env.PI_CONFIG_DIR || ".omp"}`);
}
