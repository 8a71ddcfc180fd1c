/** Whether the installed omwatch can run at all. If not, every advice to run `omwatch ...` is of no use. */
import { existsSync } from "node:fs";
import { isPrivate, omwatchCommand, privateFolder, runOmwatch } from "./installation.ts";

const REINSTALL = "Install omwatch again (with pipx: `pipx reinstall omwatch`), then run `omwatch install`.";

/** The cause and the fix, if an upgrade removed its Python. Cheap enough for any notice. */
export function missingPython(): string | undefined {
  const [python] = omwatchCommand();
  if (isPrivate() && !(python && existsSync(python))) return "omwatch has been removed; /reload sets it up if Pi still has the package.";
  if (python === undefined || existsSync(python)) return undefined;
  return `The Python that omwatch was installed with, ${python}, is gone. ${REINSTALL}`;
}

/** The same, if an upgrade left a Python of another version, which does not see the packages. Never rejects. */
export async function missingPackage(): Promise<string | undefined> {
  const ran = await runOmwatch(["--version"], { cwd: "/", timeoutMs: 10_000 });
  if (!ran?.err.includes("No module named")) return undefined;
  const fix = isPrivate() ? `Delete ${privateFolder()}, then /reload.` : REINSTALL;
  return `The Python that omwatch was installed with, ${omwatchCommand()[0]}, no longer has it. ${fix}`;
}
