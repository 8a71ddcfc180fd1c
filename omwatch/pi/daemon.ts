/** A request, and what every one does about a daemon that is missing or of another version. Never rejects. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { autostart } from "./autostart.ts";
import { failure, type Reply, request, type RequestOptions } from "./client.ts";
import { daemonVersion } from "./endpoint.ts";
import { installedVersion, isOlder } from "./installation.ts";
import type { JsonObject } from "./json.ts";
import { REINSTALL, warnOnce } from "./notices.ts";
import { missingPackage, missingPython } from "./runnable.ts";
import { setUpTrouble } from "./set-up.ts";

export interface AskOptions extends RequestOptions {
  /** Without a service, a session's start is how the daemon ordinarily comes up, so its absence is no trouble. */
  atSessionStart?: boolean;
}

const STARTING = failure("starting", "the daemon is starting");

let startingWithSession = false;

/** As `request`, with two more codes for an absence: `starting` if a session's start has launched the daemon, and `set_up`. */
export async function ask(
  ctx: ExtensionContext,
  op: string,
  fields: JsonObject,
  options: AskOptions = {},
): Promise<Reply> {
  const versions = differingVersions();
  // An older daemon would silently ignore fields that it lacks, so it is only asked whether it is there.
  const isOutdated = versions !== undefined && isOlder(versions.daemon, versions.extension);
  const reply = await (isOutdated ? request("progress", {}, options) : request(op, fields, options));
  if (reply.ok && versions) {
    // Restarting is left to the user: two installations that restarted each other's daemon would never stop.
    const message = `the extension is version ${versions.extension} and the daemon is ${versions.daemon}`;
    if (!setUpTrouble()) warnOnce(ctx, "version", `${message}. ${REINSTALL}`);
    if (isOutdated) return setUpTrouble() ?? failure("bad_version", message);
  }
  if (reply.ok || reply.error.code !== "absent") return reply;
  return setUpTrouble() ?? (restart(ctx, options.atSessionStart ?? false) ? STARTING : reply);
}

function restart(ctx: ExtensionContext, atSessionStart: boolean): boolean {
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

function differingVersions(): { extension: string; daemon: string } | undefined {
  const [extension, daemon] = [installedVersion(), daemonVersion()];
  return extension && daemon && extension !== daemon ? { extension, daemon } : undefined;
}
