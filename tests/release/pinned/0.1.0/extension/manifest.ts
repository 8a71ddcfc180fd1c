/**
 * What `omwatch install` wrote beside these files. A copy loaded with `pi -e` has no manifest.
 *
 * Nothing is cached: an upgrade or an uninstall must reach a Pi that is already running.
 */
import { asStrings, type JsonObject, readObject } from "./json.ts";

const DEFAULT_PARTS = ["tools"];

export function installedVersion(): string | undefined {
  const version = readManifest()?.version;
  return typeof version === "string" ? version : undefined;
}

/** The program and the arguments that run this installation's `omwatch`; empty if there is none. */
export function omwatchCommand(): string[] {
  return asStrings(readManifest()?.command) ?? [];
}

export function parts(): readonly string[] {
  return asStrings(readManifest()?.parts) ?? DEFAULT_PARTS;
}

function readManifest(): JsonObject | undefined {
  return readObject(new URL("install.json", import.meta.url));
}
