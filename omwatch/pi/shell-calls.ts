/** Recognising the tool calls that run a shell. Users choose the prefixes of Lean Context's tools. */
import { asObject, asStrings, type JsonObject } from "./json.ts";

export interface ShellCall {
  command: string;
  /** The `cwd` argument, as given. */
  cwd?: string;
  /** For a shell that keeps its folder between calls: a name that all tools of its server share. */
  server?: string;
}

const SHELL_LANGUAGE = /^(shell|bash|sh)$/i;

/** `declared` gives the names of the parameters in the tool's schema. */
export function shellCalls(tool: string, given: unknown, declared: () => string[]): ShellCall[] {
  const input = asObject(given) ?? {};
  if (/(^bash|shell)$/.test(tool)) {
    // Pi's own shell, and pi-lean-ctx's `ctx_shell` that wraps it, ignore a `cwd` and start afresh each time.
    const parameters = declared();
    if (parameters.includes("command") && !parameters.includes("cwd")) return commandIn({ command: input.command });
    if (tool === "bash") return commandIn(input);
  }
  const args = tool.endsWith("lean_ctx") && asStrings(input.args);
  if (args) return [{ command: ["lean-ctx", ...args].map(quote).join(" ") }];
  return leanContextCalls(tool, input, tool.replace(/(ctx_)*(shell|call|ctx)$/, ""));
}

function leanContextCalls(tool: string, input: JsonObject, server: string): ShellCall[] {
  if (tool.endsWith("shell")) return commandIn(input, server);
  if (tool.endsWith("ctx_execute")) return [input, ...batchOf(input.items)].flatMap(codeIn);
  if (tool.endsWith("ctx_call") && typeof input.name === "string") {
    // Lean Context takes the arguments beside `name` when there are none under `arguments`.
    return leanContextCalls(input.name, asObject(input.arguments) ?? input, server);
  }
  if (tool.endsWith("ctx") && typeof input.tool === "string") {
    return leanContextCalls(`ctx_${input.tool}`, { ...input, tool: undefined }, server);
  }
  return [];
}

function commandIn(input: JsonObject, server?: string): ShellCall[] {
  // Lean Context takes `cmd` too, though its schema does not say so.
  const command = [input.command, input.cmd].find((each) => typeof each === "string");
  return command === undefined ? [] : [{ command, cwd: typeof input.cwd === "string" ? input.cwd : undefined, server }];
}

/** Of the arguments of `ctx_execute`. */
export function isShellCode(input: JsonObject): input is JsonObject & { code: string } {
  return typeof input.code === "string" && SHELL_LANGUAGE.test(String(input.language));
}

function codeIn(item: unknown): ShellCall[] {
  const input = asObject(item) ?? {};
  return isShellCode(input) ? [{ command: input.code }] : [];
}

function batchOf(items: unknown): unknown[] {
  try {
    const parsed: unknown = typeof items === "string" ? JSON.parse(items) : items;
    return Array.isArray(parsed) ? parsed : [];
  } catch {
    return [];
  }
}

export function quote(word: string): string {
  return /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
