/** The shell commands in calls of Oh-My-Pi's own tools. */
import { homedir } from "node:os";
import { asObject, asStrings, type JsonObject } from "./json.ts";
import { quote, type ShellCall } from "./shell-calls.ts";

const VARIABLE_NAME = /^[A-Za-z_]\w*$/;
const BASH_CELL = /^[ \t]*%%bash\b.*\n/m;
/** `!command` and `name = !command`, with the lines that a backslash joins to them. */
const ESCAPED_LINE = /^[ \t]*(?:[\w., \t]+=[ \t]*)?!(?!=)((?:.*\\\n)*.*)/gm;

/** Undefined for a tool that is not one of those. */
export function ompShellCalls(tool: string, given: unknown): ShellCall[] | undefined {
  const input = asObject(given) ?? {};
  if (tool === "bash") return typeof input.command === "string" ? [placed(input.command, input)] : [];
  if (tool === "hub") return input.op === "start" && typeof input.application === "string" ? [started(input.application, input)] : [];
  if (tool === "eval") return input.language !== "js" && typeof input.code === "string" ? inPythonCell(input.code) : [];
  return undefined;
}

function started(application: string, input: JsonObject): ShellCall {
  return placed([application, ...(asStrings(input.args) ?? [])].map(quote).join(" "), input);
}

/** The `env` argument is put before the command, since it decides what the command's variables mean. */
function placed(command: string, { env, cwd }: JsonObject): ShellCall {
  const variables = Object.entries(asObject(env) ?? {}).filter(([name]) => VARIABLE_NAME.test(name));
  const settings = variables.map(([name, value]) => `export ${name}=${quote(String(value))}; `);
  return { command: settings.join("") + command, cwd: typeof cwd === "string" ? folder(cwd) : undefined };
}

/** It drops a leading `@` or `file://`, and takes `~name` for `~/name`. */
function folder(cwd: string): string {
  return cwd.replace(/^(@(?=[/~])|file:\/\/)/, "").replace(/^~\/?/, () => `${homedir()}/`);
}

function inPythonCell(code: string): ShellCall[] {
  const cell = BASH_CELL.exec(code);
  const lines = [...code.slice(0, cell?.index).matchAll(ESCAPED_LINE)].map(([, command = ""]) => ({ command }));
  return cell ? [...lines, { command: code.slice(cell.index + cell[0].length) }] : lines;
}
