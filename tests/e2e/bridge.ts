/** Has the old bridge's command, and notes in the ledger what it was given. */
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function bridge(pi: ExtensionAPI): void {
  pi.registerCommand("om:leanctx-sync", { handler: async (text) => pi.appendEntry("test.bridge", text) });
}
