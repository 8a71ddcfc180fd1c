/**
 * omwatch's Pi extension. It sends requests to the daemon and holds no sync logic.
 *
 * Pi runs this factory again for each new, resumed or forked session and for each subagent, and it may open no socket.
 */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerCommands } from "./commands.ts";
import { registerContext } from "./context.ts";
import { registerGate } from "./gate.ts";
import { recogniseHost } from "./host.ts";
import { parts } from "./installation.ts";
import { registerOffSwitch } from "./off-switch.ts";
import { asPi } from "./omp.ts";
import { registerShellEnvironment } from "./shell-environment.ts";
import { registerSync } from "./sync.ts";
import { registerTools } from "./tools.ts";

export default function omwatch(host: ExtensionAPI): void {
  recogniseHost(host);
  const pi = asPi(host);
  // Hooks run in this order, and a flush must name the leaf that a new switch has made.
  registerOffSwitch(pi);
  registerSync(pi);
  registerCommands(pi);
  registerTools(pi);
  registerContext(pi);
  if (parts().includes("guard")) registerGate(pi);
  // Last, so that the gate judges a command as it was written.
  registerShellEnvironment(pi);
}
