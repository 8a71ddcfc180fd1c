import assert from "node:assert/strict";
import { test } from "node:test";
import { asStrings, parseObject } from "../../omwatch/pi/json.ts";
import { quote, shellCalls } from "../../omwatch/pi/shell-calls.ts";
import { classifyCall, recalledId } from "../../omwatch/pi/tool-calls.ts";

const commands = (tool: string, input: unknown) => shellCalls(tool, input, () => []).map((call) => call.command);

test("a shell call is recognised through each of Lean Context's wrappers", () => {
  assert.deepEqual(commands("bash", { command: "ls" }), ["ls"]);
  assert.deepEqual(commands("mcp__lean__ctx_shell", { cmd: "ls" }), ["ls"]);
  assert.deepEqual(commands("ctx_call", { name: "ctx_shell", arguments: { command: "ls" } }), ["ls"]);
  assert.deepEqual(commands("ctx", { tool: "shell", command: "ls" }), ["ls"]);
  assert.deepEqual(commands("ctx_execute", { items: '[{"language": "sh", "code": "ls"}]' }), ["ls"]);
  assert.deepEqual(commands("lean_ctx", { args: ["-c", "echo 'a'"] }), [`lean-ctx -c ${quote("echo 'a'")}`]);
});

test("other tools, other languages and broken input are no shell calls", () => {
  assert.deepEqual(commands("read", { command: "ls" }), []);
  assert.deepEqual(commands("ctx_execute", { language: "python", code: "1" }), []);
  assert.deepEqual(commands("ctx_execute", { items: "[" }), []);
  assert.deepEqual(commands("bash", null), []);
});

test("a cwd counts only where the tool declares one", () => {
  const input = { command: "ls", cwd: "src" };
  assert.equal(shellCalls("bash", input, () => ["command"])[0]?.cwd, undefined);
  assert.equal(shellCalls("bash", input, () => ["command", "cwd"])[0]?.cwd, "src");
});

test("a quoted word stays one word", () => {
  assert.equal(quote("src/a.py"), "src/a.py");
  assert.equal(quote("it's $HOME"), "'it'\\''s $HOME'");
});

test("memory calls are told apart", () => {
  assert.equal(classifyCall("recall", {}), "recall");
  assert.equal(classifyCall("x_ctx_knowledge", { action: "search" }), "lookup");
  assert.equal(classifyCall("ctx_call", { name: "ctx_knowledge", arguments: { action: "remember" } }), "remember");
  assert.equal(classifyCall("ctx_call", { name: "ctx_read" }), undefined);
  assert.equal(recalledId({ query: " 2cddcb613804 " }), "2cddcb613804");
  assert.equal(recalledId({ query: "payments" }), undefined);
});

test("JSON of the wrong shape gives nothing", () => {
  assert.deepEqual(parseObject('{"a": 1}'), { a: 1 });
  for (const text of ["[]", "null", "{"]) assert.equal(parseObject(text), undefined);
  assert.equal(asStrings(["a", 1]), undefined);
});
