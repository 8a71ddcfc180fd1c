/** `/omwatch search`. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { askFor, choose } from "./menu-dialogs.ts";
import { type Hit, offerHit, printHits, rowOf } from "./menu-hit.ts";
import { catchUp, query } from "./menu-requests.ts";
import { isNarrow, oneLine, plural } from "./menu-text.ts";
import { say } from "./notices.ts";

const HITS = { chosenFrom: 30, printed: 10 };
const LEAD_CHARACTERS = 16;
const BEHIND = "The index is still catching up, so there may be more.";

interface Searched {
  hits: Hit[];
  terms: string[];
  caught_up: boolean;
}

export async function search(ctx: ExtensionContext, text: string): Promise<void> {
  const [, all, typed] = /^(--all(?:\s+|$))?(.*)$/s.exec(text) ?? [];
  const words = typed || (ctx.hasUI ? await askFor(ctx, "Search for what? Enter alone lists the newest notes and memories.") : "");
  if (words === undefined) return;
  await catchUp(ctx);
  const limit = ctx.hasUI ? HITS.chosenFrom : HITS.printed;
  const found = await query<Searched>(ctx, "search", { query: words, scope: all ? "all" : "project", limit });
  if (found === undefined) return;
  if (found.hits.length === 0) {
    const wider = all ? "" : " `/omwatch search --all` looks in every project.";
    return void say(ctx, `nothing matches.${found.caught_up ? wider : ` ${BEHIND}`}`);
  }
  // A hit that may be another project's is recalled, corrected and forgotten there.
  const hits = found.hits.map((hit) => (all || hit.privacy === "public" ? hit : { ...hit, project: null }));
  if (!ctx.hasUI) return printHits(ctx, hits);
  const heading = words ? `${plural(hits.length, "hit")} for "${oneLine(words)}"` : "The newest notes and memories";
  const title = found.caught_up ? heading : `${heading}. ${BEHIND}`;
  const describe = (hit: Hit) => rowOf(hit, hit.kind === "passage" ? fromMatch(hit.text, found.terms) : hit.text);
  for (;;) {
    const hit = await choose(ctx, title, hits, describe);
    if (hit === undefined || (await offerHit(ctx, hit)) === "leave") return;
  }
}

/** A label has room for little of a passage, so it begins shortly before the first word that was searched for. */
function fromMatch(text: string, terms: string[]): string {
  const line = oneLine(text);
  const places = terms.map((term) => line.toLowerCase().indexOf(term.toLowerCase())).filter((place) => place >= 0);
  const start = places.length > 0 ? line.lastIndexOf(" ", Math.min(...places) - (isNarrow() ? 0 : LEAD_CHARACTERS)) : -1;
  return start > 0 ? `…${line.slice(start + 1)}` : line;
}
