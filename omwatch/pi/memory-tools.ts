/** The agent's memory tools. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { defaultTimeout, type Reply } from "./client.ts";
import { withConsent } from "./consent.ts";
import { ask } from "./daemon.ts";
import { parts } from "./installation.ts";
import type { JsonObject } from "./json.ts";
import { isOff } from "./off-switch.ts";
import { describePlace } from "./session.ts";
import { flushAndWait } from "./sync.ts";
import { registerTools, type Tool } from "./tool-kit.ts";

const NOTE_TYPES = ["person", "org", "preference", "topic", "decision", "workstream", "procedure"];
const PERSISTENCE_OFF: Reply = {
  ok: false,
  error: { code: "off", message: "Nothing was saved: the user has turned persistence off. `/om:leanctx-sync on` ends that." },
};

export function registerMemoryTools(pi: ExtensionAPI): void {
  registerTools(pi, () => (parts().includes("tools") ? [memorySearch(pi), MEMORY_NOTE, MEMORY_CLOSE] : []));
}

function memorySearch(pi: ExtensionAPI): Tool {
  return {
    name: "memory_search",
    label: "Search what earlier sessions learnt",
    description:
      "Search this project's memories, from every session, and the saved notes. Use it before answering about the user or the " +
      "project's past, and say so if it finds nothing. Give `id` instead of `query` to get a hit's evidence.",
    guidelines: [
      "Call memory_search before answering about the user or the project's past: decisions, conventions, earlier work.",
      "If memory_search finds nothing, say so rather than guess. Memories tell what was true; files tell what is.",
    ],
    properties: {
      query: { type: "string", description: "A question or keywords. Identifiers, paths and error text work well." },
      id: { type: "string", description: "The id of a hit, to see its evidence." },
      scope: {
        type: "string",
        enum: ["project", "global", "all"],
        description: "`project` includes global notes. `global` is only those. `all` adds the user's other projects.",
      },
      type: { type: "string", enum: NOTE_TYPES, description: "Only notes about this type of subject." },
      as_of: { type: "string", description: "YYYY-MM-DD: only what was known on that day." },
      limit: { type: "integer", minimum: 1, maximum: 20 },
    },
    run({ query, id, scope, type, as_of, limit }, ctx, signal) {
      if (id) return afterFlush(ctx, "recall", { id, scope }, signal);
      const has_recall = pi.getActiveTools().includes("recall");
      return afterFlush(ctx, "search", { query, scope, type, as_of, limit, has_recall }, signal);
    },
  };
}

const MEMORY_NOTE: Tool = {
  name: "memory_note",
  label: "Save a lasting fact",
  description:
    "Save one fact that will still matter in later sessions: a decision, a preference, a convention. One sentence " +
    "on one line, 400 characters at most, with no secrets. If it contradicts a note, close that with memory_close.",
  guidelines: ["Save what will last with memory_note, one fact a call. Leave out what is passing, or plain from the files."],
  properties: {
    text: { type: "string", description: "The fact, worded so that it stands alone." },
    global: { type: "boolean", description: "It holds in every project, as a preference of the user's does." },
    core: { type: "boolean", description: "It must always be in view. Use this rarely." },
    type: { type: "string", enum: NOTE_TYPES, description: "What its subject is." },
    name: { type: "string", description: "Who or what it is about." },
    aliases: { type: "array", items: { type: "string" } },
    trust: { type: "string", enum: ["stated", "observed", "inferred", "external"], description: "`stated` if the user said it." },
    since: { type: "string", description: "YYYY-MM-DD or YYYY-MM, if it became true before today." },
    tags: { type: "array", items: { type: "string" } },
    evidence: { type: "string", description: "The words that it came from." },
    pointer: { type: "string", description: "Instead of evidence: the id of a memory that shows it." },
  },
  required: ["text"],
  async run(input, ctx, signal) {
    if (isOff()) return PERSISTENCE_OFF;
    // Only the declared arguments, so that a model cannot choose the store or the privacy level.
    const fields = Object.fromEntries(Object.keys(MEMORY_NOTE.properties).map((name) => [name, input[name]]));
    if (input.pointer) return afterFlush(ctx, "note_add", fields, signal);
    return ask(ctx, "note_add", { ...fields, agent: true, ...describePlace(ctx) }, { signal });
  },
};

const MEMORY_CLOSE: Tool = {
  name: "memory_close",
  label: "Close a note that is no longer true",
  description: "Close a saved note that has been contradicted or has ended. Find its id with memory_search first.",
  guidelines: ["When a note is contradicted, save the new fact, then close the old note with memory_close."],
  properties: {
    id: { type: "string", description: "The note's id." },
    until: { type: "string", description: "YYYY-MM-DD: the first day on which it was no longer true. Default: today." },
  },
  required: ["id"],
  async run({ id, until }, ctx, signal) {
    if (isOff()) return PERSISTENCE_OFF;
    return ask(ctx, "note_close", { id, until, agent: true, ...describePlace(ctx) }, { signal });
  },
};

/** The flush and the request share one deadline, so a frozen daemon costs one wait. */
async function afterFlush(ctx: ExtensionContext, op: string, fields: JsonObject, signal?: AbortSignal): Promise<Reply> {
  const deadline = performance.now() + defaultTimeout();
  await flushAndWait(ctx, "recall", signal);
  const leftMs = Math.max(1, Math.floor(deadline - performance.now()));
  // Once the user has confirmed something, the deadline starts afresh.
  const send = (consent: JsonObject) =>
    ask(ctx, op, { ...fields, ...consent, agent: true, ...describePlace(ctx) }, { signal, timeoutMs: consent.confirmed ? undefined : leftMs });
  return withConsent(ctx, send, signal);
}
