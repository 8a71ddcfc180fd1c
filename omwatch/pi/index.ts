/**
 * omwatch's Pi extension. It sends requests to the daemon and holds no sync logic.
 *
 * Pi runs this factory again for each new, resumed or forked session, and it may open no socket.
 */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerSync } from "./sync.ts";

export default function omwatch(pi: ExtensionAPI): void {
  registerSync(pi);
}
