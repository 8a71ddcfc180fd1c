/** Making stored text harmless to a terminal, and fitting it to the window. */

/** What a terminal obeys, what reorders or breaks a line, and halves of characters. */
const OBEYED = /[^\P{Cc}\n]|[\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60]|\ufe0f/u;
const GRAPHEMES = new Intl.Segmenter();
const NARROWEST = 16;
const NARROW = 56;
/** What Pi draws around a dialog's title and options, with its footer. Its line of keys wraps in a narrow window. */
const FRAME_ROWS = { wide: 10, narrow: 11 };

/** Spells out whatever a terminal would obey, as the command line does. */
export function inert(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replaceAll("\t", "  ")
    .replace(OBEYED, (found) => {
      const digits = found.charCodeAt(0).toString(16);
      return digits.length > 2 ? `\\u${digits.padStart(4, "0")}` : `\\x${digits.padStart(2, "0")}`;
    });
}

export function oneLine(text: string): string {
  return inert(text.replace(/\s+/g, " ").trim());
}

/** The room inside one of Pi's dialogs. Undefined where there is no terminal, as over RPC. */
export function room(): { columns: number; rows: number } | undefined {
  const { isTTY, columns, rows } = process.stdout;
  if (!(isTTY && columns && rows)) return undefined;
  return { columns: Math.max(NARROWEST, columns - 3), rows: rows - FRAME_ROWS[isNarrow() ? "narrow" : "wide"] };
}

/** Whether a date and a role before a text would leave too little of it. */
export function isNarrow(): boolean {
  return process.stdout.isTTY === true && process.stdout.columns < NARROW;
}

/** Lines of at most `columns`, broken between words where that is possible. The text must be inert. */
export function wrap(text: string, columns: number): string[] {
  return text.split("\n").flatMap((paragraph) => {
    const lines: string[] = [];
    let rest = paragraph.trimEnd();
    for (let start = startOf(rest, columns); start !== rest; start = startOf(rest, columns)) {
      const space = rest.lastIndexOf(" ", start.length);
      const end = space > start.length / 2 ? space : start.length;
      lines.push(rest.slice(0, end).trimEnd());
      rest = rest.slice(end).trimStart();
    }
    return [...lines, rest];
  });
}

/** As `wrap`, but ends in an ellipsis after `most` lines. */
export function clip(text: string, columns: number, most: number): string[] {
  const lines = wrap(text, columns);
  if (lines.length <= most) return lines;
  return [...lines.slice(0, most - 1), `${startOf(lines.slice(most - 1, most + 1).join(" "), columns - 1).trimEnd()}…`];
}

/** As much as fits, and never nothing. */
function startOf(text: string, columns: number): string {
  let used = 0;
  for (const { segment, index } of GRAPHEMES.segment(text)) {
    used += WIDE.test(segment) ? 2 : 1;
    if (used > columns && index > 0) return text.slice(0, index);
  }
  return text;
}

export function plural(number: number, noun: string, many = `${noun}s`): string {
  return `${number} ${number === 1 ? noun : many}`;
}

/** `YYYY-MM-DD HH:MM` on this machine's clock. */
export function localTime(utc: string | null): string {
  const time = new Date(utc ?? NaN);
  if (Number.isNaN(time.getTime())) return "undated";
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16).replace("T", " ");
}
