/** Finding, completing and running a subcommand of `/omwatch`. Nothing here throws. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { oneLine } from "./menu-text.ts";
import { say } from "./notices.ts";

const HELP = ["help", "--help", "-h"];
const MAX_ECHO_LENGTH = 40;

interface Subcommand {
  description: string;
  /** `text` is all that follows its name. */
  run: (ctx: ExtensionContext, text: string) => Promise<void>;
  /** What may follow its name, with descriptions. */
  words?: Record<string, string>;
}

export type Subcommands = Record<string, Subcommand>;

export interface Completion {
  value: string;
  label: string;
  description: string;
}

export async function runSubcommand(subcommands: Subcommands, ctx: ExtensionContext, typed: string): Promise<void> {
  const [, name = "", text = ""] = /^(\S*)\s*(.*)$/s.exec(typed.trim()) ?? [];
  const subcommand = find(subcommands, name);
  try {
    // `/omwatch note --help` must not become a note.
    if (HELP.includes(name) || text === "--help") say(ctx, usage(subcommands));
    else if (subcommand) await subcommand.run(ctx, text);
    else say(ctx, `there is no subcommand "${oneLine(name.slice(0, MAX_ECHO_LENGTH))}". ${usage(subcommands)}`, "warning");
  } catch (error) {
    // Also reached when the session is replaced under an open dialog, and then nobody is left to tell.
    say(ctx, `${name} failed: ${oneLine(error instanceof Error ? error.message : String(error))}`, "warning");
  }
}

export function completeSubcommand(subcommands: Subcommands, typed: string): Completion[] {
  const given = typed.trimStart().split(/\s+/);
  const partial = given.pop() ?? "";
  const [name, ...rest] = given;
  const offered = name === undefined ? describe(subcommands) : Object.entries(find(subcommands, name)?.words ?? {});
  // While anything is on offer, Enter picks it instead of running the command. So after a subcommand, which may
  // stand alone or go on in the user's own words, only the start of a word is completed.
  if (name !== undefined && (partial === "" || !rest.every((word) => word.startsWith("--") && word !== "--matching"))) return [];
  return completions(given, partial, offered);
}

/** The offered words that begin with `partial`, each after the words that are `given` already. */
export function completions(given: string[], partial: string, offered: [word: string, description: string][]): Completion[] {
  return (
    offered
      // While a word that is already whole is on offer, Enter picks it instead of running the command.
      .filter(([word]) => word.startsWith(partial) && word !== partial && !given.includes(word))
      // Pi replaces all the arguments with the value, not only the last word.
      .map(([word, description]) => ({ value: [...given, word].join(" "), label: word, description }))
  );
}

function find(subcommands: Subcommands, name: string): Subcommand | undefined {
  return Object.hasOwn(subcommands, name) ? subcommands[name] : undefined;
}

function describe(subcommands: Subcommands): [string, string][] {
  return Object.entries(subcommands).map(([name, { description }]) => [name, description]);
}

function usage(subcommands: Subcommands): string {
  return ["/omwatch takes:", ...describe(subcommands).map(([name, description]) => `  ${name.padEnd(9)} ${description}`)].join("\n");
}
