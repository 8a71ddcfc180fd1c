/** `/omwatch doctor`. It runs the command, which works when the daemon does not. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { run } from "./menu-requests.ts";
import { inert, plural } from "./menu-text.ts";
import { say } from "./notices.ts";

const TIMEOUT_MS = { plain: 2 * 60_000, deep: 30 * 60_000 };
/** The worst come last, where the screen ends. */
const RESULTS = ["ok", "warn", "fail"];

export interface Examined {
  healthy: boolean;
  checks: { name: string; result: string; detail: string; fix: string }[];
  installation: {
    parts: Record<string, boolean>;
    service: boolean;
    service_manager: string | null;
    bridge_warning: string | null;
  };
}

export function examine(ctx: ExtensionContext, deep = false): Promise<Examined | undefined> {
  return run(ctx, "checking the installation", ["doctor", ...(deep ? ["--deep"] : [])], deep ? TIMEOUT_MS.deep : TIMEOUT_MS.plain);
}

export async function doctor(ctx: ExtensionContext, text: string): Promise<void> {
  if (text !== "" && text !== "--deep") return void say(ctx, "Usage: /omwatch doctor [--deep]", "warning");
  const examined = await examine(ctx, text === "--deep");
  if (examined === undefined) return;
  const [passed = [], warned = [], failed = []] = RESULTS.map((wanted) => examined.checks.filter(({ result }) => result === wanted));
  const lines = [
    "the installation:",
    ...[...passed, ...warned, ...failed].map(({ result, name, detail, fix }) => `${result.padEnd(4)}  ${name}: ${detail} ${fix}`.trimEnd()),
    `${plural(passed.length, "check")} passed, ${warned.length} warned and ${failed.length} failed.`,
  ];
  say(ctx, inert(lines.join("\n")), examined.healthy ? "info" : "warning");
}
