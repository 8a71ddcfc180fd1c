/** `/omwatch setup`: choosing the parts and the service, and having `omwatch install` apply the choice. */
import type { ExtensionCommandContext, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { OTHER_AGENTS } from "./agents.ts";
import { isOmp } from "./host.ts";
import { agree, selectFrom } from "./menu-dialogs.ts";
import { examine } from "./menu-doctor.ts";
import { run } from "./menu-requests.ts";
import { clip, inert, room } from "./menu-text.ts";
import { say } from "./notices.ts";
import { isOff } from "./off-switch.ts";

const TIMEOUT_MS = 60 * 60_000;
const SERVICE = "service";
/** The extension reads these as it loads. The daemon sees to the others. */
const NEED_RELOAD = ["tools", "context", "guard"];
const GIVES = new Map([
  ["tools", "The agent can search memory and save notes"],
  ["context", "Send the model a briefing, related history and hints unasked"],
  ["guard", "A gate before risky commands, and project checks"],
  ["semantic", "Search by meaning; downloads a model"],
  ...Object.entries(OTHER_AGENTS).map(([name, { title }]) => [name, `Archive ${title}'s sessions, past ones too`] as const),
  ["omp", "The extension in Oh-My-Pi too"],
  ["mcp", "The MCP server's libraries, for other agents"],
  ["web", "The libraries for looking through the memory in a browser"],
  [SERVICE, "Keep the daemon running, also without Pi"],
]);

/** Whether each part, and the service, is on. */
type Choice = Map<string, boolean>;

export async function setup(ctx: ExtensionContext, text: string): Promise<void> {
  if (text !== "") return void say(ctx, "Usage: /omwatch setup", "warning");
  const examined = await examine(ctx);
  if (examined === undefined) return;
  const { parts, service, service_manager, bridge_warning } = examined.installation;
  const now: Choice = new Map(Object.entries(service || service_manager ? { ...parts, [SERVICE]: service } : parts));
  const remark = now.has(SERVICE) ? [] : ["There is no service manager here, so Pi starts the daemon."];
  if (!ctx.hasUI) {
    return void say(ctx, ["`omwatch install --with PARTS --without PARTS` changes these.", ...rows(now), ...remark].join("\n"));
  }
  const wanted = await chooseParts(ctx, now, remark);
  if (wanted === undefined) return;
  // Away from a terminal `install` does not ask, and would record that the user has been told.
  if (bridge_warning && !(await agree(ctx, "Read all sessions now?", bridge_warning))) return void say(ctx, "nothing was read or changed.");
  await apply(ctx, now, wanted);
}

/** Undefined after Escape. */
async function chooseParts(ctx: ExtensionContext, now: Choice, remark: string[]): Promise<Choice | undefined> {
  const wanted = new Map(now);
  const title = ["Choose a row to turn it on or off.", ...remark].join("\n");
  let cursor = 0;
  for (;;) {
    const isChanged = changed(now, wanted).length > 0;
    const labels = [...rows(wanted), ...(isChanged ? [`Apply: ${summary(now, wanted)}`] : [])];
    cursor = await selectFrom(ctx, title, labels, cursor);
    if (cursor < 0) return isChanged ? void say(ctx, "nothing was changed.") : undefined;
    const name = [...wanted.keys()][cursor];

    if (name === undefined) return wanted;
    wanted.set(name, !wanted.get(name));
  }
}

function rows(choice: Choice): string[] {
  const columns = (room()?.columns ?? Infinity) - 2;
  return [...choice].flatMap(([name, on]) => clip(inert(`[${on ? "x" : " "}] ${name.padEnd(9)} ${GIVES.get(name) ?? ""}`), columns, 1));
}

function changed(now: Choice, wanted: Choice): string[] {
  return [...wanted.keys()].filter((name) => wanted.get(name) !== now.get(name));
}

function summary(now: Choice, wanted: Choice): string {
  return changed(now, wanted)
    .map((name) => `${name} ${wanted.get(name) ? "on" : "off"}`)
    .join(", ");
}

async function apply(ctx: ExtensionContext, now: Choice, wanted: Choice): Promise<void> {
  const parts = changed(now, wanted).filter((name) => name !== SERVICE);
  const args = [...parts.flatMap((name) => [wanted.get(name) ? "--with" : "--without", name]), wanted.get(SERVICE) ? "--service" : "--no-service"];
  const doing = parts.includes("semantic") && wanted.get("semantic") ? "installing, which may take minutes" : "installing";
  const installed = await run<{ notices: string[]; service: string | null }>(ctx, doing, ["install", ...args], TIMEOUT_MS);
  if (installed === undefined) return;
  const lines = [`turned ${summary(now, wanted)}.`, ...installed.notices];
  if (wanted.get(SERVICE) && !installed.service) lines.push("The daemon is not running under the service. `/omwatch doctor` says more.");
  say(ctx, inert(lines.join("\n")));
  if (!parts.some((name) => NEED_RELOAD.includes(name))) return;
  if (canReload(ctx) && (await ctx.ui.confirm("Reload Pi now?", "The change takes effect after a reload."))) await ctx.reload();
  // A warning, because Pi would write a plain notice over the one above.
  else say(ctx, `run /reload for the change to take effect${isOff(ctx) ? "; that also turns persistence on" : ""}.`, "warning");
}

/** A reload ends an off span, and Pi refuses one while the agent works. Oh-My-Pi's does not load extensions again. */
function canReload(ctx: ExtensionContext): ctx is ExtensionCommandContext {
  return !isOmp() && "reload" in ctx && ctx.isIdle() && !isOff(ctx);
}
