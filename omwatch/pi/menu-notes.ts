/** `/omwatch note`. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { choose } from "./menu-dialogs.ts";
import { type Hit, offerHit, printHits, rowOf } from "./menu-hit.ts";
import { query } from "./menu-requests.ts";
import { closeNote, composeNote, saveNote } from "./menu-saving.ts";
import { plural } from "./menu-text.ts";
import { say } from "./notices.ts";

const FLAG = /(?:^|\s)--(global|core)(?=\s|$)/g;
const LEADING_OR_TRAILING_FLAGS = /^(?:--(?:global|core)(?:\s+|$))+|(?:\s+--(?:global|core))+$/g;
/** Any other text that begins with one of these words is a note, such as "close the pool last". */
const CLOSE = /^close(?:\s+([0-9a-f]{4,12}))?$/;
const QUOTED = /^(?:add\s+)?"([^"]*)"$/;
const QUESTION = "What should be remembered?";
const NEW = "Save a new note";

interface Note extends Omit<Hit, "kind" | "date"> {
  since: string | null;
}

export async function note(ctx: ExtensionContext, typed: string): Promise<void> {
  const flags = [...(typed.match(LEADING_OR_TRAILING_FLAGS) ?? []).join(" ").matchAll(FLAG)].map(([, name]) => name);
  const fields = { global: flags.includes("global"), core: flags.includes("core") };
  const text = typed.replace(LEADING_OR_TRAILING_FLAGS, "").replace(/\s+/g, " ");
  const [closing, id] = CLOSE.exec(text) ?? [];
  if (id) await closeNote(ctx, id);
  else if (closing || text === "list" || typed === "") await browse(ctx, closing !== undefined);
  else if (text !== "" && text !== "add") await saveNote(ctx, QUOTED.exec(text)?.[1] ?? text, fields);
  else if (ctx.hasUI) await composeNote(ctx, QUESTION, "", fields);
  else say(ctx, "nothing was saved: give the note's text.", "warning");
}

async function browse(ctx: ExtensionContext, toClose: boolean): Promise<void> {
  const listed = await query<{ notes: Note[]; unreadable: unknown[] }>(ctx, "note_list", {});
  if (listed === undefined) return;
  if (listed.unreadable.length > 0) {
    say(ctx, `${plural(listed.unreadable.length, "line")} of the notes cannot be read; /omwatch shows where.`, "warning");
  }
  const notes = listed.notes.map((each): Hit => ({ ...each, kind: "note", date: each.since }));
  notes.sort((one, other) => (other.date ?? "").localeCompare(one.date ?? ""));
  if (notes.length === 0 && (toClose || !ctx.hasUI)) return void say(ctx, "there are no notes here. `/omwatch note TEXT` saves one.");
  if (!ctx.hasUI) return printHits(ctx, notes);
  const title = toClose ? "Close which note?" : plural(notes.length, "current note");
  const items: (Hit | typeof NEW)[] = toClose ? notes : [NEW, ...notes];
  for (;;) {
    const chosen = await choose(ctx, title, items, (item) => (item === NEW ? NEW : rowOf(item, item.text)));
    if (chosen === undefined) return;
    const next = chosen === NEW ? composeNote(ctx, QUESTION, "", {}) : toClose ? closeNote(ctx, chosen.id) : offerHit(ctx, chosen);
    if ((await next) === "leave") return;
  }
}
