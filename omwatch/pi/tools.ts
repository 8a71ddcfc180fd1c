/** omwatch's own tools. tools.json is generated from the operations, and says what each one runs. */
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { defaultTimeout, failure, type Reply } from "./client.ts";
import { withConsent } from "./consent.ts";
import { ask } from "./daemon.ts";
import { isOmp } from "./host.ts";
import { parts, runOmwatch } from "./installation.ts";
import { asObject, type JsonObject, readObject } from "./json.ts";
import { clip, inert, wrap } from "./menu-text.ts";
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
  annotations: { readOnlyHint: boolean };
  /** A tool runs either this omwatch command or the operation `op`. */
  command?: string[];
  op: string;
  /** The socket's field for each argument. */
  fields: Record<string, string>;
  /** The fields that make it wait for a flush. Null means that it always waits. */
  readsSessionsFor: string[] | null;
}

type Handler = (input: JsonObject, ctx: ExtensionContext, signal?: AbortSignal) => Promise<Reply>;

// Not imported: Pi would exit if the file were missing.
const TOOLS = readObject(new URL("tools.json", import.meta.url)) as Record<string, Tool> | undefined;

const COLLAPSED_LINES = 4;
const PLACE_OF_A_HIT = /^\[\w{12}\] (\S+ \w+)[^:]*: /;
const COMMAND_TIMEOUT_MS = 60_000;
const MAX_COMMAND_OUTPUT = 12_000;
export const OUTAGES = new Set(["absent", "starting", "set_up", "timeout", "disconnected", "bad_reply", "bad_version"]);
const PERSISTENCE_OFF = failure("off", "Nothing was saved: the user has turned persistence off. `/omwatch on` ends that.");

export function registerTools(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, ctx) => {
    if (TOOLS === undefined) return warnOnce(ctx, "version", `the extension's tools.json could not be read. ${REINSTALL}`);
    // In this hook, a duplicate name would silently shadow another extension's tool.
    const taken = new Set(pi.getAllTools().map((tool) => tool.name));
    const installed = parts();
    for (const [name, tool] of Object.entries(TOOLS)) {
      const handler = tool.command ? commandHandler(tool.command) : operationHandler(pi, tool);
      if (installed.includes(tool.part) && !taken.has(name)) pi.registerTool(definition(name, tool, handler));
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
    // Oh-My-Pi calls a renderer with other arguments.
    renderResult: isOmp() ? undefined : renderResult,
    async execute(_id, input, signal, _onUpdate, ctx) {
      const reply = await handler(asObject(input) ?? {}, ctx, signal);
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

/** The text is written for the model, so the user sees only the start of each of its first lines until they expand it. */
const renderResult: ToolDefinition["renderResult"] = ({ content }, { expanded }, theme) => ({
  invalidate() {},
  render(columns) {
    const text = inert(content.map((block) => (block.type === "text" ? block.text : "")).join("\n"));
    const [whole, lines] = [wrap(text, columns), text.split("\n").filter(Boolean)];
    if (expanded || whole.length <= COLLAPSED_LINES) return whole.map((line) => theme.fg("toolOutput", line));
    const starts = lines.slice(0, COLLAPSED_LINES).flatMap((line) => clip(line.replace(PLACE_OF_A_HIT, "$1: "), columns, 1));
    return [...starts.map((line) => theme.fg("toolOutput", line)), theme.fg("muted", clip(`${whole.length} lines; expand to see them`, columns, 1).join(""))];
  },
});

function operationHandler(pi: ExtensionAPI, tool: Tool): Handler {
  return async (input, ctx, signal) => {
    if (!tool.annotations.readOnlyHint && isOff(ctx)) return PERSISTENCE_OFF;
    // Only the declared arguments, so that a model cannot choose the store or the privacy level.
    const fields: JsonObject = Object.fromEntries(Object.entries(tool.fields).map(([argument, field]) => [field, input[argument]]));
    if (tool.annotations.readOnlyHint) {
      fields.session_file = describeSession(ctx)?.session_file;
      fields.has_recall = pi.getActiveTools().includes("recall");
    }
    const waits = tool.readsSessionsFor?.some((field) => fields[field]) ?? true;
    return (waits ? afterFlush : askAsAgent)(ctx, tool.op, fields, signal);
  };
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

function commandHandler(command: string[]): Handler {
  return async (_input, ctx, signal) => {
    const done = await runOmwatch(command, { cwd: ctx.cwd, timeoutMs: COMMAND_TIMEOUT_MS, signal });
    if (done?.out) return { ok: true, text: done.out.slice(0, MAX_COMMAND_OUTPUT).trimEnd() };
    const message = done?.err.trim() || `\`omwatch ${command.join(" ")}\` could not run, or took over a minute.`;
    return failure("command", message);
  };
}
