/** Asking the user. With no UI, or no answer in time, the answer is no. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Reply } from "./client.ts";
import { asObject, type JsonObject } from "./json.ts";

const SENSITIVE_TIMEOUT_MS = 60_000;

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

/** If the daemon held sensitive memories back, ask the user, and on a yes ask the daemon again for those. */
export async function withConsent(
  ctx: ExtensionContext,
  send: (fields: JsonObject) => Promise<Reply>,
  signal?: AbortSignal,
): Promise<Reply> {
  const reply = await send({ can_confirm: ctx.hasUI });
  const held = reply.ok && Array.isArray(reply.confirm) ? reply.confirm.map((each) => asObject(each) ?? {}) : [];
  if (held.length === 0) return reply;
  const listing = held.map(({ id, text }) => `[${id}] ${text}`).join("\n");
  const agreed = await confirm(ctx, "Show these sensitive memories to the model?", listing, SENSITIVE_TIMEOUT_MS, signal);
  const second = agreed ? await send({ confirmed: held.map(({ id }) => id) }) : reply;
  return second.ok ? second : reply;
}
