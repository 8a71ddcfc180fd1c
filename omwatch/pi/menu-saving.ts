/** Saving, correcting and closing for the user. Nothing is changed while persistence is off. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Reply } from "./client.ts";
import type { JsonObject } from "./json.ts";
import { edit, type Next } from "./menu-dialogs.ts";
import { explain, send } from "./menu-requests.ts";
import { inert, oneLine } from "./menu-text.ts";
import { say, show } from "./notices.ts";
import { isOff } from "./off-switch.ts";

export async function saveNote(ctx: ExtensionContext, text: string, fields: JsonObject): Promise<void> {
  if (!refusedAsOff(ctx)) report(ctx, await send(ctx, "note_add", { ...fields, text }), text);
}

/** If it is not saved, the editor opens again with the reason, so that nothing typed is lost. */
export async function composeNote(ctx: ExtensionContext, question: string, draft: string, fields: JsonObject): Promise<Next> {
  let [title, text]: [string, string | undefined] = [question, draft];
  while (!refusedAsOff(ctx)) {
    text = await edit(ctx, title, text);
    if (text === undefined || text === oneLine(draft)) return undefined;
    // Over RPC, another command can run while the editor is open.
    if (refusedAsOff(ctx)) break;
    const reply = await send(ctx, "note_add", { ...fields, text });
    if (reply.ok) {
      report(ctx, reply, text);
      break;
    }
    title = `${question}\nNot saved: ${reply.error.message}`;
  }
  return "leave";
}

export async function closeNote(ctx: ExtensionContext, id: string): Promise<Next> {
  if (!refusedAsOff(ctx)) report(ctx, await send(ctx, "note_close", { id }));
  return "leave";
}

function refusedAsOff(ctx: ExtensionContext): boolean {
  if (isOff(ctx)) say(ctx, "nothing was saved, since persistence is off. `/omwatch on` turns it on.", "warning");
  return isOff(ctx);
}

function report(ctx: ExtensionContext, reply: Reply, text?: string): void {
  if (!reply.ok) return explain(ctx, reply);
  show(ctx, inert([`omwatch: ${reply.text}`, text].filter(Boolean).join("\n")));
  if (reply.warning) say(ctx, inert(String(reply.warning)), "warning");
}
