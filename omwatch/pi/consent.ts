/** Asking the user. With no UI, or no answer in time, the answer is no. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Reply } from "./client.ts";
import { isOmp } from "./host.ts";
import { asObject, type JsonObject } from "./json.ts";

const CONSENT_TIMEOUT_MS = 60_000;
/** Oh-My-Pi gives up on a `tool_result` hook after 30 seconds, and then shows the result with nothing withheld. */
const OMP_CONSENT_TIMEOUT_MS = 20_000;
const SHOW_SENSITIVE = "Show these sensitive memories to the model?";

export async function confirm(
  ctx: ExtensionContext,
  title: string,
  message: string,
  timeout: number,
  signal?: AbortSignal,
): Promise<boolean> {
  try {
    // Over RPC an unanswered question would otherwise hang for ever.
    return ctx.hasUI && (await ctx.ui.confirm(title, message.replace(/[^\P{Cc}\n\t]/gu, "\ufffd"), { timeout, signal }));
  } catch {
    return false;
  }
}

/**
 * If the daemon held something back, ask the user, and on a yes send the request again with those ids.
 * It holds back sensitive memories, or else a change, for which it words the `question`.
 */
export async function withConsent(
  ctx: ExtensionContext,
  send: (fields: JsonObject) => Promise<Reply>,
  signal?: AbortSignal,
): Promise<Reply> {
  const reply = await send({ can_confirm: ctx.hasUI });
  const held = reply.ok && Array.isArray(reply.confirm) ? reply.confirm.map((each) => asObject(each) ?? {}) : [];
  if (held.length === 0) return reply;
  const listing = held.map(({ id, text }) => `[${id}] ${text}`).join("\n");
  const question = reply.ok && typeof reply.question === "string" ? reply.question : undefined;
  const timeout = isOmp() ? OMP_CONSENT_TIMEOUT_MS : CONSENT_TIMEOUT_MS;
  if (!(await confirm(ctx, question ?? SHOW_SENSITIVE, listing, timeout, signal))) return reply;
  const second = await send({ confirmed: held.map(({ id }) => id) });
  // The rest of a lookup's answer is still good, but "nothing was done" may no longer be true of a change.
  return second.ok || question !== undefined ? second : reply;
}
