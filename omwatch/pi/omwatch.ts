/** The entry point when Pi loads omwatch as a package, which it lists by this name. It is `index.ts` plus the set-up. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { hostDirectory, isOmp, recogniseHost } from "./host.ts";
import omwatch from "./index.ts";
import { actAsPackage } from "./installation.ts";
import { asPi } from "./omp.ts";
import { PACKAGE_ROOT, registerSetUp, warnOfOlderCopy } from "./set-up.ts";
import { standsDownOnWindows } from "./windows.ts";

const ACTIVE = Symbol.for("omwatch.package");
const shared = globalThis as { [ACTIVE]?: string };

export default function omwatchPackage(host: ExtensionAPI): void {
  recogniseHost(host);
  const pi = asPi(host);
  if (standsDownOnWindows(pi)) return;
  // Pi also loads the copy that `omwatch install` makes, and this package from a second source.
  const copy = join(hostDirectory(), "extensions", "omwatch");
  const hasCopy = existsSync(join(copy, "index.ts"));
  if (hasCopy && !isOmp()) return warnOfOlderCopy(pi, copy);
  if ((shared[ACTIVE] ??= PACKAGE_ROOT) !== PACKAGE_ROOT) return;
  pi.on("session_shutdown", () => void delete shared[ACTIVE]);
  actAsPackage();
  // First, so that the flush at a session's start knows why there is no daemon.
  registerSetUp(pi);
  // Oh-My-Pi's copy may have been made by this very package, which must then still bring its updates.
  if (!hasCopy) omwatch(pi);
}
