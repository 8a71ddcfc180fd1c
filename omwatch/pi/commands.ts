/** The slash commands: `/om:leanctx-sync` and `/omwatch`. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { STATUS_COMMAND, SYNC_COMMAND, warnOfBridge } from "./bridge.ts";
import { type Success, UNREADABLE } from "./client.ts";
import { ask } from "./daemon.ts";
import { isOmp } from "./host.ts";
import { asObject, asStrings } from "./json.ts";
import { doctor } from "./menu-doctor.ts";
import { forget } from "./menu-forget.ts";
import { note } from "./menu-notes.ts";
import { search } from "./menu-search.ts";
import { sessions } from "./menu-sessions.ts";
import { setup } from "./menu-setup.ts";
import { plural } from "./menu-text.ts";
import { why } from "./menu-why.ts";
import { type Completion, completeSubcommand, completions, runSubcommand, type Subcommands } from "./menu.ts";
import { reportFailure, say, show } from "./notices.ts";
import { isOff, turn } from "./off-switch.ts";
import { describeSession } from "./session.ts";
import { flush } from "./sync.ts";

const USAGE = "Usage: /om:leanctx-sync [--all] [--rescan] | off | on";
const TYPED = new RegExp(`^\\s*/(${SYNC_COMMAND}|${STATUS_COMMAND})(:\\d+)?(?:\\s+(.*))?$`, "s");
const SYNC_TIMEOUT_SECONDS = 30;
const STILL_OFF = "This session: persistence is off. `/omwatch on` turns it on.";

const FLAGS = new Map([
  ["--all", "From now on, offer this project's low and medium observations to Lean Context too"],
  ["--rescan", "Read this session again, and repair omwatch's facts in Lean Context"],
]);
const POSITIONS = { off: "Keep what follows out of memory", on: "Keep memories again" };
const KNOWLEDGE = new Map<unknown, string>([
  ["synced", "Lean Context is in sync."],
  ["pending", "Lean Context is still catching up."],
  ["failed", "Lean Context is behind. Nothing is lost, and it will be retried."],
  ["off", "Lean Context was skipped: it is not installed, is turned off, or has no project folder to serve."],
]);

interface SyncFlags {
  all: boolean;
  rescan: boolean;
}

export function registerCommands(pi: ExtensionAPI): void {
  const subcommands = subcommandsOf(pi);
  const omwatch = (text: string, ctx: ExtensionContext) => (text.trim() ? runSubcommand(subcommands, ctx, text) : showStatus(ctx));

  pi.registerCommand(SYNC_COMMAND, {
    description: "Sync this session's memories now, or turn persistence off or on",
    getArgumentCompletions: completeArguments,
    handler: (text, ctx) => syncOrTurn(pi, ctx, text),
  });
  pi.registerCommand(STATUS_COMMAND, {
    description: "Show the memory's status, or search, note, forget, resume a session or set it up",
    getArgumentCompletions: (text) => completeSubcommand(subcommands, text),
    handler: omwatch,
  });

  pi.on("session_start", (_event, ctx) => warnOfBridge(pi, ctx));
  // Where two extensions have one command, Pi sends what the user typed here, on its way to the model.
  pi.on("input", async ({ text, source }, ctx) => {
    const [, name, number, rest = ""] = TYPED.exec(text) ?? [];
    if (name === undefined) return undefined;
    // What `turnBridgeOff` sent comes back here in a Pi that runs no commands for extensions.
    if (number && source === "extension") return { action: "handled" };
    await (name === SYNC_COMMAND ? syncOrTurn(pi, ctx, rest) : omwatch(rest, ctx));
    return { action: "handled" };
  });
}

function subcommandsOf(pi: ExtensionAPI): Subcommands {
  const turning = (position: "off" | "on") => async (ctx: ExtensionContext, text: string) => {
    if (text !== "") say(ctx, `nothing was changed. Usage: /omwatch ${position}`, "warning");
    else if (turn(pi, ctx, position)) say(ctx, turned(position));
  };
  return {
    search: { description: "Search notes, memories and sessions", run: search, words: { "--all": "In every project" } },
    sessions: { description: "Read or resume a past session", run: sessions },
    why: { description: "Show the conversation behind a line, a file or a commit", run: why },
    note: {
      description: "Save a note, or list the notes",
      run: note,
      words: {
        list: "List the current notes",
        close: "End a note that is no longer true",
        "--global": "It holds in every project",
        "--core": "Keep it in the system prompt",
      },
    },
    forget: {
      description: "Erase an id, some text or this session",
      run: forget,
      words: { "--session": "This session, or the one with an id", "--matching": "All that holds some text" },
    },
    off: { description: POSITIONS.off, run: turning("off") },
    on: { description: POSITIONS.on, run: turning("on") },
    status: { description: "Show the state of the daemon", run: showStatus, words: { "--verbose": "With the details" } },
    doctor: { description: "Check the installation", run: doctor, words: { "--deep": "Also read the whole archive" } },
    setup: { description: "Choose the parts and the service", run: setup },
  };
}

async function syncOrTurn(pi: ExtensionAPI, ctx: ExtensionContext, text: string): Promise<void> {
  const wanted = parseArguments(text);
  if (wanted === undefined) say(ctx, USAGE, "warning");
  else if (typeof wanted === "object") await sync(ctx, wanted);
  else if (turn(pi, ctx, wanted)) say(ctx, turned(wanted));
}

function turned(position: "off" | "on"): string {
  if (position === "on") return "persistence is on.";
  const ends = `\`/${STATUS_COMMAND} on\`${isOmp() ? "" : ", a new session or /reload"}`;
  return `persistence is off: nothing from here on is kept, and lookups still work. ${ends} turns it on again.`;
}

async function showStatus(ctx: ExtensionContext, text = ""): Promise<void> {
  const reply = await ask(ctx, "status", { project: ctx.cwd, text: true, verbose: text === "--verbose" });
  if (!reply.ok) reportFailure(ctx, reply);
  else if (typeof reply.text !== "string") reportFailure(ctx, UNREADABLE);
  else show(ctx, isOff(ctx) ? `${reply.text}\n${STILL_OFF}` : reply.text, reply.healthy ? "info" : "warning");
}

function parseArguments(text: string): SyncFlags | "off" | "on" | undefined {
  const trimmed = text.trim();
  if (trimmed === "off" || trimmed === "on") return trimmed;
  const words = trimmed.split(/\s+/).filter(Boolean);
  if (!words.every((word) => FLAGS.has(word))) return undefined;
  return { all: words.includes("--all"), rescan: words.includes("--rescan") };
}

function completeArguments(text: string): Completion[] {
  const given = text.trimStart().split(/\s+/);
  const partial = given.pop() ?? "";
  if (!given.every((word) => FLAGS.has(word))) return [];
  return completions(given, partial, [...FLAGS, ...(given.length === 0 ? Object.entries(POSITIONS) : [])]);
}

async function sync(ctx: ExtensionContext, { all, rescan }: SyncFlags): Promise<void> {
  const session = describeSession(ctx);
  const fields = {
    files: session?.session_bytes === undefined ? undefined : [session.session_file],
    // False would undo an earlier `--all`.
    all: all || undefined,
    rescan,
    project: ctx.cwd,
  };
  // Only a flush can name the leaf. With this reason it leaves the wait for Lean Context to the sync.
  const flushed = await flush(ctx, "recall");
  if (flushed?.ok === false && flushed.error.code !== "behind") return reportFailure(ctx, flushed);
  const reply = await ask(ctx, "sync", fields, { timeoutMs: SYNC_TIMEOUT_SECONDS * 1000 });
  if (reply.ok) {
    reportSync(ctx, reply, count(reply.archived) + count(flushed?.ok && flushed.archived));
  } else if (reply.error.code === "timeout") {
    say(ctx, `the sync is not done after ${SYNC_TIMEOUT_SECONDS} s. It goes on in the background; /omwatch shows how far it is.`);
  } else {
    reportFailure(ctx, reply);
  }
}

function reportSync(ctx: ExtensionContext, reply: Success, archived: number): void {
  const problems = [...(asStrings(reply.errors) ?? []), ...ignored(reply.ignored)];
  if (count(reply.bad_lines) + count(reply.bad_records) > 0) {
    const skipped = `${plural(count(reply.bad_lines), "bad line")} and ${plural(count(reply.bad_records), "bad record")}`;
    problems.push(`Skipped ${skipped}; \`/omwatch status --verbose\` shows where.`);
  }
  const summary = [
    `archived ${plural(archived, "new record")}.`,
    KNOWLEDGE.get(reply.knowledge),
    isOff(ctx) && "Persistence is off, and what was said since stays out.",
  ];
  const lines = [summary.filter(Boolean).join(" "), ...problems.map((line) => line.replace(/\p{Cc}+/gu, " "))];
  say(ctx, lines.join("\n"), problems.length > 0 || reply.knowledge === "failed" ? "warning" : "info");
}

function ignored(files: unknown): string[] {
  return Array.isArray(files) ? files.map(asObject).map((file) => `Ignored ${file?.path}: ${file?.reason}.`) : [];
}

function count(value: unknown): number {
  return typeof value === "number" ? value : 0;
}
