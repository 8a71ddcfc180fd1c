import assert from "node:assert/strict";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { findPython } from "../../omwatch/pi/python.ts";
import { fingerprint } from "../../omwatch/pi/set-up.ts";
import { standsDownOnWindows } from "../../omwatch/pi/windows.ts";

/** Each program notes that it ran. */
function folderWith(t: TestContext, scripts: Record<string, string>): string {
  const folder = mkdtempSync(join(tmpdir(), "omwatch-"));
  t.after(() => rmSync(folder, { recursive: true }));
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(folder, name), `#!/bin/sh\n: > "$0.ran"\n${script}\n`, { mode: 0o755 });
  }
  return folder;
}

const TOO_NEW = 'case "$3" in *"< (3, 15)"*) exit 1; esac';

test("macOS's stub of python3 is never run", async (t) => {
  const [system, brew] = [folderWith(t, { python3: "", "xcode-select": "" }), folderWith(t, { python3: "" })];
  assert.deepEqual(await findPython("darwin", `${system}:${brew}`), [join(brew, "python3")]);
  assert.equal(existsSync(join(system, "python3.ran")), false);
  assert.deepEqual(await findPython("linux", `${system}:${brew}`), [join(system, "python3")]);
});

test("a Python with no wheels yet comes after an older one and after uv", async (t) => {
  const [newest, older, uv] = [folderWith(t, { python3: TOO_NEW }), folderWith(t, { "python3.12": "" }), folderWith(t, { uv: "" })];
  assert.deepEqual(await findPython("linux", `${newest}:${older}`), [join(older, "python3.12")]);
  assert.ok((await findPython("linux", `${newest}:${uv}`))?.includes("3.13"));
  assert.deepEqual(await findPython("linux", newest), [join(newest, "python3")]);
});

test("on Windows it only says to use WSL", (t) => {
  const notices: string[] = [];
  const ctx = { hasUI: true, ui: { notify: (text: string) => notices.push(text) }, sessionManager: { getSessionId: () => "one" } };
  const pi = { on: (_name: string, handler: (event: object, ctx: object) => void) => [handler({}, ctx), handler({}, ctx)] };
  assert.equal(standsDownOnWindows(pi as never), false);
  t.mock.property(process, "platform", "win32");
  assert.equal(standsDownOnWindows(pi as never), true);
  assert.equal(notices.length, 1);
  assert.match(notices[0] ?? "", /WSL/);
});

test("an update of the web pages alone changes the package's fingerprint, and compiled files do not", async (t) => {
  const root = folderWith(t, { "pyproject.toml": "" });
  mkdirSync(join(root, "omwatch"));
  for (const name of ["home.html", "frame.css", "live.js", "icon.svg", "paths.pyc"]) {
    const before = await fingerprint(root);
    writeFileSync(join(root, "omwatch", name), "");
    assert.equal((await fingerprint(root)) === before, name.endsWith(".pyc"), name);
  }
});
