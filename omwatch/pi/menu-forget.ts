/** `/omwatch forget`: nothing is erased until the user has seen what will go, and has agreed. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { agree, askFor, type Next, offer } from "./menu-dialogs.ts";
import { catchUp, explain, query, send } from "./menu-requests.ts";
import { clip, inert, oneLine, plural, room } from "./menu-text.ts";
import { say, show } from "./notices.ts";
import { describeSession } from "./session.ts";

const TIMEOUT_MS = 10 * 60_000;
const SAMPLE_COLUMNS_WITHOUT_TERMINAL = 200;
const ID = /^(?:om:\w+:)?[0-9a-f]{4,12}$/i;
const SESSION = /^(?:--session(?:\s+(.+))?|(?:this )?session)$/s;
const MATCHING = /^--matching(?:\s+(.+))?$/s;
const USAGE = "Usage: /omwatch forget ID | TEXT | --session [ID]";
const AFTERWARDS = new Map([
  ["matching", "If the text is said again, it is archived again."],
  ["session", "If that session goes on, what it records from now is archived, unless you turn it off."],
]);

type Target = ({ id: string } | { session: string } | { matching: string }) & { project?: string };

interface Sample {
  id: string;
  text: string;
}

/** A note has only the first four. */
interface Forgotten {
  kind: string;
  target: string;
  samples: Sample[];
  file?: string;
  memories: number;
  passages: number;
  sessions: number;
  passage_samples: Sample[];
  reflections: Sample[];
  shared_evidence: string[];
  notes_kept?: string[];
  errors?: string[];
  out_of_reach?: string[];
  warning?: string | null;
}

export async function forget(ctx: ExtensionContext, text: string): Promise<void> {
  const [isSession, session] = SESSION.exec(text) ?? [];
  const [isMatching, matching] = MATCHING.exec(text) ?? [];
  if (isSession) await (session ? forgetAfterAsking(ctx, { session }) : forgetThisSession(ctx));
  else if (matching) await forgetAfterAsking(ctx, { matching: unquoted(matching) });
  else if (ID.test(text)) await forgetAfterAsking(ctx, { id: text });
  else if (text !== "" && !text.startsWith("--")) await forgetAfterAsking(ctx, { matching: unquoted(text) });
  else if (!ctx.hasUI || (text !== "" && !isMatching)) say(ctx, USAGE, "warning");
  else if (isMatching) await askForText(ctx);
  else {
    await offer(ctx, "Forget what? You will see what goes, and be asked.", [
      ["This session", () => forgetThisSession(ctx)],
      ["All that holds some text", () => askForText(ctx)],
      ["One thing, by its id", () => askForId(ctx)],
    ]);
  }
}

function unquoted(text: string): string {
  return /^"([^"]*)"$/.exec(text)?.[1] ?? text;
}

async function askForText(ctx: ExtensionContext): Promise<Next> {
  const matching = await askFor(ctx, "Forget all that holds this text");
  return matching ? forgetAfterAsking(ctx, { matching }) : undefined;
}

async function askForId(ctx: ExtensionContext): Promise<Next> {
  const id = await askFor(ctx, "The id of a memory, a passage or a note");
  return id ? forgetAfterAsking(ctx, { id }) : undefined;
}

async function forgetThisSession(ctx: ExtensionContext): Promise<Next> {
  const session = describeSession(ctx);
  if (session?.session_bytes !== undefined) return forgetAfterAsking(ctx, { session: session.session_file });
  say(ctx, "this session has no file, so nothing of it is archived.");
  return "leave";
}

export async function forgetAfterAsking(ctx: ExtensionContext, target: Target): Promise<Next> {
  await catchUp(ctx);
  const preview = await query<Forgotten>(ctx, "forget", target, TIMEOUT_MS);
  if (preview === undefined) return "leave";
  const details = describe(preview, target).join("\n");
  if (!ctx.hasUI) {
    show(ctx, inert(details));
    say(ctx, "nothing was forgotten, since there is nobody to ask. `omwatch forget --yes` does not ask.", "warning");
    return "leave";
  }
  if (!(await agree(ctx, "Forget it for good?", details))) return void say(ctx, "nothing was forgotten.");
  const reply = await send(ctx, "forget", { ...target, confirm: true }, TIMEOUT_MS);
  if (reply.ok) report(ctx, reply as unknown as Forgotten);
  else explain(ctx, reply);
  return "leave";
}

function describe(preview: Forgotten, target: Target): string[] {
  if (preview.kind === "note") return [`This closes and hides the note ${preview.target}:`, ...preview.samples.map(({ text }) => text)];
  const { samples, passage_samples, memories, passages, notes_kept = [], shared_evidence, reflections } = preview;
  const what =
    "matching" in target
      ? `all that holds "${oneLine(target.matching)}"`
      : `the ${preview.kind === "exchange" ? "whole exchange of the passage" : preview.kind} ${preview.target}`;
  const more = memories + passages - samples.length - passage_samples.length;
  return [
    `This erases ${what}: ${amount(preview)}.`,
    ...[...samples, ...passage_samples].map(sampleLine),
    more > 0 && `  and ${more} more`,
    notes_kept.length > 0 && `These notes hold the text too, and are kept. Forget each by its id: ${notes_kept.join(", ")}`,
    shared_evidence.length > 0 && `These memories are kept, without the evidence that they shared: ${shared_evidence.join(", ")}`,
    reflections.length > 0 && "These reflections rested on it. They are kept, and may repeat it:",
    ...reflections.map(sampleLine),
  ].filter((line) => line !== false);
}

function amount({ memories, passages, sessions }: Forgotten): string {
  return `${plural(memories, "memory", "memories")} and ${plural(passages, "passage")} in ${plural(sessions, "session")}`;
}

function sampleLine({ id, text }: Sample): string {
  return `  ${clip(oneLine(`${id} ${text}`), (room()?.columns ?? SAMPLE_COLUMNS_WITHOUT_TERMINAL) - 2, 1)[0]}`;
}

function report(ctx: ExtensionContext, done: Forgotten): void {
  const trouble = [...(done.errors ?? []), ...(done.out_of_reach ?? []), ...(done.warning ? [done.warning] : [])];
  const lines =
    done.kind === "note"
      ? [`note ${done.target} is closed and hidden. Its text is still in ${done.file}, and in git's history.`]
      : [`forgot ${amount(done)}.`, "Session files, backups and what the model has in view are out of reach.", AFTERWARDS.get(done.kind)];
  say(ctx, inert([lines.filter(Boolean).join(" "), ...trouble].join("\n")), trouble.length > 0 ? "warning" : "info");
}
