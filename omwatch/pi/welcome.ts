/** The one notice after the package's first set-up. It opens no dialog, since the user may be typing. */
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "./client.ts";
import { privateFolder } from "./installation.ts";
import { asObject, readObject } from "./json.ts";
import { plural } from "./menu-text.ts";

const PATIENCE_MS = 60_000;
const PAUSE_MS = 500;

/** Undefined if some Pi has given it already, or the daemon does not answer. */
export async function takeWelcome(): Promise<string | undefined> {
  const file = join(privateFolder(), "welcome.json");
  const offers = readObject(file);
  if (offers === undefined) return undefined;
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline && !(await isCaughtUp())) await sleep(PAUSE_MS, undefined, { ref: false });
  const status = await request("status", {}, { timeoutMs: PATIENCE_MS });
  if (!status.ok || readObject(file) === undefined) return undefined;
  rmSync(file, { force: true });
  const read = plural(Number(asObject(status.archive)?.sessions ?? 0), "session");
  const rows = Object.entries(offers).map(([part, text]) => `- ${part}: ${text}`);
  return [
    `ready. It has read ${read}${asObject(status.ledgers)?.bytes_behind ? " so far" : ""}.`,
    ...(rows.length > 0 ? ["These are off until you turn them on in `/omwatch setup`:", ...rows] : []),
  ].join("\n");
}

async function isCaughtUp(): Promise<boolean> {
  const reply = await request("progress", {});
  return reply.ok && reply.bytes_behind === 0;
}
