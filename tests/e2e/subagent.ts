/** An extension that runs a subagent inside Pi's own process, a step at a time. */
import {
  type AgentSession,
  createAgentSession,
  DefaultResourceLoader,
  type ExtensionAPI,
  getAgentDir,
  SessionManager,
} from "@earendil-works/pi-coding-agent";

interface Options {
  cwd: string;
  sessionDir: string | null;
  extensions: string[];
  bind: "unbound" | "bound" | "parent's UI";
}

export default function subagent(pi: ExtensionAPI): void {
  let session: AgentSession | undefined;

  pi.registerCommand("test-subagent-start", {
    handler: async (json, ctx) => {
      const { cwd, sessionDir, extensions, bind } = JSON.parse(json) as Options;
      const resourceLoader = new DefaultResourceLoader({ cwd, agentDir: getAgentDir(), additionalExtensionPaths: extensions });
      await resourceLoader.reload();
      const sessionManager = sessionDir === null ? SessionManager.inMemory(cwd) : SessionManager.create(cwd, sessionDir);
      ({ session } = await createAgentSession({ cwd, resourceLoader, sessionManager }));
      if (bind !== "unbound") await session.bindExtensions(bind === "bound" ? {} : { uiContext: ctx.ui });
    },
  });
  pi.registerCommand("test-subagent-prompt", { handler: async (text) => session?.prompt(text) });
  pi.registerCommand("test-subagent-end", {
    handler: async () => {
      await session?.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
      session?.dispose();
    },
  });
}
