/** The entry point when Pi loads omwatch as a package. It sets up the Python side, and is otherwise `index.ts`. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import omwatch from "./index.ts";
import { actAsPackage, installedFolder } from "./installation.ts";
import { PACKAGE_ROOT, registerSetUp } from "./set-up.ts";

const ACTIVE = Symbol.for("omwatch.package");
const shared = globalThis as { [ACTIVE]?: string };

export default function omwatchPackage(pi: ExtensionAPI): void {
  // Pi also loads the copy that `omwatch install` makes, and this package from a second source.
  if (existsSync(join(installedFolder(), "index.ts")) || (shared[ACTIVE] ??= PACKAGE_ROOT) !== PACKAGE_ROOT) return;
  pi.on("session_shutdown", () => void delete shared[ACTIVE]);
  actAsPackage();
  // First, so that the flush at a session's start knows why there is no daemon.
  registerSetUp(pi);
  omwatch(pi);
}
