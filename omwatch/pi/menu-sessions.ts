/** `/omwatch sessions`. */
import { existsSync } from "node:fs";
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { addToNextPrompt } from "./additions.ts";
import { isOmp } from "./host.ts";
import { type Action, choose, type Next, offer, read } from "./menu-dialogs.ts";
import { forgetAfterAsking } from "./menu-forget.ts";
import { catchUp, query } from "./menu-requests.ts";
import { inert, isNarrow, localTime, oneLine, plural } from "./menu-text.ts";
import { say, show } from "./notices.ts";
import { isOff } from "./off-switch.ts";
import { describeSession } from "./session.ts";

const SESSIONS = { chosenFrom: 200, filtered: 1000, printed: 20 };
const FILES_NAMED = 5;

interface Session {
  id: string;
  agent: string;
  title: string;
  started: string | null;
  ended: string | null;
  file: string | null;
  exists: boolean;
  resume: string | null;
  written: string[];
  spawned_by: string | null;
}

interface Conversation extends Session {
  passages: { role: string; text: string; time: string | null; continues: boolean }[];
}

interface Place {
  project: string;
}

export async function sessions(ctx: ExtensionContext, text: string): Promise<void> {
  await catchUp(ctx);
  const limit = text ? SESSIONS.filtered : ctx.hasUI ? SESSIONS.chosenFrom : SESSIONS.printed;
  const listed = await query<{ sessions: Session[]; more: boolean; caught_up: boolean; enabled: boolean }>(ctx, "session_list", { limit });
  if (listed === undefined) return;
  const words = text.toLowerCase().split(/\s+/);
  const found = listed.sessions.filter((each) => words.every((word) => `${each.id} ${labelOf(ctx, each)}`.toLowerCase().includes(word)));
  const behind = listed.caught_up ? "" : " Some are still being read.";
  if (!listed.enabled) return void say(ctx, "no conversation is kept, since the config has `sessions.enabled = false`.");
  if (found.length === 0) {
    const none = text ? "no session has that in its title. `/omwatch search` looks inside them." : "no session of this project is archived.";
    return void say(ctx, none + behind);
  }
  if (!ctx.hasUI) {
    const cut = listed.more ? ["There are more: `omwatch session list` takes --limit and --until."] : [];
    return void show(ctx, inert([...found.map((each) => `${describe(each)}\n${howToResume(each)}`), ...cut].join("\n\n")));
  }
  const title = `${listed.more && !text ? "The latest " : ""}${plural(found.length, "session")}, newest first.${behind}`;
  for (;;) {
    const session = await choose(ctx, title, found, (each) => (isNarrow() ? each.title : labelOf(ctx, each)));
    if (session === undefined || (await offerSession(ctx, session, { project: ctx.cwd })) === "leave") return;
  }
}

export async function offerSessionById(ctx: ExtensionContext, id: string, place: Place): Promise<Next> {
  const session = await query<Conversation>(ctx, "session_show", { ...place, id });
  return session ? offerSession(ctx, session, place) : "leave";
}

function offerSession(ctx: ExtensionContext, session: Session, place: Place): Promise<Next> {
  const isOpen = isThisOne(ctx, session);
  const remark = isOpen ? "This is the session that you are in." : session.resume ? undefined : howToResume(session);
  const resuming = canOpen(ctx, session) ? "Resume it" : "Show the command that resumes it";
  const actions: Action[] = [
    [resuming, () => resume(ctx, session, place)],
    ["Read it", () => readConversation(ctx, session, place)],
    ...(isOpen ? [] : [["Continue here", () => continueHere(ctx, session, place)] satisfies Action]),
    ["Forget it", () => forgetAfterAsking(ctx, { ...place, session: session.id })],
  ];
  return remark ? offer(ctx, `${remark}\n${describe(session)}`, actions.slice(1)) : offer(ctx, describe(session), actions);
}

/** Only a command's context can switch, and beside a second copy of omwatch a hook runs the commands. */
function canOpen(ctx: ExtensionContext, session: Session): ctx is ExtensionCommandContext {
  return session.agent === hostName() && "switchSession" in ctx;
}

async function resume(ctx: ExtensionContext, session: Session, { project }: Place): Promise<Next> {
  if (!canOpen(ctx, session)) {
    show(ctx, inert(`To resume it, run this in ${project}:\n${session.resume}`));
  } else if (!session.file || !existsSync(session.file)) {
    // Pi would start an empty session under that name.
    say(ctx, "that session's file is gone.", "warning");
  } else if (!ctx.isIdle()) {
    say(ctx, "the agent is still at work. Let it finish or stop it, then resume the session.", "warning");
  } else {
    await ctx.switchSession(session.file);
  }
  return "leave";
}

async function continueHere(ctx: ExtensionContext, { id }: Session, place: Place): Promise<Next> {
  const session_id = isOff(ctx) ? undefined : ctx.sessionManager.getSessionId();
  const handoff = await query<{ text: string }>(ctx, "session_handoff", { ...place, id, session_id });
  if (handoff === undefined) return "leave";
  addToNextPrompt(ctx, handoff.text);
  say(ctx, "added that session's goal, instructions and last state. They go with your next prompt.");
  return "leave";
}

/** The prompts and the replies. Commands and their output are a search away. */
async function readConversation(ctx: ExtensionContext, { id }: Session, place: Place): Promise<Next> {
  const shown = await query<Conversation>(ctx, "session_show", { ...place, id });
  if (shown === undefined) return "leave";
  const spoken = shown.passages.filter(({ role }) => role === "user" || role === "assistant");
  const pieces = spoken.map(({ role, text, time, continues }) => (continues ? text : `\n\n${role}, ${localTime(time)}:\n${text}`));
  return read(ctx, "Prompts and replies", pieces.join("").trim() || "It has none.");
}

function hostName(): string {
  return isOmp() ? "omp" : "pi";
}

function isThisOne(ctx: ExtensionContext, { agent, id }: Session): boolean {
  return agent === hostName() && id === describeSession(ctx)?.session_id;
}

function labelOf(ctx: ExtensionContext, session: Session): string {
  const marks = [isThisOne(ctx, session) && "(this one)", session.spawned_by && "subagent"].filter(Boolean);
  return `${[localTime(session.ended).split(" ")[0], session.agent, ...marks].join(" ")}: ${session.title}`;
}

function describe({ id, agent, title, started, ended, written }: Session): string {
  const [start, end] = [localTime(started), localTime(ended)];
  const more = written.length > FILES_NAMED ? ` and ${written.length - FILES_NAMED} more` : "";
  return [
    `${agent} session ${id}, ${start} to ${end.replace(start.slice(0, 11), "")}`,
    oneLine(title),
    ...(written.length > 0 ? [oneLine(`Wrote ${written.slice(0, FILES_NAMED).join(", ")}${more}`)] : []),
  ].join("\n");
}

function howToResume({ resume, exists }: Session): string {
  return resume ? `Resume: ${resume}` : `It cannot be resumed${exists ? " from its file" : ": its file is gone"}.`;
}
