/** Oh-My-Pi's extension interface, made to behave as Pi's, for which the other files are written. */
import type { ExtensionAPI, ExtensionContext, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { isOmp } from "./host.ts";
import { asObject, asStrings, type JsonObject } from "./json.ts";

type Handler = (event: JsonObject, ctx: ExtensionContext) => unknown;
type Subscribe = (event: string, handler: Handler) => void;

/** Its approval modes take any other tool for one that runs code. */
const APPROVALS: Record<string, string> = { memory_search: "read", memory_note: "write", memory_close: "write" };

const adapted = new WeakSet<ExtensionAPI>();

/** In Pi, and for what has been adapted already, this is `host` itself. */
export function asPi(host: ExtensionAPI): ExtensionAPI {
  if (!isOmp() || adapted.has(host)) return host;
  const pi: ExtensionAPI = Object.assign(Object.create(host), {
    on: (event: string, handler: Handler) => subscribe(host.on.bind(host) as unknown as Subscribe, event, handler),
    registerTool: (tool: ToolDefinition) => host.registerTool(listed(tool)),
    getAllTools: () => orNone(() => host.getAllTools()),
    getCommands: () => orNone(() => host.getCommands()),
    // Its own `recall` searches another memory, and takes no id.
    getActiveTools: () => orNone(() => host.getActiveTools()).filter((name) => name !== "recall" || !isBuiltIn(pi, name)),
  });
  adapted.add(pi);
  return pi;
}

function subscribe(on: Subscribe, name: string, handler: Handler): void {
  // It shows this hook a command and then runs the command as well. Unlike Pi, it never takes one for a prompt.
  if (name === "input") return;
  on(name, name === "before_agent_start" ? withSections(handler) : handler);
  if (name !== "session_start") return;
  // It runs the factory once, and then changes the session in place.
  on("session_switch", handler);
  on("session_branch", (event, ctx) => handler({ ...event, reason: "fork" }, ctx));
}

/** Its system prompt is a list of blocks, to which a hook adds by returning a longer list. */
function withSections(handler: Handler): Handler {
  return async (event, ctx) => {
    const sections: Record<string, string> = {};
    const result = await handler({ ...event, systemPromptOptions: { sections } }, ctx);
    const added = Object.entries(sections).map(([name, text]) => `<${name}>\n${text}\n</${name}>`);
    const blocks = asStrings(event.systemPrompt);
    return blocks && added.length > 0 ? { ...asObject(result), systemPrompt: [...blocks, ...added] } : result;
  };
}

/** It leaves a tool that is not `essential` for the model to discover, and has no place for guidelines. */
function listed(tool: ToolDefinition): ToolDefinition {
  const description = [tool.description, ...(tool.promptGuidelines ?? [])].join("\n");
  return Object.assign({ loadMode: "essential", approval: APPROVALS[tool.name] }, tool, { description });
}

function isBuiltIn(pi: ExtensionAPI, tool: string): boolean {
  return pi.getAllTools().some(({ name, sourceInfo }) => name === tool && sourceInfo?.source === "builtin");
}

/** In the agent that `/tan` starts, hooks fire but these calls throw. In `tool_call` that would block the tool. */
function orNone<T>(list: () => T[]): T[] {
  try {
    return list();
  } catch {
    return [];
  }
}
