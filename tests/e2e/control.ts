/** What the tests need from Pi and its RPC mode lacks. */
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";

const ANY_OBJECT = { type: "object", properties: {}, additionalProperties: true } as ToolDefinition["parameters"];

export default function control(pi: ExtensionAPI): void {
  pi.registerCommand("test-append", {
    handler: async (json) => {
      const [customType, data] = JSON.parse(json) as [string, unknown];
      pi.appendEntry(customType, data);
    },
  });
  pi.registerCommand("test-move", {
    handler: async (json, ctx) => {
      const [target, summarize] = JSON.parse(json) as [string, boolean];
      await ctx.navigateTree(target, { summarize });
    },
  });
  pi.registerCommand("test-reload", { handler: (_args, ctx) => ctx.reload() });
  pi.registerCommand("test-tools", {
    handler: async (_args, ctx) => ctx.ui.notify(JSON.stringify(pi.getAllTools())),
  });

  for (const name of JSON.parse(process.env.TEST_STUB_TOOLS ?? "[]") as string[]) {
    pi.registerTool({
      name,
      label: name,
      description: "Says that it ran, or what its `say` argument is.",
      parameters: ANY_OBJECT,
      execute: async (_id, input) => {
        const text = (input as { say?: string }).say ?? `${name} ran`;
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
}
