/** What the user can do with a note, a memory or a passage that they have chosen. */
import { basename } from "node:path";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Action, agree, type Next, offer, read } from "./menu-dialogs.ts";
import { forgetAfterAsking } from "./menu-forget.ts";
import { query } from "./menu-requests.ts";
import { closeNote, composeNote } from "./menu-saving.ts";
import { offerSessionById } from "./menu-sessions.ts";
import { inert, isNarrow, oneLine } from "./menu-text.ts";
import { show } from "./notices.ts";

const PRIVATE_LEVELS = ["sensitive", "secret"];

export interface Hit {
  id: string;
  kind: string;
  text: string;
  date: string | null;
  scope: string;
  privacy: string;
  /** Where it is acted on, if not here. */
  project?: string | null;
  session_id?: string | null;
  agent?: string | null;
  role?: string | null;
  tags?: string[];
  code_changed?: boolean;
}

/** A row of a list. No window is too narrow to show that it is private. */
export function rowOf(hit: Hit, text: string): string {
  if (!isNarrow()) return `${labelsOf(hit).join(" ")}: ${text}`;
  return PRIVATE_LEVELS.includes(hit.privacy) ? `[${hit.privacy}] ${text}` : text;
}

function labelsOf(hit: Hit): string[] {
  return [
    PRIVATE_LEVELS.includes(hit.privacy) && `[${hit.privacy}]`,
    hit.date,
    hit.project && basename(hit.project),
    hit.scope === "global" && "global",
    hit.tags?.includes("core") && "core",
    hit.kind === "passage" ? hit.role : hit.kind,
    hit.code_changed && "(code since changed)",
  ].filter((label) => typeof label === "string");
}

export function printHits(ctx: ExtensionContext, hits: Hit[]): void {
  show(ctx, hits.map((hit) => `${headingOf(hit)}\n  ${oneLine(hit.text)}`).join("\n"));
}

export function offerHit(ctx: ExtensionContext, hit: Hit): Promise<Next> {
  const place = { project: hit.project ?? ctx.cwd };
  const { id, kind, session_id: session } = hit;
  const actions: (Action | false)[] = [
    ["Put it into the editor", () => putIntoEditor(ctx, hit)],
    [kind === "passage" ? "Show its exchange" : "Show its evidence", () => showEvidence(ctx, hit, place)],
    !!session && ["Go to its session", () => offerSessionById(ctx, session, place)],
    // A passage is what was said, and no draft of what is true.
    ["Correct it", () => composeNote(ctx, "What is true instead?", kind === "passage" ? "" : hit.text, { ...place, replaces: id })],
    kind === "note" && ["Close it: it is no longer true", () => closeNote(ctx, id)],
    ["Forget it", () => forgetAfterAsking(ctx, { ...place, id })],
  ];
  const text = hit.text.trim().replace(/\n\s*\n/g, "\n");
  return offer(ctx, `${headingOf(hit)}\n${text}`, actions.filter((action) => action !== false));
}

function headingOf(hit: Hit): string {
  return oneLine([hit.id, ...labelsOf(hit), hit.kind === "passage" && hit.agent ? `in ${hit.agent}` : ""].join(" "));
}

async function showEvidence(ctx: ExtensionContext, { id, kind }: Hit, place: { project: string }): Promise<Next> {
  const recalled = await query<{ text: string }>(ctx, "recall", { ...place, id, scope: kind === "note" ? "all" : "project" });
  return recalled ? read(ctx, `Evidence for ${id}`, recalled.text, `[${id}] `) : "leave";
}

async function putIntoEditor(ctx: ExtensionContext, hit: Hit): Promise<Next> {
  const warning = "If you send it, the model reads it, and it is written to this session, where it is not private.";
  if (PRIVATE_LEVELS.includes(hit.privacy) && !(await agree(ctx, `This is ${hit.privacy}. Put it into the editor?`, warning))) return undefined;
  // Never the text alone: Pi would run one that begins with `!` or `/`.
  const quoted = inert(`From memory (${[hit.kind, hit.id, hit.date].filter(Boolean).join(" ")}): ${hit.text.trim()}\n`);
  ctx.ui.setEditorText([ctx.ui.getEditorText().trimEnd(), quoted].filter(Boolean).join("\n"));
  return "leave";
}
