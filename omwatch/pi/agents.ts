/** The agents whose history is read on request. agents.json is generated from omwatch's registry. */
import { readObject } from "./json.ts";

interface Agent {
  title: string;
  shellVariables: string[];
}

// Not imported: Pi would exit if the file were missing.
export const OTHER_AGENTS = (readObject(new URL("agents.json", import.meta.url)) ?? {}) as Record<string, Agent>;
