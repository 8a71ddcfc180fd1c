/**
 * Living beside the old bridge. It has a `/om:leanctx-sync` too, so Pi numbers both, as `/om:leanctx-sync:1`
 * and `:2`, and takes the plain name for a prompt.
 */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { warnOnce } from "./notices.ts";

export const SYNC_COMMAND = "om:leanctx-sync";
export const STATUS_COMMAND = "omwatch";

export function warnOfBridge(pi: ExtensionAPI, ctx: ExtensionContext): void {
  const [bridge] = bridgeCommands(pi);
  if (bridge === undefined) return;
  const text =
    `the old Lean Context bridge is loaded too, from ${bridge.sourceInfo.path}. Remove it (\`omwatch status\` says how), ` +
    `then /reload. Until then, type \`/${SYNC_COMMAND} off\` with no number; after a reload, resume or fork the bridge ` +
    "can still archive what was said while off.";
  warnOnce(ctx, "bridge", text);
}

/** The bridge writes to the same archive, and knows nothing of the switch in the ledger. It has no `on`. */
export function turnBridgeOff(pi: ExtensionAPI): void {
  for (const { name } of bridgeCommands(pi)) pi.sendUserMessage(`/${name} off`, { expandPromptTemplates: true });
}

/** A second copy of omwatch clashes too, and is told apart by its other command. */
function bridgeCommands(pi: ExtensionAPI): ReturnType<ExtensionAPI["getCommands"]> {
  const commands = pi.getCommands().filter(({ source }) => source === "extension");
  const ours = commands.filter(({ name }) => name.split(":")[0] === STATUS_COMMAND).map(({ sourceInfo }) => sourceInfo?.path);
  return commands.filter(({ name, sourceInfo }) => name.startsWith(`${SYNC_COMMAND}:`) && !ours.includes(sourceInfo?.path));
}
