/** omwatch's own tools. tools.json describes them to the model, and this file says what each one does. */
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { defaultTimeout, type Reply } from "./client.ts";
import { withConsent } from "./consent.ts";
import { ask } from "./daemon.ts";
import { parts, runOmwatch } from "./installation.ts";
import { asObject, type JsonObject, readObject } from "./json.ts";
import { recovered, REINSTALL, warnOfFailure, warnOnce } from "./notices.ts";
import { isOff } from "./off-switch.ts";
import { describePlace, describeSession } from "./session.ts";
import { flushAndWait } from "./sync.ts";

/** An entry of tools.json. */
interface Tool {
  part: string;
  title: string;
  /** Holds the rule in short, since a custom system prompt drops `guidelines`. */
  description: string;
  guidelines: string[];
  inputSchema: { type: "object"; properties: JsonObject; required: string[] };
}

type Handler = (input: JsonObject, ctx: ExtensionContext, signal?: AbortSignal) => Promise<Reply>;

// Not imported: Pi would exit if the file were missing.
const TOOLS = readObject(new URL("tools.json", import.meta.url)) as Record<string, Tool> | undefined;

const GUARD_TIMEOUT_MS = 60_000;
const MAX_GUARD_LENGTH = 12_000;
const OUTAGES = new Set(["absent", "starting", "set_up", "timeout", "disconnected", "bad_reply", "bad_version", "unknown_op"]);
const PERSISTENCE_OFF: Reply = {
  ok: false,
  error: { code: "off", message: "Nothing was saved: the user has turned persistence off. `/om:leanctx-sync on` ends that." },
};

export function registerTools(pi: ExtensionAPI): void {
  const handlers: Record<string, Handler> = {
    memory_search: search(pi),
    memory_note: addNote,
    memory_close: closeNote,
    guard_check: guard("check"),
    guard_brief: guard("brief"),
    guard_next: guard("next"),
    guard_integrity: guard("check", "--only", "integrity"),
  };

  pi.on("session_start", (_event, ctx) => {
    if (TOOLS === undefined) return warnOnce(ctx, "version", `the extension's tools.json could not be read. ${REINSTALL}`);
    // In this hook, a duplicate name would silently shadow another extension's tool.
    const taken = new Set(pi.getAllTools().map((tool) => tool.name));
    const installed = parts();
    for (const [name, handler] of Object.entries(handlers)) {
      const tool = TOOLS[name];
      if (tool && installed.includes(tool.part) && !taken.has(name)) pi.registerTool(definition(name, tool, handler));
    }
  });
}

function definition(name: string, { title, description, guidelines, inputSchema }: Tool, handler: Handler): ToolDefinition {
  return {
    name,
    label: title,
    description,
    promptSnippet: title,
    promptGuidelines: guidelines,
    parameters: inputSchema as ToolDefinition["parameters"],
    async execute(_id, input, signal, _onUpdate, ctx) {
      // Only the declared arguments, so that a model cannot choose the store or the privacy level.
      const given = asObject(input) ?? {};
      const declared = Object.fromEntries(Object.keys(inputSchema.properties).map((key) => [key, given[key]]));
      const reply = await handler(declared, ctx, signal);
      if (reply.ok) {
        recovered("daemon");
        return { content: [{ type: "text", text: String(reply.text) }], details: { id: reply.id } };
      }
      // A refusal is the daemon's own advice on how to correct the call.
      if (!OUTAGES.has(reply.error.code)) throw new Error(reply.error.message);
      warnOfFailure(ctx, reply);
      const text = `${name} got no result: ${reply.error.message}. This says nothing about what is in memory, and it is safe to repeat later.`;
      return { content: [{ type: "text", text }], details: {} };
    },
  };
}

function search(pi: ExtensionAPI): Handler {
  return ({ id, ...fields }, ctx, signal) => {
    if (id) return afterFlush(ctx, "recall", { id, scope: fields.scope }, signal);
    const asker = { session_file: describeSession(ctx)?.session_file, has_recall: pi.getActiveTools().includes("recall") };
    // On the socket, `agent` says who is asking.
    return afterFlush(ctx, "search", { ...fields, by: fields.agent, ...asker }, signal);
  };
}

async function addNote(input: JsonObject, ctx: ExtensionContext, signal?: AbortSignal): Promise<Reply> {
  if (isOff(ctx)) return PERSISTENCE_OFF;
  if (input.pointer || input.replaces) return afterFlush(ctx, "note_add", input, signal);
  return askAsAgent(ctx, "note_add", input, signal);
}

async function closeNote(input: JsonObject, ctx: ExtensionContext, signal?: AbortSignal): Promise<Reply> {
  if (isOff(ctx)) return PERSISTENCE_OFF;
  return afterFlush(ctx, "note_close", input, signal);
}

/** The flush and the request share one deadline, so a frozen daemon costs one wait. */
async function afterFlush(ctx: ExtensionContext, op: string, fields: JsonObject, signal?: AbortSignal): Promise<Reply> {
  const deadline = performance.now() + defaultTimeout();
  await flushAndWait(ctx, "recall", signal);
  return askAsAgent(ctx, op, fields, signal, Math.max(1, Math.floor(deadline - performance.now())));
}

function askAsAgent(ctx: ExtensionContext, op: string, fields: JsonObject, signal?: AbortSignal, leftMs?: number): Promise<Reply> {
  // Once the user has confirmed something, the deadline starts afresh.
  const send = (consent: JsonObject) =>
    ask(ctx, op, { ...fields, ...consent, agent: true, ...describePlace(ctx) }, { signal, timeoutMs: consent.confirmed ? undefined : leftMs });
  return withConsent(ctx, send, signal);
}

/** The project checks read whole trees, so they run in a process of their own and not in the daemon. */
function guard(command: string, ...options: string[]): Handler {
  return async (_input, ctx, signal) => {
    const done = await runOmwatch(["guard", command, ...options], { cwd: ctx.cwd, timeoutMs: GUARD_TIMEOUT_MS, signal });
    if (done?.out) return { ok: true, text: done.out.slice(0, MAX_GUARD_LENGTH).trimEnd() };
    const message = done?.err.trim() || `The guard's ${command} could not run, or took over a minute.`;
    return { ok: false, error: { code: "command", message } };
  };
}
