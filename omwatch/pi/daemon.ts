/** A request, and what every one does about a daemon that is missing or of another version. Never rejects. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { autostart } from "./autostart.ts";
import { type Failure, type Reply, request, type RequestOptions } from "./client.ts";
import { daemonVersion } from "./endpoint.ts";
import { installedVersion } from "./installation.ts";
import type { JsonObject } from "./json.ts";
import { REINSTALL, warnOnce } from "./notices.ts";
import { missingPackage, missingPython } from "./runnable.ts";
import { setUpTrouble } from "./set-up.ts";

export interface AskOptions extends RequestOptions {
  /** Without a service, a session's start is how the daemon ordinarily comes up, so its absence is no trouble. */
  atSessionStart?: boolean;
}

const STARTING: Failure = { ok: false, error: { code: "starting", message: "the daemon is starting" } };

let startingWithSession = false;

/** As `request`, with two more codes for an absence: `starting` if a session's start is mending it, and `set_up`. */
export async function ask(
  ctx: ExtensionContext,
  op: string,
  fields: JsonObject,
  options: AskOptions = {},
): Promise<Reply> {
  const reply = await request(op, fields, options);
  if (reply.ok) compareVersions(ctx);
  if (reply.ok || reply.error.code !== "absent") return reply;
  return setUpTrouble() ?? (mend(ctx, options.atSessionStart ?? false) ? STARTING : reply);
}

function mend(ctx: ExtensionContext, atSessionStart: boolean): boolean {
  const attempt = autostart((started) => {
    startingWithSession = false;
    if (!started) void explainFailedStart(ctx);
  });
  if (atSessionStart && attempt === "launched") startingWithSession = true;
  return startingWithSession || (atSessionStart && attempt === "throttled");
}

async function explainFailedStart(ctx: ExtensionContext): Promise<void> {
  const lost = await missingPackage();
  const advice = lost ?? missingPython() ?? "`omwatch start` says why.";
  // A notice given before this was known advised `omwatch start`, and must not keep this one from being told.
  warnOnce(ctx, lost ? "version" : "daemon", `the daemon could not be started. ${advice}`);
}

/** Restarting is left to the user: two installations that each restarted the other's daemon would never stop. */
function compareVersions(ctx: ExtensionContext): void {
  const [ours, theirs] = [installedVersion(), daemonVersion()];
  if (ours && theirs && ours !== theirs && !setUpTrouble()) {
    warnOnce(ctx, "version", `the extension is version ${ours} and the daemon is ${theirs}. ${REINSTALL}`);
  }
}
