/** Having `bootstrap.py` install the package's omwatch, at first and after each update. Pi never waits for it. */
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rm, stat, utimes } from "node:fs/promises";
import type { Socket } from "node:net";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Failure, failure } from "./client.ts";
import { agentDirectory } from "./endpoint.ts";
import { isOlder, isPrivate, omwatchCommand, privateFolder, shorten } from "./installation.ts";
import { asObject, asStrings, readObject } from "./json.ts";
import { say, warnOnce } from "./notices.ts";
import { findPython } from "./python.ts";
import { openSessions } from "./session-state.ts";
import { takeWelcome } from "./welcome.ts";

export const PACKAGE_ROOT = resolve(fileURLToPath(new URL("../..", import.meta.url)));


const MAX_REASON_LENGTH = 1500;
const NO_PYTHON = "It needs Python 3.11 or newer, and none is on the PATH. Install that or uv.";

type Tell = (text: string, level: "info" | "warning") => void;

let begun = false;
let absence: Failure | undefined;

/** Why there is no daemon, while omwatch is being set up or could not be. */
export function setUpTrouble(): Failure | undefined {
  return absence;
}

export function registerSetUp(pi: ExtensionAPI): void {
  pi.on("session_start", (_event, ctx) => {
    // Once for each load: a Pi that is open during `pi remove` must not bring omwatch back.
    if (begun || !isPrivate()) return;
    begun = true;
    const [[python], { hasUI }] = [omwatchCommand(), ctx];
    const [isMissing, tell, untold] = [python === undefined || !existsSync(python), teller(ctx), takeFailure()];
    if (isMissing) absence = failure("set_up", `omwatch is being set up, which takes a minute or two${untold ? `. The last try failed: ${untold}` : ""}`);
    if (untold) tell(`the last set-up did not finish, and it is being tried again. ${untold}`, "warning");
    setUp(tell, ctx.cwd, isMissing)
      .catch((error: Error) => `${error.message}.`)
      .then((reason) => finish(tell, reason, isMissing))
      .then(() => (hasUI ? takeWelcome() : undefined))
      .then((welcome) => welcome && tell(welcome, "info"), () => {});
  });
}

/** For a package that stands down: nothing else would say that `pi install` or `pi update` has changed nothing. */
export function warnOfOlderCopy(pi: ExtensionAPI, copy: string): void {
  pi.on("session_start", (_event, ctx) => {
    const [theirs, ours] = [join(copy, "install.json"), join(PACKAGE_ROOT, "package.json")].map((each) => readObject(each)?.version);
    if (typeof theirs !== "string" || !isOlder(theirs, String(ours))) return;
    const fix = `To use the package, run \`omwatch uninstall\` or delete ${shorten(copy)}, then /reload. All data is kept.`;
    warnOnce(ctx, "version", `the package is version ${ours}, but ${theirs} was installed before and stays in use. ${fix}`);
  });
}

/** Returns the cause and the fix, if it failed. */
async function setUp(tell: Tell, project: string, isMissing: boolean): Promise<string | undefined> {
  const [now, record] = [await fingerprint(PACKAGE_ROOT), join(privateFolder(), "packages.json")];
  const known = asObject(readObject(record)?.[PACKAGE_ROOT]);
  // The daemon must know each project whose own settings may list the package.
  const isNewHere = existsSync(join(project, ".pi", "settings.json")) && !asStrings(known?.projects)?.includes(project);
  if (!isMissing && !isNewHere && known?.fingerprint === now) {
    // The daemon of a package that is only being tried out stays for as long as this goes on.
    await utimes(record, new Date(), new Date()).catch(() => {});
    return undefined;
  }
  absence ??= failure("set_up", "omwatch is being updated");
  const python = await findPython();
  if (python === undefined) return NO_PYTHON;
  if (isMissing) tell(announcement(), "info");
  return run([...python, "-I", join(PACKAGE_ROOT, "omwatch", "install", "bootstrap.py"), agentDirectory(), now, project]);
}

function finish(tell: Tell, reason: string | undefined, isMissing: boolean): void {
  absence = undefined;
  if (reason === undefined) return;
  // What it has got to may be enough for `omwatch start`, which the reason then advises.
  if (omwatchCommand().length === 0) absence = failure("set_up", `omwatch could not be set up. ${reason}`);
  tell(`${isMissing ? "the set-up" : "the update"} did not finish, and /reload tries again. ${reason}`, "warning");
  takeFailure();
}

/** Why a set-up failed after the Pi that began it had ended. It is given once. */
function takeFailure(): string | undefined {
  const file = join(privateFolder(), "failure.json");
  const reason = readObject(file)?.reason;
  rm(file, { force: true }).catch(() => {});
  return typeof reason === "string" ? oneLine(reason) : undefined;
}

function oneLine(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ").trim().slice(-MAX_REASON_LENGTH);
}

function announcement(): string {
  return (
    `installing its Python program and libraries from PyPI into ${shorten(privateFolder())}, in the background. ` +
    "It will keep the conversation of every session, past ones too, on this machine and with recognised secrets masked: " +
    "prompts, replies, commands, and the start and end of tool output. `/omwatch off` keeps part of a session out, " +
    "`/omwatch forget` erases, and `exclude` in its config keeps a project out."
  );
}

/** The session may have been replaced by then, or under `pi -p` have ended. */
function teller(ctx: ExtensionContext): Tell {
  const { hasUI } = ctx;
  return (text, level) => {
    const isSaid = [ctx, ...openSessions().map((each) => each.ctx)].some((each) => say(each, text, level));
    if (!isSaid && !hasUI) console.error(`omwatch: ${text}`);
  };
}

/** Changes whenever `pi update`, or an edit, changes what the environment is built from. */
export async function fingerprint(root: string): Promise<string> {
  const inner = await readdir(join(root, "omwatch"), { recursive: true });
  const sources = inner.filter((name) => /\.(py|sql|ts|json|txt|html|css|js|svg)$/.test(name)).map((name) => join("omwatch", name));
  const names = ["pyproject.toml", ...sources.sort()];
  const found = await Promise.all(names.map((name) => stat(join(root, name))));
  const stamps = found.map(({ size, mtimeMs }, at) => `${names[at]} ${size} ${mtimeMs}`);
  return createHash("sha256").update(stamps.join("\n")).digest("hex").slice(0, 16);
}



/** Detached, so that it finishes even if Pi ends first. */
function run([program = "", ...args]: string[]): Promise<string | undefined> {
  return new Promise((done) => {
    const child = spawn(program, args, { cwd: "/", detached: true, stdio: ["ignore", "ignore", "pipe"] });
    let said = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => (said += text));
    child.on("error", (error) => done(`${error.message}.`));
    child.on("close", (code) => {
      const reason = oneLine(said) || "It was interrupted.";
      done(code === 0 ? undefined : basename(program) === "uv" && said.startsWith("error") ? `${NO_PYTHON} (uv: ${reason})` : reason);
    });
    child.unref();
    (child.stderr as Socket).unref?.();
  });
}
