/** The arguments of `/om:leanctx-sync`: reading them and completing them. */

export const USAGE = "Usage: /om:leanctx-sync [--all] [--rescan] | off | on";

const FLAGS = new Map([
  ["--all", "From now on, offer this project's low and medium observations to Lean Context too"],
  ["--rescan", "Read this session again, and repair omwatch's facts in Lean Context"],
]);
const POSITIONS = new Map([
  ["off", "Keep what follows out of memory"],
  ["on", "Keep memories again"],
]);

export interface SyncFlags {
  all: boolean;
  rescan: boolean;
}

interface Completion {
  value: string;
  label: string;
  description: string;
}

export function parseArguments(text: string): SyncFlags | "off" | "on" | undefined {
  const trimmed = text.trim();
  if (trimmed === "off" || trimmed === "on") return trimmed;
  const words = trimmed.split(/\s+/).filter(Boolean);
  if (!words.every((word) => FLAGS.has(word))) return undefined;
  return { all: words.includes("--all"), rescan: words.includes("--rescan") };
}

export function completeArguments(text: string): Completion[] {
  const given = text.trimStart().split(/\s+/);
  const partial = given.pop() ?? "";
  if (!given.every((word) => FLAGS.has(word))) return [];
  return (
    [...FLAGS, ...(given.length === 0 ? POSITIONS : [])]
      // While a word that is already whole is on offer, Enter picks it instead of running the command.
      .filter(([word]) => word.startsWith(partial) && word !== partial && !given.includes(word))
      // Pi replaces all the arguments with the value, not only the last word.
      .map(([word, description]) => ({ value: [...given, word].join(" "), label: word, description }))
  );
}
