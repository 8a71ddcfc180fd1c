/**
 * Where Lean Context's shell is. It starts a new shell for each call, in a folder that it remembers.
 *
 * It moves that folder for a `cwd` argument, and for a `cd` that is the command's first word, whose target it
 * reads literally and before anything runs. Outside its project it may silently refuse, by version and settings.
 * So a position is a list of folders, the likeliest first.
 */
import { existsSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, isAbsolute, relative, sep } from "node:path";
import type { ShellCall } from "./shell-calls.ts";

const MAX_FOLDERS = 8;
/** Stands in for folders too many to list: from the root, every relative path is outside the project. */
const ANYWHERE = "/";
const LEADING_CD = /^\s*cd(?: ((?:[^;|&\n'"]|&(?!&)|'[^']*'|"[^"]*")*)|(?=[;|&\n]|$))/;

interface Move {
  from: string[];
  to: string[];
  /** If another move overlapped this one, their order is unknown. */
  alone: boolean;
}

export class ShellFolder {
  private readonly start: string;
  /** Its project is the folder that Pi's MCP client names. Under a client that names none, it can be the repository. */
  private readonly roots: string[];
  private position: string[];
  private readonly moves = new Map<string, Move>();

  constructor(start: string) {
    this.start = folderAt(start, ".") ?? start;
    this.roots = either([this.start], repositoryOf(this.start));
    this.position = [this.start];
  }

  /** Where this call would run. */
  of({ cwd }: ShellCall): string[] {
    if (!cwd || cwd === ".") return this.position;
    const named = this.named(cwd);
    return either(...(named.length > 0 ? named : [join(this.start, cwd)]).map((each) => this.enter(each, ...this.roots)));
  }

  /** Calls of one message run together, so until this one ends the shell may be on either side of its move. */
  begin(id: string, call: ShellCall): void {
    const from = this.position;
    const to = this.after(call);
    if (String(to) === String(from)) return;
    for (const other of this.moves.values()) other.alone = false;
    this.moves.set(id, { from, to, alone: this.moves.size === 0 });
    this.position = either(to, from);
  }

  end(id: string, output: string, isError: boolean): void {
    const move = this.moves.get(id);
    this.moves.delete(id);
    if (!move?.alone) return;
    if (output.startsWith("[BLOCKED")) this.position = move.from;
    // Lean Context's own refusals begin like this, but so may a command's output.
    else if (output.startsWith("ERROR") || (isError && !output.includes("[exit:"))) this.position = either(move.from, move.to);
    else this.position = move.to;
  }

  /** A relative `cwd` is taken from the project, not from where the shell is. */
  private named(cwd: string): string[] {
    return this.roots.flatMap((root) => folderAt(root, cwd) ?? []);
  }

  private after({ command, cwd }: ShellCall): string[] {
    const named = cwd && cwd !== "." ? this.named(cwd) : undefined;
    if (named?.length === 0) return this.position;
    const bases = named ? either(...named.map((each) => this.enter(each, ...this.position))) : this.position;
    const cd = LEADING_CD.exec(command);
    if (!cd) return bases;
    const word = (cd[1] ?? "").trim();
    const target = word === "" || word === "~" ? homedir() : word.replace(/^["']+|["']+$/g, "");
    return either(
      ...bases.map((base) => {
        const folder = folderAt(base, target);
        return folder ? this.enter(folder, base) : [base];
      }),
    );
  }

  /** Lean Context 3.11 also enters the folders in the home, though not the home itself. */
  private enter(folder: string, ...otherwise: string[]): string[] {
    if (isWithin(folder, this.start)) return [folder];
    const likely = folder !== realHome() && [realHome(), ...this.roots].some((each) => isWithin(folder, each));
    return likely ? either([folder], otherwise) : either(otherwise, [folder]);
  }
}

function either(...positions: string[][]): string[] {
  const folders = [...new Set(positions.flat())];
  return folders.length > MAX_FOLDERS ? [...folders.slice(0, 1), ANYWHERE] : folders;
}

/** Unlike Node's own, this leaves `..` for the file system, which takes it after a symlink. */
function join(base: string, path: string): string {
  return isAbsolute(path) ? path : `${base}/${path}`;
}

function folderAt(base: string, path: string): string | undefined {
  try {
    const real = realpathSync.native(join(base, path));
    return statSync(real).isDirectory() ? real : undefined;
  } catch {
    return undefined;
  }
}

function realHome(): string {
  return folderAt(homedir(), ".") ?? homedir();
}

function repositoryOf(folder: string): string[] {
  if (folder === realHome() || folder === dirname(folder)) return [];
  return existsSync(join(folder, ".git")) ? [folder] : repositoryOf(dirname(folder));
}

function isWithin(path: string, folder: string): boolean {
  return relative(folder, path).split(sep)[0] !== "..";
}
