/** A program that embeds Pi and sends it one prompt. */
import { createAgentSession } from "@earendil-works/pi-coding-agent";

const { session } = await createAgentSession();
await session.prompt(process.argv[2] ?? "");
session.dispose();
