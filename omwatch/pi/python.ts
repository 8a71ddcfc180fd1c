/** Choosing the Python for the package's environment. */
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

/** Every library has wheels for these. They take some months to come for a new Python. */
const WITH_WHEELS = "(3, 11) <= sys.version_info < (3, 15)";
const NEW_ENOUGH = "(3, 11) <= sys.version_info";
/** On Intel Macs and macOS 13, search by meaning has no wheel for 3.14. */
const PREFERRED = "3.13";
const NAMES = ["python3", "python3.13", "python3.12", "python3.14", "python3.11", "python3.15", "python"];
const PROBE_TIMEOUT_MS = 30_000;

/** The command that runs one. uv fetches a Python if the machine has none that will do. */
export async function findPython(platform = process.platform, path = process.env.PATH ?? ""): Promise<string[] | undefined> {
  const folders = path.split(delimiter).filter(isAbsolute);
  // macOS's own python3 is too old, and without the developer tools it opens a dialog.
  const usable = folders.filter((folder) => platform !== "darwin" || !existsSync(join(folder, "xcode-select")));
  const located = (name: string) => usable.map((folder) => join(folder, name)).filter(existsSync);
  const programs = [...new Set([...(platform === "darwin" ? [`python${PREFERRED}`] : []), ...NAMES])].flatMap(located);
  const first = async (condition: string) => {
    for (const program of programs) {
      if (await succeeds(program, "-I", "-c", `import sys; sys.exit(not ${condition})`)) return [program];
    }
    return undefined;
  };
  const viaUv = async ([uv] = located("uv")) =>
    uv && (await succeeds(uv, "--version")) ? [uv, "run", "--quiet", "--no-project", "--python", PREFERRED, "python"] : undefined;
  return (await first(WITH_WHEELS)) ?? (await viaUv()) ?? (await first(NEW_ENOUGH));
}

function succeeds(program: string, ...args: string[]): Promise<boolean> {
  return new Promise((done) => execFile(program, args, { cwd: "/", timeout: PROBE_TIMEOUT_MS }, (error) => done(!error)));
}
