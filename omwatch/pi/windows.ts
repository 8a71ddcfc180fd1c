/** omwatch needs Unix sockets and file locks, which Windows has only in WSL. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { warnOnce } from "./notices.ts";

export function standsDownOnWindows(pi: ExtensionAPI): boolean {
  if (process.platform !== "win32") return false;
  pi.on("session_start", (_event, ctx) => warnOnce(ctx, "version", "it does not run on Windows itself. Run Pi in WSL, or `pi remove` the package."));
  return true;
}
