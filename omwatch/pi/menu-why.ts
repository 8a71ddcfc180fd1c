/** `/omwatch why`. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { askFor, choose, read } from "./menu-dialogs.ts";
import { catchUp, query } from "./menu-requests.ts";
import { offerSessionById } from "./menu-sessions.ts";
import { say } from "./notices.ts";

interface Answer {
  text: string;
  sessions: { id: string; agent: string; title: string }[];
}

export async function why(ctx: ExtensionContext, text: string): Promise<void> {
  // Pi completes a path with an @ before it.
  const target = (text || (await askFor(ctx, "Which FILE:LINE, file or commit?")))?.replace(/^@/, "");
  if (!target) return void say(ctx, "Usage: /omwatch why FILE:LINE | FILE | COMMIT");
  await catchUp(ctx);
  const answer = await query<Answer>(ctx, "why", { target, with_text: true });
  if (answer === undefined) return;
  await read(ctx, `Why ${target}`, answer.text);
  const session = answer.sessions.length > 0 && (await choose(ctx, "Open a session", answer.sessions, ({ agent, title }) => `${agent}: ${title}`));
  if (session) await offerSessionById(ctx, session.id, { project: ctx.cwd });
}
