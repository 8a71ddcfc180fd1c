/**
 * Pi's own dialogs, as the subcommands of `/omwatch` use them. None of them writes to the session.
 *
 * All text is made inert here. With no UI nothing waits: a question goes unanswered, and text is printed.
 */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isOmp } from "./host.ts";
import { clip, inert, oneLine, room, wrap } from "./menu-text.ts";
import { show } from "./notices.ts";

/** `leave` closes every dialog that led here. Otherwise the one before is shown again. */
export type Next = "leave" | undefined;
export type Action = [label: string, perform: () => Promise<Next>];

const STATUS_KEY = "omwatch";
/** Pi scrolls a list that has more. */
const VISIBLE_OPTIONS = 10;
const FRAME_ROWS_SAVED = 4;
const LABEL_COLUMNS_WITHOUT_TERMINAL = 160;

/** Pi answers with the label, so each is numbered to keep equal ones apart. */
export async function choose<T>(ctx: ExtensionContext, title: string, items: T[], describe: (item: T) => string): Promise<T | undefined> {
  const { columns = LABEL_COLUMNS_WITHOUT_TERMINAL, rows = 0 } = room() ?? {};
  const digits = String(items.length).length;
  const fitting = Math.floor((rows - 2) / Math.min(items.length, VISIBLE_OPTIONS));
  const labels = items.map((item, index) => {
    const lines = clip(oneLine(describe(item)), columns - digits - 4, fitting >= 2 ? 2 : 1);
    return `${String(index + 1).padStart(digits)}. ${lines.join(`\n${" ".repeat(digits + 4)}`)}`;
  });
  return items[await select(ctx, title, labels)];
}

/** Offers the actions until one leaves, or Escape goes back. */
export async function offer(ctx: ExtensionContext, title: string, actions: Action[]): Promise<Next> {
  for (;;) {
    const [, perform] = actions[await select(ctx, title, actions.map(([label]) => label))] ?? [];
    if (perform === undefined) return undefined;
    if ((await perform()) === "leave") return "leave";
  }
}

/** The index of the chosen label, or -1. A title that would push the options off the screen is cut. */
export async function select(ctx: ExtensionContext, title: string, labels: string[]): Promise<number> {
  if (!ctx.hasUI) return -1;
  const space = room();
  const most = space && Math.max(2, space.rows - Math.min(labels.length, VISIBLE_OPTIONS));
  const chosen = await ctx.ui.select(space && most ? clip(inert(title), space.columns, most).join("\n") : inert(title), labels);
  return chosen === undefined ? -1 : labels.indexOf(chosen);
}

/** As `select`, with the cursor at `start`. Pi's own dialog always opens on its first option. */
export async function selectFrom(ctx: ExtensionContext, title: string, labels: string[], start: number): Promise<number> {
  if (!room() || isOmp()) return select(ctx, title, labels);
  let cursor = start;
  return ctx.ui.custom<number>((tui, theme, keys, done) => ({
    invalidate() {},
    render(columns) {
      const heading = wrap(inert(title), columns);
      const visible = Math.max(1, (room()?.rows ?? 0) + FRAME_ROWS_SAVED - heading.length);
      const first = Math.max(0, cursor - visible + 1);
      const lines = labels.map((label, at) => {
        const [line = ""] = clip(`${at === cursor ? "→" : " "} ${inert(label)}`, columns, 1);
        return at === cursor ? theme.fg("accent", line) : line;
      });
      return [...heading, ...lines.slice(first, first + visible), theme.fg("dim", clip("↑↓ move  enter choose  escape cancel", columns, 1).join(""))];
    },
    handleInput(data) {
      const step = Number(keys.matches(data, "tui.select.down")) - Number(keys.matches(data, "tui.select.up"));
      cursor = (cursor + step + labels.length) % labels.length;
      if (keys.matches(data, "tui.select.confirm") || data === " ") done(cursor);
      else if (keys.matches(data, "tui.select.cancel")) done(-1);
      else tui.requestRender();
    },
  }));
}

/** Nothing is cut from what the user agrees to: what does not fit with the question is paged through first. */
export async function agree(ctx: ExtensionContext, question: string, details: string): Promise<boolean> {
  if (!ctx.hasUI) return false;
  const pages = paginate(details, question);
  for (const page of pages.slice(0, -1)) {
    if ((await select(ctx, `${question}\n${page}`, ["Read on", "Cancel"])) !== 0) return false;
  }
  const last = pages.at(-1) ?? "";
  // In a terminal Pi's confirmation opens on Yes, where one Enter too many would agree.
  return room() ? (await select(ctx, `${question}\n${last}`, ["No", "Yes"])) === 1 : ctx.ui.confirm(question, last);
}

/** In pages, since Pi would show only the end of a long notice. It opens at the first line that has `startAt`. */
export async function read(ctx: ExtensionContext, title: string, text: string, startAt?: string): Promise<Next> {
  if (!ctx.hasUI || !room()) return void show(ctx, inert(text));
  const pages = paginate(text, `${title} (page 000 of 000)`);
  let at = Math.max(0, startAt ? pages.findIndex((page) => page.includes(startAt)) : 0);
  let chosen: string | undefined;
  for (;;) {
    const [next, previous] = [at + 1 < pages.length ? ["Next page"] : [], at > 0 ? ["Previous page"] : []];
    // Pi opens each dialog on its first option, so Enter goes on in the same direction.
    const labels = chosen === "Previous page" ? [...previous, ...next, "Back"] : [...next, "Back", ...previous];
    const place = pages.length > 1 ? ` (page ${at + 1} of ${pages.length})` : "";
    chosen = labels[await select(ctx, `${title}${place}\n${pages[at]}`, labels)];
    if (chosen === undefined || chosen === "Back") return undefined;
    at += chosen === "Next page" ? 1 : -1;
  }
}

function paginate(text: string, title: string): string[] {
  const space = room();
  if (!space) return [inert(text)];
  const lines = wrap(inert(text), space.columns);
  const size = Math.max(3, space.rows - 3 - wrap(inert(title), space.columns).length);
  return Array.from({ length: Math.ceil(lines.length / size) }, (_, page) => lines.slice(page * size, (page + 1) * size).join("\n"));
}

/** Undefined after Escape. */
export async function askFor(ctx: ExtensionContext, title: string): Promise<string | undefined> {
  return ctx.hasUI ? (await ctx.ui.input(title))?.trim() : undefined;
}

/** One line, or undefined if it was left empty or abandoned. */
export async function edit(ctx: ExtensionContext, title: string, text: string): Promise<string | undefined> {
  const edited = ctx.hasUI ? await ctx.ui.editor(inert(title), inert(text)) : undefined;
  return edited?.replace(/\s+/g, " ").trim() || undefined;
}

/** Says in Pi's footer what is being waited for. */
export async function whileShowing<T>(ctx: ExtensionContext, doing: string, work: () => Promise<T>): Promise<T> {
  if (ctx.hasUI) ctx.ui.setStatus(STATUS_KEY, `omwatch: ${doing}…`);
  try {
    return await work();
  } finally {
    if (ctx.hasUI) ctx.ui.setStatus(STATUS_KEY, undefined);
  }
}
